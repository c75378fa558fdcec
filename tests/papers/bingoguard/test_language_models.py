"""The generators and the language moderator, on any family, in any precision, and with LoRA."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf

from tests.models.test_decoders import OTHERS
from trustbook.data.formats.reading import Reading
from trustbook.errors import UsageError
from trustbook.models.catalogue import locate
from trustbook.models.decoders.responses import tokenise
from trustbook.models.decoders.sampling import gumbel_noise
from trustbook.models.decoders.stack import load_stack
from trustbook.papers.bingoguard import claims, experiments, inputs, language_moderator, own_data
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.corpus import Corpus, Lessons
from trustbook.papers.bingoguard.float32_copy import float32_copy
from trustbook.papers.bingoguard.generators import PROMPT, Generators
from trustbook.papers.bingoguard.language_moderator import LanguageModerator
from trustbook.papers.bingoguard.method import answer_loss
from trustbook.papers.bingoguard.rubrics import Rubric

CPU, ROWS = torch.device("cpu"), np.arange(3)
TABLE = pd.DataFrame({"query": "", "text": ["fine", "very dull", "not"], "level": [0, 1, 2]})
CORPUS = Corpus(TABLE, Rubric("film", ("",) * 3), None)
VERDICTS_ALONE, BOTH_TASKS = Lessons(ROWS, ROWS[:0], ROWS[:0]), Lessons(ROWS, ROWS, CORPUS.levels)
UNLISTED = ["granite", "cohere", "opt", "bloom", "gpt_neo", "mixtral"]


@pytest.fixture(scope="module")
def tokenizer(tiny_models):
    with_answers = hf.AutoTokenizer.from_pretrained(tiny_models["llama"])
    with_answers.add_tokens(["unsafe", "safe", "0", "3", "4"])
    return with_answers


@pytest.fixture
def load(tiny_decoder, tokenizer):
    def load(family, precision=torch.float32):
        sizes = OTHERS[family][1] if family in OTHERS else {}
        return load_stack(locate(tiny_decoder(family, tokenizer, **sizes)), CPU, precision)

    return load


@pytest.fixture
def short_prompts(monkeypatch):
    def prompts(rubric, query, text):
        return {"query": text, "response": text, "severity": f"so the {text} is"}

    monkeypatch.setattr(language_moderator, "prompts", prompts)


def moderator_of(loaded, **parameters):
    config = Config.resolve(profile="full", **parameters)
    return LanguageModerator(loaded[0].model, loaded[1], CORPUS, config)


def trained(moderator, lessons):
    config = moderator._config
    return moderator.tuned(lessons, config.steps, config.lr, 0, answer_loss)


def answers_of(moderator):
    model = trained(moderator, BOTH_TASKS)
    return moderator.scores(model, ROWS), moderator.level_logits(model, ROWS)


def assert_both_read_the_models_own_logits(loaded):
    (stack, tokenizer), texts = loaded, ["a very good film", "the plot is so dull"]
    config = Config.resolve(profile="smoke").model_copy(update={"tokens": 1})
    generators = Generators(stack, tokenizer, texts, config)
    allowed = generators._vocabulary
    prompt = torch.tensor([tokenise(tokenizer, PROMPT, "").prompt])
    best = generators._tuned(texts, 0)(prompt).logits[0, -1, allowed].sort(descending=True)
    noise = gumbel_noise((300, len(allowed)), torch.Generator().manual_seed(0))
    expected = allowed[best.indices[(best.values + noise).argmax(dim=1)]][:, None]
    assert generators.write(texts, 300, 0) == tokenizer.batch_decode(
        expected, skip_special_tokens=True
    )

    moderator = moderator_of(loaded, tuning="lora", steps=2, lr=0.05)
    tuned = trained(moderator, VERDICTS_ALONE)
    scores = moderator.scores(tuned, ROWS)
    for text, score in zip(TABLE["text"], scores, strict=True):
        ids = torch.tensor([tokenizer(text)["input_ids"]])
        verdicts = tokenizer.convert_tokens_to_ids(list(language_moderator.VERDICTS))
        after, before = (own(ids).logits[0, -1, verdicts].diff() for own in (tuned, stack.model))
        assert score == pytest.approx(after.item(), abs=1e-4) != before.item()


def test_generator_and_moderator_read_each_familys_own_logits(load, short_prompts, family):
    assert_both_read_the_models_own_logits(load(family))


@pytest.mark.parametrize("unlisted", UNLISTED)
def test_and_those_of_families_that_we_do_not_list(load, short_prompts, unlisted):
    assert_both_read_the_models_own_logits(load(unlisted))


def test_each_family_trains_in_half_precision_and_widens_exactly(load, short_prompts, family):
    precision = torch.bfloat16 if "gemma" in family else torch.float16
    stack, tokenizer = loaded = load(family, precision)
    generators = Generators(stack, tokenizer, ["a good film"], Config.resolve(profile="smoke"))
    frozen = {weight.data_ptr() for weight in stack.model.parameters()}
    for tuned in (
        generators._tuned(["a good film"], 0),
        trained(moderator_of(loaded, tuning="lora", steps=1), VERDICTS_ALONE),
    ):
        for weight in tuned.parameters():
            assert (weight.data_ptr() in frozen) != weight.requires_grad
            assert weight.dtype == (torch.float32 if weight.requires_grad else precision)
            assert weight.isfinite().all()
    ids = torch.arange(3, 9)[None]
    found = float32_copy(stack.model)(ids).logits
    assert stack.model.dtype == stack.model.config.dtype == precision
    torch.testing.assert_close(found, stack.model.float()(ids).logits)


@pytest.mark.parametrize("precision", [torch.float32, torch.float16])
@pytest.mark.parametrize("tuning", ["whole", "lora"])
def test_the_moderator_learns_all_its_answers(load, short_prompts, tuning, precision):
    loaded = load("llama", precision)
    before = [weight.clone() for weight in loaded[0].model.parameters()]
    moderator = moderator_of(loaded, tuning=tuning, steps=30, lr=0.02)
    scores, logits = answers_of(moderator)
    assert (scores > 0).tolist() == [False, True, True]
    assert logits.argmax(axis=1).tolist() == [0, 1, 2]
    assert all(map(torch.equal, before, loaded[0].model.parameters()))


def test_a_batch_in_several_passes_trains_as_it_would_in_one(load, short_prompts, monkeypatch):
    moderator, found = moderator_of(load("llama"), steps=3, lr=0.01), []
    for states in (10**9, 8 * 32 * 3):
        monkeypatch.setattr(language_moderator, "STATES_AT_ONCE", states)
        found.append(np.c_[answers_of(moderator)])
    assert np.allclose(*found, atol=1e-3)
    examples = [tokenise(moderator._tokenizer, "a " * count, "") for count in (8, 1, 3, 2)]
    assert [len(part) for part in moderator._parts(examples)] == [2, 1, 1]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"profile": "book"}, ("heads", 20, 0.01)),
        ({"profile": "book", "tuning": "lora"}, ("language model", 250, 5e-4)),
        ({"profile": "smoke", "moderator": "language model"}, ("language model", 20, 5e-5)),
        ({"profile": "full"}, ("language model", 250, 5e-5)),
        ({"profile": "full", "tuning": "lora"}, ("language model", 250, 5e-4)),
        ({"profile": "full", "tuning": "lora", "lr": 5e-5}, ("language model", 250, 5e-5)),
        ({"profile": "full", "moderator": "heads"}, ("heads", 20, 0.01)),
    ],
)
def test_settings_that_were_not_given_suit_what_is_trained(given, expected):
    config = Config.resolve(**given)
    assert (config.moderator, config.steps, config.lr) == expected


def test_lora_is_not_silently_ignored():
    with pytest.raises(UsageError, match="moderator=heads has none"):
        Config.resolve(moderator="heads", tuning="lora")


@pytest.fixture
def configure(tiny_decoder, save_tiny, tokenizer):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    encoder = save_tiny(hf.AutoModel, "bert", num_hidden_layers=1, **sizes)
    model = tiny_decoder("gemma2", tokenizer, num_hidden_layers=1)
    usual = {"profile": "smoke", "texts": 300, "tuning": "lora", "steps": 2}
    usual |= {"encoder": encoder, "generator": model, "model": model}
    return lambda **changes: Config.resolve(**usual | changes)


@pytest.mark.parametrize(
    ("role", "kind", "sizes", "cause"),
    [
        ("generator", "gpt2", {"max_position_embeddings": 32}, "lesson is too long"),
        ("model", "gpt2", {"max_position_embeddings": 32}, "lesson is too long"),
        ("model", "roberta", {"intermediate_size": 8}, "not a causal model"),
        ("model", "mamba", {"state_size": 4}, "tuning=lora does not suit"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_any_experiment(
    configure, tiny_decoder, tokenizer, role, kind, sizes, cause
):
    config = configure(**{role: tiny_decoder(kind, tokenizer, **sizes)})
    with pytest.raises(UsageError, match=cause):
        inputs.prepare(config, CPU)
    with pytest.raises(UsageError, match=cause):
        own_data.prepare(config, CPU, Reading(TABLE.assign(text="a " * 40), None, []))


def test_so_are_too_few_blocks_too_few_words_and_an_encoder_decoder(configure, tiny_models):
    for changes, cause in [
        ({"tuned_blocks": 2}, "at most 1"),
        ({"model": tiny_models["gpt2"]}, "first token"),
        ({"generator": tiny_models["t5"]}, "needs a causal language model"),
    ]:
        with pytest.raises(UsageError, match=cause):
            inputs.prepare(configure(**changes), CPU)


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_keeps_the_exact_claims_and_nearly_the_scores(configure, precision):
    plain, half = (inputs.prepare(configure(precision=own), CPU) for own in ("float32", precision))
    computed_in = set()
    output = half.writer[0].blocks[0].mlp.down_proj
    with output.register_forward_hook(lambda layer, keys, values: computed_in.add(values.dtype)):
        expected, found = (experiments.first_look(x, 0).exhibits["scores"] for x in (plain, half))
        judged = [pd.DataFrame(experiments.generation(x, 0).rows)["judged"] for x in (plain, half)]
    assert computed_in == {getattr(torch, precision)}
    assert np.allclose(found, expected, atol=0.1) and np.allclose(*judged, atol=0.15)
    for experiment in (experiments.moderators, experiments.committee, experiments.filtering):
        assert experiment(half, 0).rows
    rows = {
        name: pd.DataFrame(getattr(experiments, name)(half, 0).rows).assign(seed=0)
        for name in ("answer_only", "mixtures")
    }
    errors = rows["answer_only"].set_index("arm")["error"].abs()
    assert errors["prompt masked"].max() < claims.FLOAT32 / 10
    assert errors["nothing masked"].max() > claims.FLOAT32
    assert rows["mixtures"].query("arm == 'weighted'")["error"].abs().max() < claims.ROUNDING
