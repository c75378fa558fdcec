import math
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from trustbook.errors import UsageError
from trustbook.measuring.own_data import Sizes
from trustbook.models.catalogue import locate
from trustbook.models.networks import seeded
from trustbook.papers.qpm import claims, exercises, experiments, inputs, metrics, own_data, rivals
from trustbook.papers.qpm.arms import benchmark_arms, usual_qpm
from trustbook.papers.qpm.backbones import LastLayer, WholeNetwork, load_resnet
from trustbook.papers.qpm.classifier import maps_of
from trustbook.papers.qpm.config import Config
from trustbook.papers.qpm.constants import Candidates
from trustbook.papers.qpm.elastic_net import empty_layer, fit, gradient
from trustbook.papers.qpm.interpretability import interpretability
from trustbook.papers.qpm.method import (
    Steps,
    affinities,
    diversity_loss,
    localities,
    sid,
    similarities,
)
from trustbook.papers.qpm.pipeline import Pipeline
from trustbook.papers.qpm.program import Problem, best_by_enumeration, heuristic, solve

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def tiny_resnet(tmp_path_factory):
    folder, sizes = (
        tmp_path_factory.mktemp("resnet"),
        {"hidden_sizes": [8, 8, 24], "depths": [1, 1, 2]},
    )
    with seeded(0):
        network = hf.ResNetModel(hf.ResNetConfig(embedding_size=8, layer_type="basic", **sizes))
    network.save_pretrained(folder)
    return str(folder)


def test_two_features_count_twice_only_if_they_peak_apart():
    peaks, weights = 50 * torch.eye(4), torch.tensor([[1.0, -1.0]])
    together, apart = peaks[None, [0, 0]], peaks[None, [0, 1]]
    assert diversity_loss(together, weights).item() == pytest.approx(-(0.5**0.5), abs=1e-4)
    assert diversity_loss(apart, weights).item() == pytest.approx(-(2**0.5), abs=1e-4)
    assert sid(together).item() == pytest.approx(0.5)
    assert sid(apart).item() == pytest.approx((math.e**4 + 1) / (math.e**4 + 3))


def test_affinities_are_numpys_correlations():
    features, labels = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3
    expected = np.corrcoef(features.T, np.eye(3)[labels].T)[:4, 4:]
    found = affinities(torch.tensor(features), torch.tensor(labels))
    assert np.allclose(found, expected / np.abs(expected).max())


@given(st.integers(0, 10_000), st.booleans())
def test_the_solver_finds_the_enumerated_optimum_and_the_heuristic_obeys_the_rules(seed, alike):
    rng = np.random.default_rng(seed)
    affinity = rng.uniform(-1, 1, (5, 1 if alike else 3)) + rng.normal(0, 0.01, (5, 3))
    halves = np.triu(rng.uniform(-99, 99, (5, 5)), 1).clip(min=0)
    problem = Problem(affinity, halves + halves.T, rng.uniform(-30, 30, 5), 3, 2)
    exact, quick = solve(problem), heuristic(problem)
    assert exact.value == pytest.approx(best_by_enumeration(problem))
    assert quick.value <= exact.value + 1e-6
    for own in (exact, quick):
        assert own.assignment.sum(axis=1).tolist() == [2, 2, 2]
        assert len(np.unique(own.assignment, axis=0)) == len(own.selected) == 3


def test_the_chapters_worked_example():
    affinity = np.array([[0.9, 0.8, 0, 0.1], [0.8, 0.1, 0.2, 0], [0, 0.1, 0.3, 0.7]]).T
    found = solve(Problem(affinity, np.zeros((4, 4)), np.zeros(4), 3, 1))
    assert found.selected[found.assignment.argmax(axis=1)].tolist() == [1, 0, 3]


def test_too_few_sets_are_refused():
    with pytest.raises(UsageError, match="21 sets of 2"):
        Config.resolve(profile="book", features=7, per_class=2)


def test_the_small_pool_grows_to_give_each_of_a_readers_classes_a_set():
    sizes = Sizes(own_data.Config.resolve(profile="smoke"), given=())
    own_data.fit(sizes, SimpleNamespace(folder=SimpleNamespace(counts=dict.fromkeys(range(28), 8))))
    assert sizes.changed == {"small_pool": 7}


def test_only_look_alikes_are_penalised():
    found = similarities(torch.tensor([[1, 0, 0], [1, 0.01, 0], [0.1, 1, 0], [0, 0, 1]]), 3)
    assert (found == 1).nonzero().tolist() == [[0, 1], [1, 0]]
    assert found[2, 3] == found[0, 2] == 0  # 0, 2 and 3 can be a pool with no penalty


def test_locality_is_the_peak_weighted_by_activity_with_outliers_clipped():
    features = torch.tensor([[3.0, 1, 1, 1, 1], [1, 1, 1, 3, 1]])
    peaks = torch.tensor([[0.1, 0.2, 0.3, 0.1, 0.9], [0.5, 0.3, 0.3, 0.4, 0.9]])
    by_hand = torch.tensor([0.2, 0.25, 0.3, 0.325, 0.325 + 1.5 * (0.325 - 0.25)])
    centred = by_hand - by_hand.mean()
    assert torch.allclose(localities(features, peaks), centred / centred.abs().max(), atol=1e-5)


def test_the_objective_is_the_papers_and_dead_channels_are_dropped():
    with seeded(0):
        maps, labels = torch.rand(12, 9, 4), torch.arange(12) % 3
    maps[:, 7] = 0
    candidates = Candidates.of(maps.split(5), labels)
    assert candidates.alive.tolist() == [0, 1, 2, 3, 4, 5, 6, 8]
    affinity = affinities(candidates.features, labels)
    similarity = similarities(affinity, 4).numpy()
    bias = 0.3 * localities(candidates.features, candidates.peaks).numpy()
    selected = np.union1d(np.unravel_index(similarity.argmax(), (8, 8)), [0, 1, 2, 3])
    s, table = np.isin(range(8), selected), np.eye(3, 8) + np.eye(3, 8, 1)
    expected = 1000 / 6 * (affinity.numpy().T * table).sum(axis=0) @ s
    expected += bias @ s - s @ similarity @ s
    problem = candidates.problem(4, 2, Steps(), 0.3)
    assert problem.value(selected, table[:, selected]) == pytest.approx(expected)


@pytest.fixture(scope="module")
def signals():
    """Four classes. Features 0 and 1 tell them apart, 2 copies 0, and the rest are noise."""
    labels = torch.arange(400) % 4
    with seeded(0):
        features = torch.randn(400, 8)
    features[:, 0] += 3 * (labels % 2)
    features[:, 1] += 2 * (labels // 2)
    features[:, 2] = features[:, 0] + 0.2 * features[:, 2]
    return (features - features.mean(dim=0)) / features.std(dim=0), labels


def test_the_elastic_net_is_scikit_learns(signals):
    features, labels = signals
    found = fit(features, labels, empty_layer(labels, 8), 0.02, 0.8, grouped=False)
    theirs = LogisticRegression(
        C=1 / (400 * 0.02), l1_ratio=0.8, solver="saga", tol=1e-8, max_iter=5000
    )
    if theirs.get_params().get("penalty") == "l2":  # before scikit-learn 1.8
        theirs.set_params(penalty="elasticnet")
    theirs.fit(features.double(), labels)
    assert np.allclose(found.weights, theirs.coef_, atol=0.03)
    assert 0 < found.weights.count_nonzero() < 32


def test_a_grouped_fit_meets_the_conditions_of_its_optimum(signals):
    found = fit(*signals, empty_layer(signals[1], 8), 0.1, 0.8, grouped=True)
    slope, lengths = gradient(*signals, found).weights, found.weights.norm(dim=0)
    used = lengths > 0
    pull = 0.1 * (0.8 * found.weights / lengths + 0.2 * found.weights)
    assert used[:2].all() and not used[3:].any()
    assert (slope + pull)[:, used].abs().max() < 1e-3 and slope[:, ~used].norm(dim=0).max() <= 0.08


def test_the_rivals_select_what_is_new_and_keep_as_many_weights_as_qpm(signals):
    assert sorted(rivals.select_by_group_penalty(*signals, 2).tolist()) in ([0, 1], [1, 2])
    features, labels = signals[0][:, [0, 1, 3, 4]], signals[1]
    real = rivals.sldd_layer(features, labels, 2, 2).weights
    ternary = rivals.qsenn_layer(features, labels, 2, 0.03).weights
    signs = [[-1, -1, 0, 0], [1, -1, 0, 0], [-1, 1, 0, 0], [1, 1, 0, 0]]
    assert real.sign().tolist() == ternary.sign().tolist() == signs
    assert len(ternary.unique()) == 3 < len(real.unique())


def test_the_measures_on_cases_with_known_answers():
    labels, rng = np.arange(4000) % 4, np.random.default_rng(0)
    detectors, two_humps = np.eye(4)[labels], rng.normal(4 * (labels % 2))[:, None]
    assert metrics.class_independence(detectors, labels) == 0
    assert metrics.class_independence(1 - detectors, labels) == pytest.approx(200 / 3)
    assert metrics.contrastiveness(two_humps) == pytest.approx(100 - 200 * norm.sf(2), abs=1)
    assert metrics.correlation(detectors[:, [0, 0, 1, 2]]) == pytest.approx(50)
    weights = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1]])
    assert metrics.grounding(weights, {(0, 1): 1}) == pytest.approx((50, 100 / 3))


def test_the_cached_last_layer_is_the_network_with_its_kernels_centres_changed(tiny_resnet):
    images = np.random.default_rng(0).integers(256, size=(3, 48, 48, 3), dtype=np.uint8)
    whole = WholeNetwork(load_resnet(locate(tiny_resnet), CPU), torch.tensor(images))
    cached, last = LastLayer.of(whole, 3), whole.network.encoder.stages[-1].layers[-1].layer[-1]
    with torch.no_grad(), seeded(0):
        cached.change.normal_()
        gain = last.normalization.weight / (last.normalization.running_var + 1e-5).sqrt()
        last.convolution.weight[..., 1, 1] += cached.change / gain[:, None]
    rows, channels = torch.tensor([2, 0]), torch.tensor([5, 1])
    assert torch.allclose(cached.only(channels)(rows), whole(rows)[:, channels], atol=1e-3)


@pytest.fixture
def prepared(tiny_resnet):
    def prepare(**changes):
        sizes = {"images": 8, "side": 48, "features": 8, "small_pool": 7}
        sizes |= {"dense_epochs": 1, "sparse_epochs": 1}
        given = {"profile": "full", "data": "packaged", "model": tiny_resnet, **sizes}
        return inputs.prepare(Config.resolve(**given | changes), CPU)

    return prepare


def test_a_model_that_cannot_work_is_refused_before_any_experiment(prepared, tiny_models, tmp_path):
    grey = hf.ResNetConfig(num_channels=1, hidden_sizes=[8], depths=[1])
    hf.ResNetModel(grey).save_pretrained(tmp_path)
    for changes, cause in [
        ({"model": tiny_models["gpt2"]}, "needs a ResNet"),
        ({"model": str(tmp_path)}, "does not read colour"),
        ({"features": 25}, "features can be at most 24"),
    ]:
        with pytest.raises(UsageError, match=cause):
            prepared(**changes)


@pytest.mark.parametrize("tuning", ["whole network", "lora"])
def test_full_tunes_copies_of_the_whole_network(prepared, tuning):
    given = prepared(tuning=tuning)
    before = [own.clone() for own in given.backbone.parameters()]
    rows = pd.DataFrame(experiments.benchmark(given, 0).rows)
    assert rows["arm"].nunique() == 10 and rows["accuracy"].between(0, 100).all()
    assert all(map(torch.equal, before, given.backbone.parameters()))
    trained = Pipeline(given, 0, 0.2, diversity_loss).dense.backbone
    moved = [
        n
        for (n, p), old in zip(trained.named_parameters(), before, strict=True)
        if not p.equal(old)
    ]
    assert "embedder" in moved[0] and {"lora" in name for name in moved} == {tuning == "lora"}
    train, test = given.split(0)
    assert given.labels[test].bincount().tolist() == [2] * 10
    assert sorted([*train, *test]) == list(range(80))


def test_the_accuracy_before_tuning_is_that_of_the_binary_classifier(prepared):
    given = prepared(sparse_lr=1e-30, images=24, per_class=3)
    pipeline = Pipeline(given, 0, 0.2, diversity_loss)
    model, before = pipeline.sparse(usual_qpm(given.config), Steps())
    assert before == pipeline.accuracy(model) > 15


def test_an_arms_row_does_not_depend_on_the_others(prepared):
    given = prepared(tuning="last layer")
    arms, together = benchmark_arms(given.config), experiments.benchmark(given, 0).rows
    for place, arm in enumerate(arms):
        if arm.title in ("Q-SENN", "SLDD, small pool", "random assignment"):
            assert experiments.benchmark(given, 0, [arm]).rows == [together[place]]


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
@pytest.mark.parametrize("tuning", ["last layer", "lora", "whole network"])
def test_half_precision_is_close_and_keeps_the_exact_claims(prepared, tuning, precision):
    seen = set()

    def trained(name):
        given = prepared(tuning=tuning, precision=name, dense_lr=1e-4, sparse_lr=1e-4)
        given.resnet.embedder.register_forward_hook(lambda *x: seen.add(x[2].dtype))
        return given, Pipeline(given, 0, 0.2, diversity_loss)

    given, half = trained(precision)
    assert seen == {getattr(torch, precision)}
    model, _ = half.sparse(arm := usual_qpm(given.config), Steps())
    assert {own.dtype for own in model.parameters() if own.requires_grad} == {torch.float32}
    assert interpretability(model, arm, given, 0, sid)["error"] < claims.FLOAT32
    errors = pd.DataFrame(experiments.rescaling(given, 0).rows).groupby("arm")["error"].max()
    assert errors["SID"] < claims.ROUNDING < errors["plain softmax"]
    ours, exact = (maps_of(own.dense.backbone, own.test) for own in (half, trained("float32")[1]))
    assert 0 < (ours - exact).norm() < 0.05 * exact.norm()


def test_a_tuning_brings_the_learning_rates_that_were_not_set():
    config = Config.resolve(profile="book", tuning="whole network", dense_lr=0.5, sparse_lr=None)
    assert (config.dense_lr, config.sparse_lr) == (0.5, Config.resolve(profile="full").sparse_lr)
    assert Config.resolve(profile="full", tuning="last layer").sparse_lr == 0.2


def best_pool(gains, penalty, n, k):
    def value(pool):
        return np.sort(gains[:, pool])[:, -k:].sum() - penalty[np.ix_(pool, pool)].sum() / 2

    return max(combinations(range(len(penalty)), n), key=value)


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.fewest_features, lambda classes, k: classes * k, "may share"),
        (
            exercises.fewest_features,
            lambda classes, k: next(n for n in range(99) if math.perm(n, k) >= classes),
            "no order",
        ),
        (exercises.margin, lambda values, a, b: sum(values[d] for d in a ^ b), "counts against"),
        (exercises.product, lambda a, b: a * b, "product itself"),
        (exercises.select_pool, lambda *_: [2, 0], "greedy pool"),
        (exercises.select_pool, lambda g, p, n, k: best_pool(g, 0 * p, n, k), "is missing"),
        (exercises.select_pool, lambda g, p, n, k: best_pool(g, 2 * p, n, k), "each pair twice"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug(
        "16",
        experiment="benchmark",
        figure="accuracy",
        earlier=["rivals"],
        old="first.T @ second",
        new="-first.T @ second",
    )
