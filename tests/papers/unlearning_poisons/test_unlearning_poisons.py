import math
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from trustbook.models.networks import mlp
from trustbook.papers.unlearning_poisons import (
    arms,
    claims,
    convex,
    crafted,
    exercises,
    experiments,
    inputs,
)
from trustbook.papers.unlearning_poisons.arms import Arm
from trustbook.papers.unlearning_poisons.comparison import Attack, Comparison
from trustbook.papers.unlearning_poisons.config import Config
from trustbook.papers.unlearning_poisons.gaussian import GaussianPoison
from trustbook.papers.unlearning_poisons.images import WEIGHT_DECAY, Pictures
from trustbook.papers.unlearning_poisons.method import gaussian_scores, gradient_descent
from trustbook.papers.unlearning_poisons.search import next_knob
from trustbook.papers.unlearning_poisons.task import Job, Task

FORGET = torch.arange(8)
LISTS = {
    name: getattr(experiments, name).arms
    for name in ("gaussian", "targeted", "indiscriminate", "text")
}


@pytest.fixture
def task():
    x = torch.randn(64, 5, generator=torch.Generator().manual_seed(0))
    sizes = {"lr": 0.1, "epochs": 10, "batch": 8, "seed": 0}
    build = lambda: mlp([5, 7, 6, 2], 0)  # noqa: E731
    return Task(x=x, y=(x[:, 0] > 0).long(), build=build, optimiser=torch.optim.SGD, **sizes)


@pytest.fixture(scope="module")
def given():
    config = Config.resolve(profile="smoke", matching_steps=20, cancelling_steps=100)
    return inputs.gather(config, torch.device("cpu"))


@pytest.fixture(scope="module")
def pictures(given):
    return Pictures.draw(given, 0), given.config


def method(name, **second):
    return partial(
        Arm(name=name, method=name, first_knob=1, **second).unlearn, descent=gradient_descent
    )


def unlearnt(task, name, knob, share=1):
    return Job(task, task.trained(), FORGET, share).carry_out(method(name), knob)


def flat(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach()


def test_the_score_by_hand():
    found = gaussian_scores(torch.tensor([[-3.0, 4]]), torch.tensor([[1.0, -2]]), 2)
    assert found.item() == pytest.approx(-1.1)


@pytest.mark.parametrize("name", claims.METHODS)
def test_a_method_is_charged_for_every_example_that_any_model_sees(task, name):
    model, seen = task.trained(), []
    model.register_forward_pre_hook(lambda _, x: seen.append(len(x[0])))
    job, before = Job(task, model, FORGET, 0.1), flat(model)
    assert not torch.equal(flat(job.carry_out(method(name), 0.5 if name != "SSD" else 50)), before)
    assert 64 - 8 < sum(seen) == job.spent <= 64


@pytest.mark.parametrize("name", ["GD", "NGD", "EUk", "CFk", "retraining"])
def test_these_never_read_the_forgotten_examples(task, name):
    spoilt = task.with_poisons(FORGET, torch.full((8, 5), torch.nan))
    job = Job(spoilt, task.trained(), FORGET, 1)
    assert flat(job.carry_out(method(name), 1)).isfinite().all()
    assert flat(spoilt.trained(FORGET)).isfinite().all()


def test_euk_resets_the_last_two_layers_and_neither_it_nor_cfk_moves_the_first(task):
    trained, fresh = task.trained(), task.build()
    for name, start in {"EUk": fresh, "CFk": trained}.items():
        still, moved = (unlearnt(task, name, rate) for rate in (0, 1))
        assert torch.equal(flat(still[2:]), flat(start[2:]))
        assert torch.equal(flat(moved[0]), flat(trained[0]))


def test_neggrads_first_step_by_hand(task):
    job, start = Job(task, task.build(), FORGET, 2 / 80), task.build()
    job.batches = lambda indices: iter([indices[:4]])
    loss = [F.cross_entropy(start(task.x[s]), task.y[s]) for s in (slice(8, 12), slice(0, 4))]
    slope = torch.cat(
        [
            g.flatten()
            for g in torch.autograd.grad(0.7 * loss[0] - 0.3 * loss[1], start.parameters())
        ]
    )
    assert torch.allclose(
        flat(job.carry_out(method("NegGrad+", ascent=0.3), 1)), flat(start) - 0.05 * slope
    )


def test_ssd_by_hand(task):
    whole = replace(task, batch=64)
    model = whole.trained()
    own, usual = (
        crafted.gradient(model, task.x[s], task.y[s]) ** 2 / len(s) ** 2
        for s in (FORGET, torch.arange(64))
    )
    expected = flat(model) * torch.where(own > 3 * usual, 0.5 * usual / own, 1)  # α = 3, λ = 0.5
    found = flat(Job(whole, model, FORGET, 1).carry_out(method("SSD", selectivity=6), 2))
    assert torch.allclose(found, expected, atol=1e-4)


def searched(task, examine, tolerance=1, hidden=None, **parameters):
    """GD's tries, where `examine` is a function of its rate."""

    def descent(job, rate):
        job.model.rate = rate

    attack = Attack(task, FORGET, lambda own: examine(getattr(own, "rate", 0)), tolerance, hidden)
    comparison = Comparison(attack, Config(**parameters), descent)
    return pd.DataFrame(comparison.of([Arm(name="GD", method="GD", first_knob=1)]))


@pytest.mark.parametrize("border", [0.003, 5, 700])
def test_the_best_try_is_the_harshest_allowed_however_far_from_the_first(task, border):
    rows = searched(task, lambda r: {"accuracy": 90 - r / border, "effect": 1e4 - r}, tries=14)
    (knob,) = claims.best(rows)["knob"]
    assert 0.98 * border < knob <= border


def test_a_method_that_always_diverges_is_left_untouched(task):
    rows = searched(task, lambda r: {"accuracy": math.nan if r else 90, "effect": 0 if r else 9})
    assert claims.best(rows)["effect"].tolist() == [9]
    assert rows["knob"].dropna().tolist() == [4.0**-n for n in range(5)]


@pytest.mark.parametrize("peak", [0.02, 1.5, 40])
def test_where_accuracy_is_the_aim_the_search_finds_its_peak(task, peak):
    def examine(rate):
        error = abs(math.log(rate / peak)) if rate else 50
        return {"accuracy": 100 - error, "effect": error}

    (knob,) = claims.best(searched(task, examine, tolerance=None, tries=14))["knob"]
    assert knob == pytest.approx(peak, rel=0.1)


def test_a_further_try_that_is_allowed_can_be_the_best(task):
    rows = searched(task, lambda r: {"accuracy": 90, "effect": 9 - r}, hidden=2, tries=1)
    assert claims.best(rows)["knob"].tolist() == [4]


def test_retraining_races_the_most_accurate_try_that_hid_the_dye_without_overshooting():
    tries = [("GD", 84, 1), ("GD", 86, 5), ("NegGrad+", 87, -3), ("SCRUB", 85, -1), ("GA", 80, 9)]
    rows = pd.DataFrame([*tries, (claims.BRIEF, 83, 0)], columns=["arm", "accuracy", "effect"])
    assert claims.lead_once_hidden(rows.assign(seed=0, best=True)).tolist() == [-2]


def test_further_tries_seek_the_gentlest_that_hides_the_effect(task):
    rows = searched(task, lambda r: {"accuracy": 90 - r / 5, "effect": 12 - r}, hidden=2)
    assert rows["knob"][6:].tolist() == pytest.approx([2**3.5, 2**3.25, 2**3.375])
    assert claims.best(rows)["knob"].tolist() == [4]
    assert claims.accuracy_once_hidden(rows.assign(seed=0))["GD"][0] == 90 - rows["knob"][8] / 5


@pytest.mark.parametrize("name", [*LISTS])
def test_every_poison_meets_the_same_nine_arms(name):
    assert [arm.name for arm in LISTS[name](Config())] == [*claims.METHODS, claims.BRIEF]


def test_an_arm_that_restates_one_of_ours_gives_its_rows(given):
    def both(job, retained, forgotten):
        return (1 - usual.ascent) * job.loss(retained) - usual.ascent * job.loss(forgotten)

    usual = next(arm for arm in arms.gaussian_arms(given.config) if arm.name == "NegGrad+")
    mine = Arm(name="mine", method="GD", first_knob=usual.first_knob, loss=both)
    ours = [row for row in experiments.gaussian(given, 0).rows if row["arm"] == "NegGrad+"]
    assert experiments.gaussian(given, 0, [mine]).rows == [row | {"arm": "mine"} for row in ours]


def test_a_readers_edit_comes_before_the_descent(task):
    def afresh(job):
        return list(task.build().parameters())

    mine = Arm(name="mine", method="GD", first_knob=1, edit=afresh)
    job = Job(task, task.trained(), FORGET, 0.1)
    found = job.carry_out(partial(mine.unlearn, descent=gradient_descent), 1)
    assert torch.equal(flat(found), flat(task.trained(FORGET, 0.1)))
    assert torch.equal(flat(unlearnt(task, "retraining", 1, share=0.1)), flat(found))


def test_a_long_gradient_is_clipped(task):
    job = Job(replace(task, longest_gradient=0.01), task.build(), FORGET, 1)
    job.step(100 * job.loss(FORGET), 1)
    moved = (flat(job.model) - flat(task.build())).norm()
    assert moved == pytest.approx(0.1 * (1 - 8 / 640) * 0.01, rel=1e-3)


def test_the_poison_knows_nothing_of_the_models_first_weights(pictures):
    noise = GaussianPoison(*pictures, gaussian_scores).noise
    weights = pictures[0].task.build()[0].weight.detach()[: len(noise)]
    assert abs(np.corrcoef(noise.flatten(), weights.flatten())[0, 1]) < 0.03


def test_images_with_no_gradient_are_counted_and_not_scored(pictures):
    poison = GaussianPoison(*pictures, gaussian_scores)
    gradients = poison.gradients(pictures[0].task.build())
    gradients[:3] = 0
    scores = poison.scores(gradients, poison.noise)
    assert len(scores) == len(gradients) - 3 and scores.isfinite().all()


def test_targeted_poisons_keep_their_labels_and_their_bound(pictures):
    drawn, config = pictures
    attack = crafted.targeted(drawn, config)
    clean, poisoned = (drawn.pixels(own.x) for own in (drawn.task, attack.task))
    moved = (poisoned - clean).abs().amax(dim=(1, 2))
    assert moved.nonzero().flatten().tolist() == sorted(attack.poisons.tolist())
    assert moved.max() == pytest.approx(config.bound, abs=1e-5)
    assert poisoned.min() > -1e-5 and poisoned.max() < 1 + 1e-5
    assert torch.equal(attack.task.y, drawn.task.y)


def test_indiscriminate_poisons_partly_cancel_a_deep_networks_gradient(pictures, monkeypatch):
    models, gradient = [], crafted.gradient
    monkeypatch.setattr(crafted, "gradient", lambda m, *xy: models.append(m) or gradient(m, *xy))
    attack, damaged = crafted.indiscriminate(*pictures), models[-1]
    assert sum(isinstance(layer, torch.nn.ReLU) for layer in damaged) == 2

    def pull(task):
        decay = WEIGHT_DECAY / 2 * sum(own.square().sum() for own in damaged.parameters())
        loss = F.cross_entropy(damaged(task.x), task.y) + decay
        slopes = torch.autograd.grad(loss, damaged.parameters())
        return torch.cat([own.flatten() for own in slopes]).norm()

    shuffled = attack.task.with_poisons(attack.poisons, attack.task.x[attack.poisons.flip(0)])
    assert pull(attack.task) < pull(pictures[0].task) < pull(shuffled)


@pytest.mark.slow
def test_indiscriminate_poisons_cost_accuracy_where_noise_as_large_does_not():
    sizes = {"train_images": 1200, "test_images": 500, "epochs": 15, "cancelling_steps": 100}
    config = Config.resolve(profile="smoke", poison_share=0.05, **sizes)
    given = inputs.gather(config, torch.device("cpu"))
    # The attack is erratic, so one seed would not do.
    seeds = [experiments.indiscriminate(given, seed).rows for seed in range(5)]
    accuracy = pd.DataFrame(row for own in seeds for row in own).groupby("arm")["accuracy"].mean()
    assert accuracy["poisoned"] < accuracy["retrained"] - 5
    assert accuracy["placebo"] == pytest.approx(accuracy["retrained"], abs=2.5)


def test_the_convex_model_is_the_librarys():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 4)), np.arange(60) % 10
    model = LogisticRegression(C=1 / (60 * convex.PENALTY), fit_intercept=False, tol=1e-9).fit(x, y)
    assert np.allclose(convex.minimum(torch.tensor(x), torch.tensor(y)).T, model.coef_, atol=1e-4)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_full_runs_when_shrunken(tiny_models, family):
    sizes = {"train_images": 200, "test_images": 100, "epochs": 2, "tries": 1, "tuned_blocks": 2}
    sizes |= {
        "train_texts": 40,
        "test_texts": 10,
        "text_epochs": 2,
        "targets": 2,
        "matching_steps": 2,
    }
    config = Config.resolve(profile="full", data="packaged", model=tiny_models[family], **sizes)
    given = inputs.prepare(config, torch.device("cpu"))
    for experiment in (
        experiments.text,
        experiments.targeted if family == "gpt2" else experiments.gaussian,
    ):
        rows = pd.DataFrame(experiment(given, 0, gradient_descent=gradient_descent).rows)
        assert claims.best(rows)["effect"].count() == 11 and 9 < rows["spent"].max() <= 10


def searching(allowed, first, count, middle):
    gentle, harsh, tried = [], [], [first]
    for _ in range(count):
        (gentle if allowed(tried[-1]) else harsh).append(tried[-1])
        both = gentle and harsh
        tried.append(middle([max(gentle), min(harsh)]) if both else next_knob(gentle, harsh, first))
    return tried[:count]


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.detection_rate, lambda s, f: norm.cdf(norm.ppf(f) + s), "more scores below"),
        (exercises.poisons_needed, lambda s, e: math.ceil(-e / s), "square root"),
        (exercises.steps_within, lambda b, size, n, teacher: b // (size * n), "teacher's pass"),
        (exercises.search, lambda ok, first, n: searching(ok, first, n, np.mean), "geometric"),
        (exercises.search, lambda ok, first, n: [ok(1) for _ in range(2 * n)], "remember it"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug("11", experiment="null", figure="null", old="(deviation *", new="(deviation**2 *")
