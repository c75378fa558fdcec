import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F

from trustbook.papers.tasar import (
    attack_setup,
    claims,
    dynamics,
    exercises,
    experiments,
    heads,
    inputs,
    method,
)
from trustbook.papers.tasar.attacks import Attacker
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.networks import GraphBlock, partitions

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def prepared():
    return inputs.prepare(Config.resolve(profile="smoke", iterations=8), CPU)


def attacker(prepared, name="MLP", **changes):
    config = prepared.config.model_copy(update=changes)
    return Attacker(prepared.setup(0), name, config, method.Steps())


def test_a_head_is_two_linear_layers_on_the_rectified_logits():
    generator = torch.Generator().manual_seed(0)
    logits, weights = (torch.randn(*size, generator=generator) for size in [(5, 4), (3, 2, 5, 4)])
    for got, (first, second) in zip(method.append(logits, weights), weights, strict=True):
        hidden = F.linear(logits.relu(), first[:4].T, first[4])
        expected = logits.relu() + F.linear(hidden, second[:4].T, second[4]).relu()
        torch.testing.assert_close(got, expected)


def test_the_motion_gradient_of_steady_motion_is_the_chapters_example():
    q = torch.tensor([1.0, -1, 1]).view(1, 3, 1, 1)
    assert method.motion_gradient(q, 0 * q + 2, 0 * q - 1).flatten().tolist() == [2, 1, 1]


def test_the_autoregression_recovers_a_wave_and_survives_a_still_joint():
    wave = torch.sin(0.7 * torch.arange(32.0) + 0.3)
    a, b = dynamics.autoregression(torch.stack([wave, 0 * wave, 0 * wave + 1], 1).view(1, 32, 1, 3))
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

    got, error = dynamics._weighted_fit(torch.tensor(lags), torch.tensor(now), width)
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


def test_post_training_lowers_the_loss_and_its_draws_have_its_spread():
    labels = torch.arange(64) % 4
    logits = F.one_hot(labels).float()
    brief, long = (heads.post_train(method.append, logits, labels, n, 0) for n in (2, 100))
    before, after = (
        heads.summed_loss(method.append, logits, labels, p.mean) for p in (brief, long)
    )
    drawn = long.sample(2000, 1.5, torch.Generator().manual_seed(0)).unflatten(0, (2000, -1))
    assert after < before
    assert (drawn.std(dim=0).sum() / long.deviation.sum()).item() == pytest.approx(1.5, rel=0.03)


@pytest.mark.parametrize("name", experiments.COMPARED_ATTACKS)
def test_every_attack_keeps_to_its_budget_and_beats_noise_on_its_surrogate(prepared, name):
    own, moved = prepared.setup(0), attacker(prepared).attack(name)
    assert 0 < (moved - own.clips).abs().max() <= prepared.config.epsilon + 1e-6
    assert (own.success("MLP", moved) > 80) == (name != "random signs")


def test_tasar_without_its_motion_gradient_is_the_heads_alone(prepared):
    without = attacker(prepared, motion_weight=0).attack("TASAR")
    torch.testing.assert_close(without, attacker(prepared).attack("heads only"))
    assert not torch.allclose(without, attacker(prepared).attack("TASAR"), atol=1e-3)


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
    assert claims.smoother_is_better(rows).tolist() == pytest.approx([1, -1])


def test_full_builds_the_ten_block_network():
    config = Config.resolve(profile="full", data="packaged")
    graph = attack_setup._builders(inputs.prepare(config, CPU).clips, config)["ST-GCN"]()
    assert len(graph.blocks) == 10 and graph(torch.zeros(2, 32, 15, 3)).shape == (2, 20)


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.class_weights, lambda x, y, t: np.exp(x / t) / 10 - np.eye(3)[y], "factor"),
        (exercises.wave_coefficients, lambda period: (2 * np.cos(2 * np.pi / period), 1), "sign"),
        (
            exercises.whole_chain,
            lambda *own: method.motion_gradient(
                *(torch.tensor(x).view(1, -1, 1, 1) for x in own)
            ).flatten(),
            "cut after two",
        ),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug(
        "18",
        experiment="transfer",
        figure="contest",
        old="return q[:, :-2] +",
        new="return -9 * q[:, :-2] +",
    )
