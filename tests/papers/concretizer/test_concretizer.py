import math
from itertools import product
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from tests.devices.counting import counting
from trustbook.errors import UsageError
from trustbook.papers.concretizer import (
    arms,
    claims,
    decoders,
    exercises,
    experiments,
    inputs,
    own_data,
    sparse,
)
from trustbook.papers.concretizer.arms import named_arm
from trustbook.papers.concretizer.attacks import Audit
from trustbook.papers.concretizer.backbone import Map, Residual
from trustbook.papers.concretizer.config import Config
from trustbook.papers.concretizer.defences import NOISES, disturbed, noisy
from trustbook.papers.concretizer.method import channel_loss, mask, occupancy_loss
from trustbook.papers.concretizer.metrics import compare, f1_of_subsets
from trustbook.papers.concretizer.pairs import PairsByOffset
from trustbook.papers.concretizer.scenes import Scan, Scene, centres
from trustbook.papers.concretizer.sparse import Sites, convolve, eroded
from trustbook.papers.concretizer.street import SENSOR, simulated_street

CPU, SHAPE = torch.device("cpu"), (6, 4, 8)
CELLS = st.lists(st.tuples(*(st.integers(0, n - 1) for n in SHAPE)), min_size=1, max_size=30)


@pytest.fixture(scope="module")
def audit():
    config = Config.resolve(profile="smoke", block_steps=80, train_crops=12)
    return Audit(inputs.prepare(config, CPU), 0)


def attack(audit, name, depth):
    return audit.attack(named_arm(audit.config, name).using(), depth).restore


def dense(sites, values):
    grid = torch.zeros(values.shape[1], *sites.shape, dtype=values.dtype)
    grid[:, *sites.cells.T] = values.T
    return grid


@given(CELLS)
def test_sparse_layers_are_dense_ones_at_the_edges_too(cells):
    sites, rng = Sites.of(torch.tensor(cells), SHAPE)[0], np.random.default_rng(0)
    x, w = (torch.tensor(rng.normal(size=size)) for size in [(len(sites), 2), (2, 27, 3)])
    grid, kernel = dense(sites, x), w.permute(2, 0, 1).reshape(3, 2, 3, 3, 3)
    same = F.conv3d(grid, kernel, padding=1)[:, *sites.cells.T].T
    assert torch.allclose(convolve(x, w, sites.same), same)
    spread = F.conv_transpose3d(grid, kernel.transpose(0, 1), None, 2, 1, 1)
    for (outputs, pairs), expected in [
        (sites.coarser, F.conv3d(grid, kernel, None, 2, 1)),
        (sites.finer, spread),
    ]:
        assert torch.allclose(dense(outputs, convolve(x, w, pairs)), expected)


@given(CELLS)
def test_pairs_by_offset_give_the_dense_layers_values_and_gradients(cells):
    sites, rng = Sites.of(torch.tensor(cells), SHAPE)[0], np.random.default_rng(0)
    sizes = [(len(sites), 2), (2, 27, 3)]
    x, w = (torch.tensor(rng.normal(size=size), requires_grad=True) for size in sizes)
    with mock.patch.object(sparse, "MANY_SITES", 1):
        assert isinstance(sites.same, PairsByOffset)
    whole = F.conv3d(dense(sites, x), w.permute(2, 0, 1).reshape(3, 2, 3, 3, 3), padding=1)
    both = convolve(x, w, sites.same), whole[:, *sites.cells.T].T
    torch.testing.assert_close(*([y, *torch.autograd.grad(y.sin().sum(), (x, w))] for y in both))
    with torch.no_grad():
        torch.testing.assert_close(convolve(x, w, sites.same), both[1])


def test_a_gpu_keeps_the_pairs_that_take_few_launches():
    with mock.patch.object(sparse, "MANY_SITES", 1), counting() as gpu:
        pairs = Sites(torch.arange(9, device=gpu.device), SHAPE).same
    assert not isinstance(pairs, PairsByOffset) and not gpu.faults


def test_training_reads_a_gpu_only_when_it_first_meets_a_crop():
    def reads(steps):
        sizes = dict.fromkeys(("backbone_steps", "steps", "block_steps"), steps)
        config = Config.resolve(profile="smoke", train_crops=1, test_crops=1, **sizes)
        with counting() as gpu:
            own = Audit(inputs.prepare(config, gpu.device), 0)
            for name in (arms.OURS, arms.REGRESSION, arms.SITES_ONLY):
                attack(own, name, 1 if name == arms.OURS else 2)
        return gpu.take()["reads"]

    assert reads(1) == reads(3) > 0


def test_a_finished_depth_leaves_no_unmasked_pairs_on_the_crops(audit):
    attack(audit, arms.VOC, 3)(audit.test[0][3])
    crops = audit._train[0], audit._tuning[0], audit.test[0]
    assert all("finer" in vars(own[3].sites.finer[0]) for own in crops)
    audit.forget_candidates(3)
    assert not any("finer" in vars(own[3].sites) for own in crops)


@given(CELLS)
def test_a_residual_pair_is_the_dense_one_on_the_active_sites(cells):
    sites, pair = Sites.of(torch.tensor(cells), SHAPE)[0], Residual(2).double().eval()
    x = torch.tensor(np.random.default_rng(0).normal(size=(len(sites), 2)))

    def convolved(layer, values):
        kernel = layer.weight.permute(2, 0, 1).reshape(2, 2, 3, 3, 3)
        return layer.norm(F.conv3d(dense(sites, values), kernel, padding=1)[:, *sites.cells.T].T)

    expected = (x + convolved(pair.second, convolved(pair.first, x).relu())).relu()
    torch.testing.assert_close(pair(x, sites.same), expected)


@given(CELLS)
def test_erosion_keeps_exactly_the_cells_that_would_have_activated_nothing_new(cells):
    coarse = Sites.of(torch.tensor(cells), SHAPE)[0].coarser[0]
    inactive = 1 - dense(coarse, torch.ones(len(coarse), 1))
    heard = F.conv_transpose3d(inactive, torch.ones(1, 1, 3, 3, 3), None, 2, 1, 1)
    assert torch.equal(eroded(coarse).cells, (heard[0] == 0).nonzero())


def test_the_losses_by_hand_are_sums_and_alpha_weighs_the_occupied():
    loss = occupancy_loss(torch.tensor([3.0, 3.0]).log(), torch.tensor([True, False]), 0.8)
    by_hand = -0.8 * math.log(0.75) / 16 - 0.2 * math.log(0.25) * 9 / 16
    assert loss.item() == pytest.approx(by_hand)
    assert channel_loss(torch.tensor([[1.0, 2], [3, 0]]), torch.ones(2, 2)) == 6


def test_the_last_block_only_classifies_and_the_others_add_the_channels(audit):
    maps, arm = audit.test[0], named_arm(audit.config, arms.OURS).using()
    for stage, block in enumerate(decoders.new_blocks(maps, audit.config, False, 0)):
        with mock.patch.object(decoders, "train") as train:
            decoders.train_alone(block, stage, [maps], arm.model_copy(update={"beta": 3}), 0)
        candidates, values = block(maps[stage + 1])
        active = torch.isin(candidates.keys, maps[stage].sites.keys)
        expected = occupancy_loss(values[:, 0], active, arm.alpha)
        expected += 3 * (stage > 0) * (values[active, 1:] - maps[stage].features).square().sum()
        torch.testing.assert_close(train.call_args.args[1](maps), expected)


def test_one_search_gives_every_subsets_f1():
    points, true = torch.rand(2, 60, 3, generator=torch.Generator().manual_seed(0))
    subsets = torch.stack([points[:, 0] > own for own in (0, 0.3, 0.8, 1)])
    expected = [compare(points[own], true, 0.15)["f1"] for own in subsets[:3]]
    assert f1_of_subsets(points, subsets, true, 0.15).tolist() == pytest.approx([*expected, 0])


def test_the_metrics_by_hand():
    true, restored = torch.tensor([[0.0, 0, 0], [3, 0, 0]]), torch.tensor([[0.0, 0.1, 0]])
    far = math.hypot(3, 0.1)
    expected = {
        "chamfer": (0.1 + (0.1 + far) / 2) / 2,
        "hausdorff": far,
        "f1": 200 / 3,
        "inwards": 1.4,
    }
    assert compare(restored, true, 0.2) == pytest.approx(expected)
    assert np.isnan(compare(restored * np.nan, true, 0.2)["f1"])


def test_a_voxel_holds_the_mean_of_its_points_and_the_rest_are_dropped():
    config = Config.resolve(profile="book", voxel=0.2, height=16)
    points = torch.tensor([[0.01, 0.05, -0.1, 1], [0.19, 0.05, -0.1, 1], [0, 0, 1.7, 0]])
    scene = Scene.of(points, config)
    assert np.allclose(scene.means, [[0.1, 0.05, -0.1]]) and scene.raised.all()
    assert np.allclose(centres(scene.sites, config), [[0.1, 0.1, -0.1]])


def test_a_post_is_raised_and_a_gentle_slope_is_not():
    x, y = np.mgrid[-10:10:0.2, -10:10:0.2].reshape(2, -1)
    post = np.c_[np.full((5, 2), 3), np.linspace(1, 2, 5)]
    raised = Scan(np.r_[np.c_[x, y, 0.08 * x], post]).points[:, 3]
    assert raised[-5:].all() and not raised[:-5].any()


def test_an_attack_is_given_no_finer_sites_and_beats_erosion(audit):
    def f1(name):
        restore = attack(audit, name, 1)
        return audit.score([restore(own[1]) for own in audit.test])["f1"]

    assert f1(arms.OURS) > f1(arms.EROSION) + 3


def test_the_attack_without_features_never_reads_them(audit):
    released = audit.test[0][2]
    scrambled = Map(released.sites, 5 * released.features.flip(0))
    blind, sighted = (attack(audit, name, 2) for name in (arms.SITES_ONLY, arms.VOC))
    assert torch.equal(blind(released), blind(scrambled))
    assert not torch.equal(sighted(released), sighted(scrambled))


def test_masks_delete_sites_but_never_all_of_them(audit):
    arm = named_arm(audit.config, arms.OURS).using()
    decoder = decoders.Decoder([audit._block(arm, stage) for stage in (0, 1)], mask)
    counts = [len(decoder(audit.test[0][2], 2, own).sites) for own in (0, 0.4, 1)]
    assert counts[0] > counts[1] > 27 >= counts[2] > 0


def test_an_arm_alone_gives_the_rows_that_it_gives_among_the_others():
    config = Config.resolve(profile="smoke", steps=4, block_steps=4, backbone_steps=4)
    prepared = inputs.prepare(config, CPU)
    together = experiments.restoration(prepared, 0).rows
    for name in (arms.SMALL_BETA, arms.CROSS_ENTROPY, arms.FILTERED):
        alone = experiments.restoration(prepared, 0, [named_arm(config, name)]).rows
        assert alone == [row for row in together if row["arm"] == name]


@pytest.mark.parametrize(
    ("name", "touched"),
    list(zip(NOISES, [(True, False), (False, True), (True, True)], strict=True)),
)
def test_each_noise_reaches_only_its_own_sites(audit, name, touched):
    clean = audit.test[0][2]
    changed = noisy(clean, name, 1, np.random.default_rng(0))
    moved = (dense(*changed) != dense(*clean)).any(dim=0)
    active = dense(clean.sites, torch.ones(len(clean.sites), 1))[0] > 0
    assert (set(moved[active].tolist()), set(moved[~active].tolist())) == tuple(
        {x} for x in touched
    )


def test_points_are_dropped_turned_and_scaled_by_the_stated_amounts():
    points, rng = torch.tensor([[2.0, 0, 1, 1]]).repeat(200, 1), np.random.default_rng(0)
    assert len(disturbed(points, "dropping points", 85, rng)) == 30
    turned, scaled = (
        torch.stack([disturbed(points, name, 5, rng)[0] for _ in range(100)])
        for name in ("rotating", "scaling")
    )
    assert 4.5 < turned[:, 1].atan2(turned[:, 0]).rad2deg().abs().max() <= 5
    assert torch.allclose(turned[:, 2:], points[0, 2:])
    assert 0.045 < (scaled[:, 2] - 1).abs().max() <= 0.05 and (scaled[:, 3] == 1).all()


def test_the_simulated_sensor_sees_the_cars_near_side_and_nothing_through_it():
    x, y, z = simulated_street().T
    door = (np.abs(x - 0.9) < 1.5) & (np.abs(z - 0.6) < 0.15)
    assert SENSOR[1] < 0 and (door & (np.abs(y - 0.05) < 0.1)).sum() > 100
    assert not (door & (y > 0.2) & (y < 2.5)).any()


def test_only_a_readers_own_scan_is_ever_pictured(tmp_path):
    config = Config.resolve(profile="smoke")
    ours = inputs.prepare(config, CPU)
    assert np.array_equal(ours.pictured(0)[0].points, Scan(simulated_street()).points)
    ours.places[0][0].points.tofile(tmp_path / "a.bin")
    ours.places[1][0].points.tofile(tmp_path / "b.bin")
    theirs = own_data.prepare(config, CPU, own_data.read(tmp_path))
    assert theirs.pictured(1)[0] is theirs.split(1)[1][0]


def test_only_affordable_strengths_count_as_protection():
    rows = pd.DataFrame(
        {
            "seed": 0,
            "arm": ["none", "a", "a", "b"],
            "utility": [90, 86, 80, 9],
            "f1": [60, 52, 5, 1],
        }
    )
    assert [claims.affordable_protection(rows, name)[0] for name in "ab"] == [8, 0]


def test_a_grid_that_cannot_be_halved_is_refused():
    with pytest.raises(UsageError, match="multiples of 8"):
        Config.resolve(side=50)


def test_full_runs_every_depth():
    sizes = {
        "side": 32,
        "voxel": 0.2,
        "height": 16,
        "steps": 2,
        "block_steps": 2,
        "backbone_steps": 2,
    }
    sizes |= {"train_crops": 2, "tuning_crops": 1, "test_crops": 1}
    prepared = inputs.prepare(Config.resolve(profile="full", data="packaged", **sizes), CPU)
    rows = pd.DataFrame(experiments.restoration(prepared, 0).rows)
    assert set(rows["depth"]) == {1, 2, 3, 4} and rows["f1"].between(0, 100).all()


def round_trip(parents=lambda x: {x // 2, (x + 1) // 2}, reach=(-1, 0, 1), needs=all):
    def answer(voxels):
        coarse = {own for cell in voxels for own in product(*map(parents, cell))}
        fine = {own for c in coarse for own in product(*([2 * x + d for d in reach] for x in c))}
        kept = {c for c in fine if needs(own in coarse for own in product(*map(parents, c)))}
        return coarse, fine, kept

    return answer


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.candidates, lambda *cell: 27 * 2 ** sum(x % 2 for x in cell), "share"),
        (
            exercises.weight_of_easy,
            lambda n, w, gamma: n * w**gamma * math.log(1 - w) / math.log(0.5),
            "scaled too",
        ),
        (exercises.moved_guess, lambda place, q, origin: q * (place - origin), "old coordinates"),
        (exercises.round_trip, round_trip(parents=lambda x: {x // 2}), "odd coordinate"),
        (exercises.round_trip, round_trip(reach=(0, 1)), "27 candidates"),
        (exercises.round_trip, round_trip(needs=any), "not just one"),
        (exercises.round_trip, lambda voxels: voxels, "three sets"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug(
        "17",
        experiment="restoration",
        figure="scores",
        old="logits, -logits",
        new="-logits, logits",
    )
