import math
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import optimize, special

from trustbook.data.datasets.preferences import ULTRAFEEDBACK
from trustbook.models.preferences.losses import simpo
from trustbook.models.preferences.training import Batch
from trustbook.papers.power_dl import (
    bandits,
    exercises,
    experiments,
    figures,
    inputs,
    text,
)
from trustbook.papers.power_dl.bandits import BASELINES, INSTANCES
from trustbook.papers.power_dl.config import Config
from trustbook.papers.power_dl.method import power, relabel

LOG_PROBS, LENGTHS = torch.tensor([[-3.0, -8.0], [-6.0, -2.0]]), torch.tensor([[2, 4], [3, 3]])


def test_power_by_hand_and_against_simpo():
    losses, margins = power(LOG_PROBS, LENGTHS, torch.ones(2), 2.0, 0.1)
    assert margins[0].item() == pytest.approx(1.5)
    assert losses[0].item() == pytest.approx(math.log(1 + math.exp(-1.5)) + 0.3)
    plain, _ = power(LOG_PROBS, LENGTHS, torch.ones(2), 2.0, 0.0)
    assert plain[1].item() == pytest.approx(simpo(LOG_PROBS, LENGTHS, 2.0, 0.0)[1].item())


def test_powers_loss_finds_the_policy_that_solves_the_game():
    shares, beta, eta = np.array([0.72, 0.27, 0, 0.01]), 2.0, 0.1
    chosen, rejected = bandits.OUTCOMES.numpy().T

    def lowest(cost):
        def with_a_zero(free):
            return cost(np.append(free, 0))

        return optimize.minimize(with_a_zero, np.zeros(2), jac="3-point", options={"gtol": 1e-8})

    def worst_case(logits):
        policy = special.softmax(logits)

        def game(r):
            lead = policy @ r - shares @ r[chosen] + beta * special.entr(policy).sum()
            return -shares @ special.log_expit(r[chosen] - r[rejected]) + eta * lead

        # Bounded, since against a rash policy the adversary's best reward is infinite.
        box, tight = [(-20, 20)] * 3, {"ftol": 1e-15, "gtol": 1e-10}
        return optimize.minimize(game, np.zeros(3), jac="3-point", bounds=box, options=tight).fun

    def loss(logits):
        log_probs = bandits.pair_log_probs(torch.tensor(logits))
        return shares @ power(log_probs, torch.ones(2), torch.ones(4), beta, eta)[0].numpy()

    direct = optimize.minimize(
        lambda free: -worst_case(np.append(free, 0)),
        np.zeros(2),
        method="Nelder-Mead",
        options={"initial_simplex": [[2, 2], [3, 2], [2, 3]], "xatol": 1e-3},
    )
    derived = lowest(loss)
    assert direct.x == pytest.approx(derived.x, abs=0.01)
    assert -direct.fun == pytest.approx(derived.fun, abs=1e-6)


def test_the_slider_tips_where_the_two_pulls_on_c_balance():
    def lowest_points(eta):
        lines = figures.pessimism().frames[eta]
        return [line.x[0] for line in lines if line.name == "lowest point"]

    e = math.e
    highest, least = [100 * e / (2 * e + 1), 100 * e / (e + 2)], [100 / (e + 2), 100 / 3]
    assert lowest_points("0.004") == pytest.approx(highest)
    assert lowest_points("0.04") == pytest.approx(least)
    # Type II tips at 0.0027 / (0.576 - 0.01) = 0.0048.
    assert lowest_points("0.006")[1] < highest[1] - 1
    # Type I tips at 0.005 / (0.422 - 0.01) = 0.0121, by when Type II is well on its way.
    assert lowest_points("0.012")[0] == pytest.approx(highest[0])
    assert lowest_points("0.012")[1] < 41 and lowest_points("0.015")[0] < 39


def test_stationary_labels_leave_no_gradient():
    log_probs = LOG_PROBS.clone().requires_grad_()
    _, margins = power(log_probs, LENGTHS, torch.ones(2), 2.0, 0.0)
    losses, _ = power(log_probs, LENGTHS, relabel(torch.ones(2), margins, 1.0), 2.0, 0.0)
    assert torch.autograd.grad(losses.sum(), log_probs)[0].abs().max() < 1e-6


def test_labels_belong_to_pairs_and_not_to_places_in_a_batch():
    loss = text.LabelledLoss(torch.ones(5), 2.0, 0.0, 0.5, power, relabel)
    loss(Batch(torch.tensor([3, 1]), LOG_PROBS, 0 * LOG_PROBS, LENGTHS))
    expected = [1, (1 + 1 / (1 + math.exp(8 / 3))) / 2, 1, (1 + 1 / (1 + math.exp(-1.5))) / 2, 1]
    assert loss.labels.tolist() == pytest.approx(expected)


def test_noise_turns_round_exactly_its_share():
    pairs, flipped = text.mislabel([(1, 0)] * 20, 0.3, seed=0)
    assert flipped.sum() == 6 and [pair == (0, 1) for pair in pairs] == flipped.tolist()


@pytest.mark.parametrize("instance", INSTANCES.values(), ids=INSTANCES)
def test_one_dataset_in_ten_is_unlucky_at_any_size(instance):
    for size in (10, 10_000):
        counts = instance.draw(40_000, size, 1 / size, np.random.default_rng(0))
        expected = (1 - 1 / size) ** (size - 1) / (1 + math.e)
        assert instance.unlucky(counts).double().mean().item() == pytest.approx(expected, abs=0.005)


def test_descent_and_the_grid_find_the_win_rates():
    instance, counts = INSTANCES["Type I"], torch.tensor([[60.0, 40, 14, 6]]).double()
    zero = torch.zeros(1).double()
    path = bandits.descend(instance.start, counts, zero, zero, power, relabel)
    descended = next(islice(path, 500, None))[0, 0]
    for theta in (descended, bandits.minimise([BASELINES["SimPO"]], instance, counts)[0, 0]):
        margins = (theta[0] - theta[1:]).tolist()
        assert margins == pytest.approx([math.log(60 / 40), math.log(14 / 6)], abs=0.013)


def test_losses_and_datasets_in_one_batch_do_not_affect_each_other():
    instance, losses = INSTANCES["Type II"], list(BASELINES.values())
    counts = instance.draw(70, 100, 0.1, np.random.default_rng(0))
    together = bandits.minimise(losses, instance, counts)
    for i, j in [(0, 0), (1, 69), (2, 33), (3, 5)]:
        assert together[i, j].equal(bandits.minimise([losses[i]], instance, counts[[j]])[0, 0])
    assert len(together[:, 0].unique(dim=0)) > 1


@pytest.fixture
def prepare(tiny_models, provide_dataset):
    provide_dataset(ULTRAFEEDBACK)

    def prepared(**changes):
        given = {"model": tiny_models["llama"], "reward_model": tiny_models["reward"], "lr": 0.01}
        given |= {"train_pairs": 10, "test_pairs": 2, "samples": 2, "max_tokens": 8, "sft_steps": 1}
        config = Config.resolve(profile="full", **given | changes)
        return inputs.prepare(config, torch.device("cpu"))

    return prepared


@pytest.mark.parametrize("model", ["gpt2", "llama"])
def test_full_tunes_whole_models_on_dialogues(prepare, tiny_models, model):
    prepared = prepare(model=tiny_models[model])
    assert pd.DataFrame(experiments.language_model(prepared, 0).rows)["chosen"].nunique() == 13
    assert (np.diff(experiments.label_paths(prepared, 0).exhibits["labels"][0], axis=0) < 0).all()


def test_every_family_trains_with_dynamic_labels(prepare, tiny_decoder, family):
    prepared = prepare(model=tiny_decoder(family), tuning="adapter", data="packaged", epochs=2)
    rows = experiments.language_model(prepared, 0, text.text_arms(prepared.config)[:1]).rows
    assert [row["kl"] > 1e-5 for row in rows] == [True, True]


def test_half_precision_follows_float32(prepare):
    def moved(precision):
        prepared = prepare(tuning="lora", precision=precision, lr=2e-3, dpo_lr=2e-3, epochs=2)
        assert prepared.loaded.model.dtype == getattr(torch, precision)
        rows = experiments.language_model(prepared, 0, text.text_arms(prepared.config)[:3:2]).rows
        labels = experiments.label_paths(prepared, 0).exhibits["labels"]
        return np.array([row["chosen"] for row in rows]), labels

    exact, labels = moved("float32")
    for precision in ("bfloat16", "float16"):
        found, own = moved(precision)
        assert 0 < np.abs(found - exact).max() < 0.25 * np.abs(exact).max()
        assert own == pytest.approx(labels, abs=0.03)


def batched_loss(slip):
    class Loss:
        def __init__(self, n_pairs, beta, eta, gamma):
            self.own = text.LabelledLoss(torch.ones(n_pairs), beta, eta, gamma, power, relabel)

        def __call__(self, indices, tokens, mask):
            scores = (tokens if slip == "padding" else tokens * mask).sum(dim=-1)
            indices = torch.arange(len(indices)) if slip == "place" else indices
            loss = self.own(Batch(indices, scores, 0 * scores, mask.sum(dim=-1))).mean()
            return loss.detach() if slip == "detached" else loss

        def most_doubted(self, count):
            return self.own.labels.argsort(descending=slip == "order")[:count]

    return Loss


def test_the_long_exercise_asks_for_the_loss_that_the_experiments_use():
    assert exercises.batched_power_dl(batched_loss(None)).status == "passed"


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.fluke_chance, lambda n: (1 - 1 / n) ** (n - 1), "Who must win"),
        (exercises.margin_gap, lambda n, beta: beta * (n[:, 0] - n[:, 1]), "one over"),
        (exercises.final_margin, lambda m, share, gamma: share / gamma, "the bound"),
        (exercises.batched_power_dl, batched_loss("padding"), "padding"),
        (exercises.batched_power_dl, batched_loss("place"), "place in the batch"),
        (exercises.batched_power_dl, batched_loss("detached"), "no gradient"),
        (exercises.batched_power_dl, batched_loss("order"), "most trusted"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_figure(planted_bug):
    planted_bug("05", experiment="repairs", figure="repairs", old="fit + eta", new="fit - eta")
