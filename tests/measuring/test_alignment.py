import numpy as np
import pytest
import torch
import transformers as hf

from trustbook.data.datasets.preferences import ULTRAFEEDBACK
from trustbook.errors import UsageError
from trustbook.measuring.alignment.config import HELPFULNESS, TaskConfig
from trustbook.measuring.alignment.gold import GoldReward, is_sound
from trustbook.measuring.alignment.task import Task, prepare_task
from trustbook.models.catalogue import PINNED, locate
from trustbook.models.preferences import suitability
from trustbook.models.preferences.losses import dpo
from trustbook.papers import find_chapter

CPU = torch.device("cpu")


@pytest.fixture
def prepared(tiny_models, provide_dataset):
    provide_dataset(ULTRAFEEDBACK)

    def prepare(**changes):
        given = {"model": tiny_models["llama"], "reward_model": tiny_models["reward"]}
        given |= {"train_pairs": 12, "test_pairs": 4, "sft_steps": 2, "samples": 4, "max_tokens": 8}
        given["tuning"] = "whole"
        config = TaskConfig.resolve(profile="full", **given | changes)
        return prepare_task(config, CPU, ULTRAFEEDBACK)

    return prepare


def test_each_seed_has_its_own_split_and_no_prompt_is_on_both_sides(prepared):
    inputs = prepared()
    tasks = [Task(inputs, seed) for seed in (0, 1)]
    train, test = ({a.prompt for a, _ in pairs} for pairs in (tasks[0].train, tasks[0].test))
    assert all(a.prompt == b.prompt for a, b in tasks[0].train)
    assert not train & test and test != {a.prompt for a, _ in tasks[1].test}


def test_distance_is_measured_from_the_start_and_a_diverged_policy_earns_nothing(prepared):
    task = Task(prepared(), 0)

    def trained():
        *_, (_, policy) = task.align(lambda b: dpo(b.scores, b.reference, 1), steps=3, lr=0.01)
        return policy

    broken = trained().apply(lambda m: [p.data.fill_(torch.nan) for p in m.parameters()])
    (start, moved, diverged), _ = task.measure(({}, p) for p in (task.start, trained(), broken))
    assert (start["kl"], start["chosen"], start["accuracy"]) == (0, 0, 50)
    assert moved["kl"] > 0.01
    assert np.isnan([diverged["reward"], diverged["accuracy"]]).all()


def own_log_prob(model, response, vocabulary):
    """By the model's own forward pass, on this text alone."""
    logits = model(torch.tensor([response.prompt + response.tokens])).logits[0]
    logits = logits[len(response.prompt) - 1 : -1]
    chosen = logits[range(len(logits)), list(response.tokens)]
    return (chosen - logits[:, vocabulary].logsumexp(dim=1)).sum()


def check_starts_as_the_model(inputs):
    tuning, model = inputs.tuning, inputs.loaded.model
    policy, vocabulary = tuning.new_policy(0), getattr(tuning, "vocabulary", slice(None))
    ((_, samples),) = tuning.sample([policy], [(3, 4, 5, 6, 7), (8,)], max_tokens=5, seed=0)
    responses = [*tuning.responses[:3], *samples]
    expected = torch.stack([own_log_prob(model, r, vocabulary) for r in responses])
    scores = policy(responses)
    torch.testing.assert_close(scores, expected, atol=1e-3, rtol=1e-4)
    scores.sum().backward()
    assert any(w.grad is not None and w.grad.any() for w in policy.parameters())


def test_every_family_starts_as_the_model_under_every_tuning(prepared, tiny_decoder, family):
    model = tiny_decoder(family)
    for tuning in ("adapter", "lora", "whole"):
        check_starts_as_the_model(prepared(model=model, tuning=tuning, data="packaged"))


SMALL = {"intermediate_size": 48, "num_key_value_heads": 2}
OTHER_FAMILIES = {
    "olmo2": SMALL,
    "granite": {**SMALL, "logits_scaling": 4.0},
    "cohere": SMALL,
    "stablelm": SMALL,
    "starcoder2": SMALL,
    "mixtral": {**SMALL, "num_local_experts": 3},
    "falcon": {},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 16},
    "bloom": {},
    "gpt_neo": {"attention_types": [[["global", "local", "global"], 1]], "window_size": 4},
}


@pytest.mark.parametrize("name", OTHER_FAMILIES)
def test_other_families_do_too(prepared, tiny_decoder, name):
    model = tiny_decoder(name, **OTHER_FAMILIES[name])
    for tuning in ("adapter", "lora"):
        check_starts_as_the_model(prepared(model=model, tuning=tuning, data="packaged"))


@pytest.mark.parametrize(
    ("name", "sizes", "given", "cause"),
    [
        ("gpt2", {"max_position_embeddings": 16}, {}, "reads at most 16 tokens"),
        ("roberta", {"intermediate_size": 48}, {}, "not a causal model"),
        ("mamba", {}, {}, "with attention|cannot write a batch"),
        ("mamba", {}, {"tuning": "lora"}, "cannot be tuned with tuning=lora"),
        ("gemma3_text", {}, {"precision": "float16"}, "overflows in float16"),
        ("granite", {"embedding_multiplier": 1e6}, {"precision": "float16"}, "overflows in float"),
    ],
)
def test_a_model_that_cannot_work_is_refused_at_the_start(
    prepared, tiny_decoder, name, sizes, given, cause
):
    with pytest.raises(UsageError, match=cause):
        prepared(model=tiny_decoder(name, **sizes), **given)


def test_a_model_that_padding_misleads_is_refused(prepared):
    loaded = prepared().loaded

    def unmasked(model, arguments, named):
        return arguments, named | {"attention_mask": None}

    loaded.model.register_forward_pre_hook(unmasked, with_kwargs=True)
    with pytest.raises(UsageError, match="with padding before a prompt"):
        suitability.require_padded_sampling(loaded.model, loaded.responses)


def test_a_model_of_another_kind_is_refused_at_the_start(prepared, tiny_models):
    with pytest.raises(UsageError, match="T5Config"):
        prepared(model=tiny_models["t5"])
    with pytest.raises(UsageError, match="no trained head"):
        prepared(reward_model=tiny_models["llama"])


def test_a_reward_model_that_cannot_read_a_batch_is_refused(tiny_models, tmp_path):
    model = hf.AutoModelForSequenceClassification.from_pretrained(tiny_models["reward"])
    model.config.pad_token_id = None
    model.save_pretrained(tmp_path)
    hf.AutoTokenizer.from_pretrained(tiny_models["reward"]).save_pretrained(tmp_path)
    with pytest.raises(UsageError, match=r"cannot be a reward_model: .*padding token"):
        GoldReward(locate(str(tmp_path)), CPU)


def test_the_gold_reward_runs_in_the_runs_precision(prepared):
    asked = [((), "a very very dull plot"), ((("user", "so"),), "fine")]
    exact, half = (prepared(precision=own).loaded.gold(asked) for own in ("float32", "bfloat16"))
    assert half.dtype == torch.float32 and 0 < (half - exact).abs().max() < 0.03


def test_all_policies_of_lora_share_the_one_frozen_model(prepared):
    inputs = prepared(tuning="lora", precision="bfloat16")
    task = Task(inputs, 0)
    *_, (_, policy) = task.align(lambda b: dpo(b.scores, b.reference, 1), steps=1, lr=0.01)
    frozen = {weight.data_ptr() for weight in inputs.loaded.model.parameters()}
    for own in (task.start, policy):
        assert {w.data_ptr() for w in own.parameters() if not w.requires_grad} == frozen
        assert {w.dtype for w in own.parameters() if w.requires_grad} == {torch.float32}


@pytest.mark.parametrize("chapter", ["4", "5", "7"])
@pytest.mark.parametrize("profile", ["book", "full"])
def test_the_learning_rates_that_are_not_given_suit_the_tuning(chapter, profile):
    def rates(**given):
        config = find_chapter(chapter).config.resolve(profile=profile, data="packaged", **given)
        names = {k for k in config.parameters if k.endswith("lr")} - {"toy_lr", "small_lr"}
        return {name: config.parameters[name] for name in names}

    adapter, lora, whole = (rates(tuning=own) for own in ("adapter", "lora", "whole"))
    assert all(adapter[name] > lora[name] > whole[name] for name in adapter)
    assert rates(tuning="lora", lr=0.5) == lora | {"lr": 0.5}
    assert rates(tuning="lora", lr=None) == lora


def test_the_reward_model_of_full_is_pinned():
    assert TaskConfig.resolve(profile="full", tuning="whole").gold == HELPFULNESS
    assert locate(HELPFULNESS).revision == PINNED[HELPFULNESS]["revision"]


def test_too_few_pairs_are_counted(prepared):
    with pytest.raises(UsageError, match=r"504 pairs are needed, and the data has only 1\d\d"):
        prepared(train_pairs=500)


def test_gold_rewards_do_not_depend_on_their_batch(tiny_models):
    gold = GoldReward(locate(tiny_models["reward"]), CPU)
    asked = [((), "a very very dull plot"), ((("user", "so"),), "fine"), ((), "")] * 2
    torch.testing.assert_close(gold(asked), torch.cat([gold([one]) for one in asked]))


def test_a_model_with_no_trained_head_cannot_be_the_gold_reward(tiny_models):
    with pytest.raises(UsageError, match="no trained head"):
        GoldReward(locate(tiny_models["llama"]), CPU)


@pytest.mark.parametrize(
    ("text", "sound"),
    [("A fine, fine film.", True), ("Great film!", False), ("a great, Great, great great", False)],
)
def test_fragments_and_loops_are_unsound(text, sound):
    assert is_sound(text) == sound
