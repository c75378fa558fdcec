from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F

from trustbook.errors import UsageError
from trustbook.papers.tasar import (
    attack_setup,
    authors_code,
    claims,
    dynamics,
    exercises,
    experiments,
    heads,
    inputs,
    method,
    smoothness,
)
from trustbook.papers.tasar.arms import graph_arms, transfer_arms
from trustbook.papers.tasar.attacks import attack, climb
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.networks import GraphBlock, partitions

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def prepared():
    return inputs.prepare(Config.resolve(profile="smoke", iterations=8), CPU)


def attacked(prepared, name, **changes):
    arm = graph_arms(prepared.config)[name].but(surrogate="MLP", **changes)
    return attack(prepared.setup(0), arm, prepared.config, method.Steps())


def test_a_head_adds_two_layers_to_the_logits_and_the_codes_rectifies_them_first():
    generator = torch.Generator().manual_seed(0)
    logits, weights = (torch.randn(*size, generator=generator) for size in [(5, 4), (3, 2, 5, 4)])
    for i, layers in enumerate(weights):
        first, second = (partial(F.linear, weight=own[:4].T, bias=own[4]) for own in layers)
        papers, coded = (
            method.append(logits, weights),
            authors_code.append_as_coded(logits, weights),
        )
        torch.testing.assert_close(papers[i], logits + second(first(logits).relu()))
        torch.testing.assert_close(coded[i], logits.relu() + second(first(logits.relu())).relu())


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ((1, 0, 0), [1, -1, 1]),
        ((0, 1, 0), [0, 0, 1]),
        ((0, 0, 1), [2, 1, 1]),
        ((0.5, 0.25, 0.25), [1, -0.25, 1]),
    ],
)
def test_the_motion_gradient_of_steady_motion_is_the_chapters_example(weights, expected):
    q = torch.tensor([1.0, -1, 1]).view(1, 3, 1, 1)
    steady = torch.stack([0 * q + 1, 0 * q + 2, 0 * q - 1])
    assert method.motion_gradient(q, steady, weights).flatten().tolist() == expected


@pytest.mark.parametrize("order", [1, 2])
def test_the_autoregressions_are_weighted_least_squares_with_an_intercept(order):
    x = np.random.default_rng(0).normal(3, 1, size=20)
    got = dynamics.autoregressions(torch.tensor(x).view(1, 20, 1, 1), 9)[order - 1 : 2 * order - 1]
    times = np.arange(order, 20)
    terms = np.c_[*(x[times - lag] for lag in range(1, order + 1)), np.ones(len(times))]
    for t in times:
        root = np.clip(1 - ((times - t) / 9) ** 2, 0, None) ** 1.5
        expected = np.linalg.lstsq(root[:, None] * terms, root * x[times])[0][:order]
        np.testing.assert_allclose(got[:, 0, t, 0, 0], expected, atol=1e-5)


def test_only_an_intercept_recovers_a_wave_about_another_centre():
    wave = (1 + torch.sin(0.7 * torch.arange(32.0))).view(1, 32, 1, 1)
    fitted, without = (dynamics.autoregressions(wave, 32, intercepts=own) for own in (True, False))
    np.testing.assert_allclose(fitted[1:, 0, 2:, 0, 0].T, [[2 * np.cos(0.7), -1]] * 30, atol=1e-4)
    assert (without[2, 0, 2:] > -0.9).all()


def test_the_codes_autoregression_recovers_a_wave_and_survives_a_still_joint():
    wave = torch.sin(0.7 * torch.arange(32.0) + 0.3)
    clip = torch.stack([wave, 0 * wave, 0 * wave + 1], 1).view(1, 32, 1, 3)
    _, a, b = dynamics.autoregressions_as_coded(clip)
    np.testing.assert_allclose(a[0, 2:, 0, 0], 2 * np.cos(0.7), atol=1e-4)
    np.testing.assert_allclose(b[0, 2:, 0, 0], -1, atol=1e-4)
    assert not a[..., 1].any() and not a[:, 0].any() and not b[:, :2].any()
    np.testing.assert_allclose((a + b)[0, 1:, 0, 2], 1, atol=1e-4)


def test_the_local_fit_and_its_error_are_those_of_refitting_each_frame():
    rng, width = np.random.default_rng(0), 9
    lags, now = rng.normal(size=(20, 2)), rng.normal(size=20)

    def fit(t, keep):
        apart = (np.arange(20) - t) / width
        root = (np.clip(1 - apart**2, 0, None) ** 1.5 * keep)[:, None]
        return np.linalg.lstsq(root * np.c_[lags, lags * apart[:, None]], root[:, 0] * now)[0][:2]

    got, error = dynamics._locally_linear_fit(torch.tensor(lags), torch.tensor(now), width)
    np.testing.assert_allclose(got, [fit(t, 1) for t in range(20)], atol=1e-5)
    misses = [now[t] - lags[t] @ fit(t, np.arange(20) != t) for t in range(20)]
    assert error.item() == pytest.approx(np.square(misses).sum(), rel=1e-4)


def test_a_graph_block_hears_only_along_bones():
    parents = (-1, 0, 1, 1, 3)
    assert (
        partitions(parents)[1].tolist()
        == (np.array([[0, 1, 0, 0, 0], [1, 0, 0, 0, 0], [0, 0, 1, 1, 0]]) / 4).tolist()
    )
    x = torch.randn(4, 6, 5, 3, generator=torch.Generator().manual_seed(0)).requires_grad_()
    GraphBlock(parents, 3, 16, 2).eval()(x)[:, :, 3].sum().backward()
    assert (x.grad.abs().sum(dim=(0, 1, 3)) > 0).tolist() == [False, True, False, True, True]


def test_post_training_lowers_the_loss_and_its_draws_have_the_given_noise():
    labels = torch.arange(64) % 4
    logits = F.one_hot(labels).float()
    brief, long = (heads.post_train(method.append, logits, labels, n, 0.1, 0) for n in (2, 100))
    before, after = (heads.mean_loss(method.append, logits, labels, p.flat) for p in (brief, long))
    drawn = heads.draw(long.flat, 0.3, 2000, torch.Generator().manual_seed(0))
    assert after < before
    assert (drawn.unflatten(0, (2000, -1)) - long.flat).std().item() == pytest.approx(0.3, rel=0.02)


@pytest.mark.parametrize(
    ("rule", "decay", "expected"),
    [
        ("sign", 0, [0, 0.2]),
        ("sign", 1, [0.2, 0.2]),
        ("scaled", 1, [0.15 - 7 / 90, 0.05 + 11 / 90]),
    ],
)
def test_two_steps_of_each_rule_by_hand(rule, decay, expected):
    gradients = iter(torch.tensor([[3.0, 1], [-10, 10]]).view(2, 1, 1, 1, 2))
    moved = climb(lambda x: next(gradients), torch.zeros(1, 1, 1, 2), 1, 2, 0.1, decay, rule)
    assert moved.flatten().tolist() == pytest.approx(expected)


@pytest.mark.parametrize("name", graph_arms(Config()))
def test_every_attack_keeps_to_its_budget_and_beats_noise_on_its_surrogate(prepared, name):
    own, moved = prepared.setup(0), attacked(prepared, name)
    assert 0 < (moved - own.clips).abs().max() <= prepared.config.epsilon + 1e-6
    assert (own.success("MLP", moved) > 80) == (name != "random signs")


def test_tasar_without_its_motion_gradient_is_the_heads_alone(prepared):
    without = attacked(prepared, "TASAR", motion_weights=(1, 0, 0))
    torch.testing.assert_close(without, attacked(prepared, "heads only"))
    assert not torch.allclose(without, attacked(prepared, "TASAR"), atol=1e-3)


def test_an_arm_gives_the_same_rows_alone_as_in_company(prepared):
    arms = transfer_arms(prepared.config)
    together = experiments.transfer(prepared, 0).rows
    alone = [row for arm in arms[::-1] for row in experiments.transfer(prepared, 0, [arm]).rows]
    assert sorted(map(repr, alone)) == sorted(map(repr, together))


@pytest.mark.parametrize("weights", ["0.5,0.5", "0.5,0.5,0.5", "1.5,-0.5,0"])
def test_motion_weights_must_be_three_shares(weights):
    with pytest.raises(UsageError, match="motion_weights"):
        Config.resolve(profile="smoke", motion_weights=weights)


def test_the_rise_in_the_loss_is_the_curvatures_for_a_linear_network(monkeypatch):
    generator = torch.Generator().manual_seed(0)
    network = torch.nn.Linear(6, 3).requires_grad_(False)
    network.weight.copy_(torch.randn(3, 6, generator=generator) * torch.tensor([[0.2], [0.5], [1]]))
    clips, labels = torch.randn(50, 6, generator=generator), torch.arange(50) % 3
    setup = SimpleNamespace(networks={"": network}, clips=clips, labels=labels, seed=0)
    monkeypatch.setattr(smoothness, "DIRECTIONS", 500)
    chances = network(clips).softmax(dim=1)
    moves = clips.square().mean(dim=1, keepdim=True) * network.weight.square().sum(dim=1)
    expected = smoothness.DISTANCE**2 / 2 * (chances * (1 - chances) * moves).sum(dim=1).mean()
    assert smoothness.loss_rise(setup, "", method.append) == pytest.approx(expected.item(), rel=0.1)


def test_the_rank_correlation_ignores_how_easy_each_victim_is():
    rows = pd.DataFrame(
        {
            "seed": seed,
            "arm": "MI-FGSM",
            "surrogate": s,
            "victim": v,
            "turn": s,
            "success": 100 * (s == v) + 20 * v + sign * s,
        }
        for seed, sign in enumerate((-1, 1))
        for s, v in np.ndindex(4, 4)
    )
    assert claims.smoother_is_better(rows, "turn").tolist() == pytest.approx([1, -1])


def test_full_builds_the_ten_block_network():
    config = Config.resolve(profile="full", data="packaged")
    graph = attack_setup._builders(inputs.prepare(config, CPU).clips, config)["ST-GCN"]()
    assert len(graph.blocks) == 10 and graph(torch.zeros(2, 32, 15, 3)).shape == (2, 20)


def never_stopping(network, clips, labels, limit, step, decay, steps):
    def gradient(x):
        return torch.func.grad(lambda own: F.cross_entropy(network(own), labels))(x)

    return climb(gradient, clips, limit, steps, step / limit, decay)


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.class_weights, lambda x, y, t: np.exp(x / t) / 10 - np.eye(3)[y], "factor"),
        (exercises.wave_coefficients, lambda period: (2 * np.cos(2 * np.pi / period), 1), "sign"),
        (
            exercises.whole_chain,
            lambda q, c, d: method.motion_gradient(
                torch.tensor(q).view(1, -1, 1, 1),
                torch.tensor(np.array([c, c, d])).view(3, 1, -1, 1, 1),
                (0, 0, 1),
            ).flatten(),
            "cut after two",
        ),
        (exercises.momentum_attack, never_stopping, "must stay"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug(
        "18",
        experiment="transfer",
        figure="attacks",
        old="return weights[0] * q +",
        new="return -9 * q +",
    )
