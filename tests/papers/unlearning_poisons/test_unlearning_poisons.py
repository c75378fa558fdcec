import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from trustbook.models.networks import mlp
from trustbook.papers.unlearning_poisons import (
    claims,
    convex,
    crafted,
    exercises,
    experiments,
    inputs,
)
from trustbook.papers.unlearning_poisons.comparison import Attack, compare_methods
from trustbook.papers.unlearning_poisons.config import Config
from trustbook.papers.unlearning_poisons.gaussian import GaussianPoison
from trustbook.papers.unlearning_poisons.images import Pictures
from trustbook.papers.unlearning_poisons.method import gaussian_scores, gradient_descent
from trustbook.papers.unlearning_poisons.task import Job, Task
from trustbook.papers.unlearning_poisons.unlearners import METHODS

FORGET = torch.arange(8)


@pytest.fixture
def task():
    x = torch.randn(64, 5, generator=torch.Generator().manual_seed(0))
    sizes = {"lr": 0.1, "epochs": 10, "batch": 8, "seed": 0}
    build = lambda: mlp([5, 7, 6, 2], 0)  # noqa: E731
    return Task(x=x, y=(x[:, 0] > 0).long(), build=build, optimiser=torch.optim.SGD, **sizes)


@pytest.fixture(scope="module")
def pictures():
    config = Config.resolve(profile="smoke", matching_steps=20, cancelling_steps=100)
    return Pictures.draw(inputs.prepare(config, torch.device("cpu")), 0), config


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
    assert not torch.equal(flat(job.carry_out(METHODS[name].run, 0.5)), before)
    assert 64 - 8 < sum(seen) == job.spent <= 64


@pytest.mark.parametrize("name", ["GD", "NGD", "EUk", "CFk", "retraining"])
def test_these_never_read_the_forgotten_examples(task, name):
    spoilt = task.with_poisons(FORGET, torch.full((8, 5), torch.nan))
    job = Job(spoilt, task.trained(), FORGET, 1)
    model = spoilt.trained(FORGET) if name == "retraining" else job.carry_out(METHODS[name].run, 1)
    assert flat(model).isfinite().all()


def test_euk_resets_the_last_two_layers_and_neither_it_nor_cfk_moves_the_first(task):
    trained, fresh = task.trained(), task.build()
    for name, start in {"EUk": fresh, "CFk": trained}.items():
        still, moved = (
            Job(task, task.trained(), FORGET, 1).carry_out(METHODS[name].run, r) for r in (0, 1)
        )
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
        flat(job.carry_out(METHODS["NegGrad+"].run, 0.3)), flat(start) - 0.05 * slope
    )


def test_ssd_by_hand(task):
    whole = replace(task, batch=64)
    model = whole.trained()
    own, usual = (
        crafted.gradient(model, task.x[s], task.y[s]) ** 2 / len(s) ** 2
        for s in (FORGET, torch.arange(64))
    )
    expected = flat(model) * torch.where(own > 3 * usual, usual / own, 1)
    found = flat(Job(whole, model, FORGET, 1).carry_out(METHODS["SSD"].run, 3))
    assert torch.allclose(found, expected, atol=1e-4)


def test_the_best_try_forgets_most_among_those_that_keep_their_accuracy(task):
    def descent(job, rate):
        job.model.rate = rate

    def examine(model):
        rate = getattr(model, "rate", 0)
        return {"accuracy": 90 - rate / 5, "effect": 50 - rate}

    rows = pd.DataFrame(compare_methods(Attack(task, FORGET, examine, 1), Config(tries=8), descent))
    chosen = claims.best(rows).set_index("arm")
    assert 4.9 < chosen["knob"]["GD"] <= 5 and chosen.index.is_unique and len(chosen) == 11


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


def test_indiscriminate_poisons_cost_accuracy(pictures):
    attack = crafted.indiscriminate(*pictures)
    poisoned, retrained = (
        attack.examine(attack.task.trained(own)) for own in (None, attack.poisons)
    )
    assert poisoned["accuracy"] < retrained["accuracy"] - 10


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


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.detection_rate, lambda s, f: norm.cdf(norm.ppf(f) + s), "more scores below"),
        (exercises.poisons_needed, lambda s, e: math.ceil(-e / s), "square root"),
        (exercises.steps_within, lambda b, size, n, teacher: b // (size * n), "teacher's pass"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug("11", experiment="null", figure="null", old="(deviation *", new="(deviation**2 *")
