import copy

import numpy as np
import pandas as pd
import pytest
import torch

from trustbook.data.datasets.preferences import HELPFUL_DIALOGUES
from trustbook.data.datasets.rated_sentences import SOURCE
from trustbook.measuring.experiment import Prepared
from trustbook.models.copies import trainable_copy
from trustbook.models.lora import with_lora
from trustbook.models.preferences.losses import dpo
from trustbook.papers.trust_region import exercises, experiments, frontier, inputs, tree
from trustbook.papers.trust_region.arms import text_arms, toy_arms
from trustbook.papers.trust_region.config import Config
from trustbook.papers.trust_region.kto import kto
from trustbook.papers.trust_region.method import follow, update_reference


def test_the_toy_policy_is_a_distribution_and_fits_its_demonstrations():
    weights = tree.supervised(0, 2)
    totals = tree.log_probs(weights, tree.TRAJECTORIES).exp().sum(dim=1)
    assert totals.tolist() == pytest.approx([1, 1])
    masses = {name: x[0].item() for name, x in tree.masses(weights).items()}
    assert masses == pytest.approx({"chosen": 33, "rejected": 33, "unseen": 1}, abs=1.5)


def test_arms_trained_side_by_side_do_not_affect_each_other():
    start, arms = tree.supervised(0, 2), toy_arms(Config())

    def end(chosen):
        return list(tree.align(start, chosen, 10, update_reference))[-1][1]

    torch.testing.assert_close(end(arms), torch.cat([end([arm]) for arm in arms]))


def test_an_update_that_ignores_its_period_fails_the_walk():
    prepared = Prepared(config=Config(), device=torch.device("cpu"))
    rows = experiments.walk(
        prepared, 0, update_reference=lambda r, p, step, a, tau: r.lerp(p, a)
    ).rows
    assert [row["arm"] for row in rows if abs(row["error"]) > 1e-9] == ["hard"]


def test_kto_holds_both_sides_against_one_baseline_that_passes_no_gradient():
    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    ratios = torch.tensor([[3.0, -1.0], [2.0, 0.0]], requires_grad=True)  # their mean is 1
    losses = kto(ratios, torch.zeros(2, 2), 0.5)
    assert losses.tolist() == pytest.approx([2 * sigmoid(-1), 2 * sigmoid(-0.5)])
    assert torch.autograd.grad(losses[0], ratios)[0][1].tolist() == [0, 0]
    fallen = kto(torch.tensor([[-1.0, -3.0]]), torch.zeros(1, 2), 1.0)  # a KL is never negative
    assert fallen.item() == pytest.approx(sigmoid(1) + sigmoid(-3))


def test_a_peak_is_at_one_beta_for_all_seeds_and_never_at_one_that_diverged():
    rewards = {0.1: [99, np.nan], 1: [60, 80], 10: [65, 70]}
    rows = pd.DataFrame(
        {"loss": "DPO", "arm": "hard", "beta": beta, "seed": seed, "reward": reward}
        for beta, own in rewards.items()
        for seed, reward in enumerate(own)
    )
    assert frontier.peak(rows, "DPO", "hard").tolist() == [60, 80]


def curve(kl, reward):
    return pd.DataFrame({"step": range(1, len(kl) + 1), "kl": kl, "reward": reward})


def test_a_faster_run_along_the_same_curve_gains_nothing():
    slow, fast = curve([1, 2, 4, 8], [0, 10, 20, 30]), curve([2, 8, 32], [10, 30, 50])
    assert frontier.gain(fast, slow, 0) == pytest.approx(0, abs=1e-9)
    assert frontier.gain(curve([2, 8], [10, 50]), slow, 0) == pytest.approx(10)
    assert frontier.gain(curve([2, 8], [10, 50]), slow, 4) == pytest.approx(15)


@pytest.mark.parametrize("kl", [[10, 20], [2, np.nan]])
def test_runs_that_share_no_distance_or_diverged_have_no_gain(kl):
    assert np.isnan(frontier.gain(curve(kl, [5, 5]), curve([1, 8], [0, 0]), 0))


@pytest.fixture
def prepare(tiny_models, provide_dataset):
    provide_dataset(HELPFUL_DIALOGUES)

    def prepared(**changes):
        given = {"model": tiny_models["llama"], "reward_model": tiny_models["reward"], "steps": 8}
        given |= {"train_pairs": 8, "test_pairs": 2, "samples": 2, "max_tokens": 8, "sft_steps": 1}
        config = Config.resolve(profile="full", tau=2, **given | changes)
        return inputs.prepare(config, torch.device("cpu"))

    return prepared


def rows_of(prepared, *names):
    """The named arms with IPO and one checkpoint, or else the whole experiment."""
    changes = {"loss": "IPO", "checkpoints": (8,)}
    arms = [a.model_copy(update=changes) for a in text_arms(prepared.config) if a.name in names]
    return pd.DataFrame(experiments.language_model(prepared, 0, arms).rows)


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_full_tunes_whole_models_on_dialogues(prepare, tiny_models, architecture):
    rows = rows_of(prepare(model=tiny_models[architecture], lr=0.01))
    assert rows[["reward", "kl"]].notna().all(axis=None)
    assert rows.query("step == 8")["chosen"].nunique() == 5


def test_a_run_on_dialogues_lists_the_small_models_sentences_too(prepare):
    names = [own.name for own in prepare().data]
    assert names[0].startswith("Anthropic") and names[1:] == [SOURCE.record.name]
    assert prepare(data="packaged").data == (SOURCE.record,)


def test_every_family_trains_behind_a_moving_reference(prepare, tiny_decoder, family):
    model = tiny_decoder(family, num_hidden_layers=2)
    start, end = rows_of(prepare(model=model, tuning="lora", soft_lr=0.01), "soft")["kl"]
    assert start == 0 and end > 0.01


@pytest.mark.parametrize("tuning", ["adapter", "lora", "whole"])
def test_half_precision_follows_float32(prepare, tuning):
    def moved(precision):
        rates = {"lr": 1e-3, "soft_lr": 1e-3, "sft_lr": 1e-3}
        prepared = prepare(tuning=tuning, precision=precision, data="packaged", **rates)
        assert prepared.loaded.model.dtype == getattr(torch, precision)
        return rows_of(prepared, "fixed", "soft").query("step > 0")["chosen"].to_numpy()

    exact = moved("float32")
    for precision in ("bfloat16", "float16"):
        assert 0 < np.abs(moved(precision) - exact).max() < 0.25 * np.abs(exact).max()


def test_a_soft_update_of_lora_spares_the_model_and_errs_only_to_second_order(load_tiny):
    model, alpha = load_tiny("llama")[0].bfloat16(), 0.6
    frozen = copy.deepcopy(model.state_dict())
    policy = with_lora(model, 2, seed=0)
    reference, generator = trainable_copy(policy), torch.Generator().manual_seed(0)
    for weight in (*policy.parameters(), *reference.parameters()):
        if weight.requires_grad:
            weight.data = torch.randn(weight.shape, generator=generator)

    def factors(network):
        layer = network.model.layers[0].mlp.up_proj
        return layer.lora_B.default.weight.clone(), layer.lora_A.default.weight.clone()

    (b, a), (old_b, old_a) = factors(policy), factors(reference)
    follow(reference, policy, 1, alpha, 1)
    missed = alpha * b @ a + (1 - alpha) * old_b @ old_a - torch.mm(*factors(reference))
    torch.testing.assert_close(missed, alpha * (1 - alpha) * (b - old_b) @ (a - old_a))
    torch.testing.assert_close(model.state_dict(), frozen, rtol=0, atol=0)


def loop(slip):
    def tr_dpo(policy, batches, beta, lr, alpha, tau, accumulate):
        reference, optimiser = copy.deepcopy(policy), torch.optim.SGD(policy.parameters(), lr)
        for count, batch in enumerate(batches, start=1):
            loss = dpo(policy(batch), reference(batch).detach(), beta).mean()
            (loss if slip == "sum" else loss / accumulate).backward()
            if count % accumulate == 0:
                if slip == "early":
                    follow(reference, policy, count // accumulate, alpha, tau)
                optimiser.step()
                optimiser.zero_grad()
                if slip in ("sum", "share"):
                    share = 1 - alpha if slip == "share" else alpha
                    follow(reference, policy, count // accumulate, share, tau)
            if slip == "batches":
                follow(reference, policy, count, alpha, tau)
        return reference

    return tr_dpo


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.weight_of_the_start, lambda a, tau, steps: (1 - a) ** steps, "once in every"),
        (
            exercises.response_log_prob,
            lambda logits, tokens, n: logits.log_softmax(1)[range(6), tokens][n:].sum(),
            "token after it",
        ),
        (exercises.loss_at_tau_one, lambda p, beta: -beta * (p[:, 0] - p[:, 1]), "sigmoid"),
        (exercises.tr_dpo, loop("still"), "never moved"),
        (exercises.tr_dpo, loop("share"), "policy's share"),
        (exercises.tr_dpo, loop("batches"), "not batches"),
        (exercises.tr_dpo, loop("early"), "after the optimiser"),
        (exercises.tr_dpo, loop("sum"), "not their sum"),
        (exercises.tr_dpo, lambda policy, *_: policy, "a copy"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug("04", experiment="toy_world", figure="toy-world", old="!= 0", new="== 0")
