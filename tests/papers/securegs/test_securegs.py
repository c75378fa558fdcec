import math
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from tests.devices.counting import counting
from trustbook.data.cache import DataError
from trustbook.papers.securegs import density, exercises, experiments, inputs, method
from trustbook.papers.securegs.anchors import Decoder, blended, first_anchors
from trustbook.papers.securegs.arms import CLEAN, OURS, main_arms
from trustbook.papers.securegs.blending import BUNDLE
from trustbook.papers.securegs.cameras import LOOK_AT, Camera
from trustbook.papers.securegs.config import Config
from trustbook.papers.securegs.fidelity import ssim
from trustbook.papers.securegs.hider import train_hider
from trustbook.papers.securegs.leakage import BANDWIDTH, ON_SURFACE, PROBES, Inspector
from trustbook.papers.securegs.optimiser import GrowingAdam, Pull
from trustbook.papers.securegs.public_file import ANCHORS, WEIGHTS, load_public, save_public
from trustbook.papers.securegs.rasteriser import BLUR, Gaussians, all_pairs, project, render, tiled
from trustbook.papers.securegs.scenes import IN_THE_OPEN, SUNK
from trustbook.papers.securegs.training import Plan, train

AHEAD = Camera(torch.eye(4), 10, 9, 7)
SMOKE = Config.resolve(profile="smoke")


def gaussians(*columns):
    return Gaussians(*(torch.tensor(np.array(own), dtype=torch.float64) for own in columns))


@pytest.fixture(scope="module")
def scene_setup():
    return inputs.prepare(SMOKE, torch.device("cpu")).setup(0)


def test_the_chapters_red_gaussian_in_front_of_a_blue_one():
    pair = gaussians(
        [[0, 0, 3], [0, 0, 2]], np.ones((2, 3)), np.ones((2, 4)), [0.8, 0.5], np.eye(3)[[2, 0]]
    )
    assert render(pair, AHEAD)[3, 4].tolist() == pytest.approx([0.5, 0, 0.4])


def test_a_projected_covariance_is_that_of_projected_samples():
    rng, camera = np.random.default_rng(0), Camera.on_ring(0.7, 640)
    centre, scales, quaternion = [0.5, -0.3, 0.1], [0.03, 0.01, 0.002], rng.normal(size=4)
    turn = Rotation.from_quat(quaternion, scalar_first=True)
    points = centre + turn.apply(rng.normal(size=(100_000, 3)) * scales)
    local = np.c_[points, np.ones(len(points))] @ camera.view.numpy().T
    sampled = np.cov((camera.focal * local[:, :2] / local[:, 2:3]).T)
    splats = project(gaussians([centre], [scales], [quaternion], [1], [[1]]), camera)
    np.testing.assert_allclose(
        splats.covariances[0].numpy() - BLUR * np.eye(2), sampled, atol=0.02 * sampled.max()
    )


def test_a_ring_camera_faces_the_scene_with_up_at_the_top():
    points = [LOOK_AT, np.add(LOOK_AT, [0, 0, 0.5])]
    pair = gaussians(points, np.ones((2, 3)), np.ones((2, 4)), [1, 1], np.ones((2, 1)))
    splats = project(pair, Camera.on_ring(2, 64))
    middle, above = splats.centres[splats.sources.argsort()].tolist()
    assert middle == pytest.approx([32, 32]) and above[1] < 20


@given(st.integers(0, 99), st.integers(0, 25), st.integers(1, 10))
def test_tiles_change_nothing_even_for_gaussians_behind_or_beside_the_camera(seed, count, tile):
    rng = np.random.default_rng(seed)
    shapes = [
        rng.normal(size=(count, 3)),
        rng.uniform(0, 0.6, (count, 3)),
        rng.normal(size=(count, 4)),
    ]
    splats = project(gaussians(*shapes, rng.uniform(-0.2, 1, count), rng.random((count, 2))), AHEAD)
    torch.testing.assert_close(tiled(splats, tile), all_pairs(splats))


@pytest.mark.parametrize("count", [0, 1, BUNDLE, BUNDLE + 1, 5 * BUNDLE])
@pytest.mark.parametrize("faintest", [0, 0.995])
def test_gradients_cross_bundles_and_stop_at_the_most_opaque(count, faintest):
    rng = np.random.default_rng(count)
    shapes = (rng.uniform(1, 3, (count, 3)), rng.normal(size=(count, 4)))
    centres = rng.normal([0, 0, 3], 0.2, (count, 3))
    scene = gaussians(centres, *shapes, rng.uniform(faintest, 1, count), rng.random((count, 2)))
    leaves = [own.requires_grad_() for own in vars(scene).values()]
    ours, plain = (
        torch.autograd.grad(draw(project(scene, AHEAD)).square().sum(), leaves)
        for draw in (tiled, all_pairs)
    )
    torch.testing.assert_close(ours, plain)


@pytest.mark.parametrize("count", [0, 3 * BUNDLE])
def test_a_gpus_path_gives_the_cpus_image_and_gradients_for_three_reads(count):
    def drawn(device):
        rng = np.random.default_rng(0)
        shapes = (rng.uniform(0.1, 1, (count, 3)), rng.normal(size=(count, 4)))
        centres = rng.normal([0, 0, 3], 0.5, (count, 3))
        scene = gaussians(centres, *shapes, rng.random(count), rng.random((count, 2)))
        leaves = [own.to(device).requires_grad_() for own in vars(scene).values()]
        image = render(Gaussians(*leaves), AHEAD)
        return [image, *torch.autograd.grad(image.square().sum(), leaves)]

    with counting() as gpu:
        found = drawn(gpu.device)
    torch.testing.assert_close(found, drawn("cpu"))
    assert gpu.take()["reads"] == 3 and not gpu.faults


def test_a_first_render_in_inference_mode_does_not_stop_training():
    scene = gaussians([[0, 0, 3]], [[1, 1, 1]], [[1, 0, 0, 0]], [0.5], [[1]])
    with torch.inference_mode():
        tiled(project(scene, AHEAD), tile=13)
    scene.opacities.requires_grad_()
    tiled(project(scene, AHEAD), tile=13).sum().backward()
    assert scene.opacities.grad > 0


def test_a_wall_of_opaque_gaussians_stays_finite_in_float32():
    ones = torch.ones(100, 4)
    colours = ones[:, :3].clone().requires_grad_()
    opacities = ones[:, 0].clone().requires_grad_()
    wall = Gaussians(
        ones[:, :3] * torch.tensor([0, 0, 3]), 9 * ones[:, :3], ones, opacities, colours
    )
    (image := render(wall, AHEAD)).sum().backward()
    torch.testing.assert_close(image, torch.ones_like(image))
    assert colours.grad.isfinite().all() and opacities.grad.isfinite().all()


def test_ssim_is_the_textbooks():
    x, noise = np.random.default_rng(0).random((2, 20, 24, 3))
    y = 0.6 * x + 0.2 * noise

    def mean(own):
        return gaussian_filter(own, 1.5, radius=5, axes=(0, 1))[5:-5, 5:-5]

    a, b = mean(x), mean(y)
    spread = (2 * (mean(x * y) - a * b) + 9e-4) / (mean(x * x) - a * a + mean(y * y) - b * b + 9e-4)
    expected = ((2 * a * b + 1e-4) / (a * a + b * b + 1e-4) * spread).mean()
    assert ssim(torch.tensor(x), torch.tensor(y)).item() == pytest.approx(expected, rel=1e-5)


def test_the_region_ignores_a_stray_anchor_and_only_its_inside_gets_the_lower_threshold():
    points = torch.tensor([[5.0, 5, 5], [0, 0, 0], [0.25, 0, 0.25], [0.5, 0.25, 0.25]])
    region = method.secret_region(points, 0.4)
    assert region.tolist() == [[0, 0, 0], [0.5, 0.25, 0.25]]
    assert method.thresholds(points, region, 8.0, 4.0).tolist() == [8, 2, 2, 2]


def test_anchors_grow_only_in_empty_voxels_and_finer_ones_need_more_urge():
    anchors = first_anchors(torch.tensor([[0.0, 0, 0], [4, 0, 0]]), 0.4, 2, seed=0)
    centres = torch.tensor([[0.15, 0, 0], [0.8, 0, 0], [4.15, 0, 0], [2, 0, 0]])
    points = density.GrowthPoints(centres, torch.tensor([1.5, 1.1, 3, 0.9]))
    grown = density.grow(anchors, points, SMOKE)
    assert grown["positions"][:, 0].tolist() == pytest.approx([0.8, 4.2])
    assert torch.equal(grown["features"], anchors["features"])


def test_a_kept_row_trains_as_if_its_neighbours_had_not_changed():
    def end(change):
        optimiser = GrowingAdam({"x": torch.tensor([1.0, 2])}, {"x": 0.1}, {}, 6)
        for step in range(6):
            optimiser.step(optimiser.tables["x"].pow(4).sum())
            if change and step == 2:
                optimiser.replace_rows(torch.tensor([False, True]), {"x": torch.ones(2)})
        return optimiser.tables["x"].tolist()

    assert end(True)[0] == pytest.approx(end(False)[1]) and end(True)[2] < 1


def test_leakage_is_high_for_anchors_on_the_secret_and_chance_for_scattered_ones():
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(3000, 3))
    sphere = 0.4 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    inspector = Inspector(sphere, rng)
    assert inspector.leakage(sphere[:500]) > 90
    assert abs(inspector.leakage(rng.uniform(-0.7, 0.7, (3000, 3))) - 50) < 8


def test_an_anchors_reach_moves_the_covers_gaussians_and_not_the_secrets():
    anchors = first_anchors(torch.tensor([[0.0, 0, 0], [0.4, 0, 0]]), 0.4, 2, seed=0)
    anchors["offsets"] += 1
    wider = anchors | {"log_scales": anchors["log_scales"] + math.log(2)}
    camera, public, private = (
        Camera.on_ring(0, 16),
        Decoder(2, 0),
        Decoder(2, 0, method.hidden_centres),
    )
    moved = public(wider, camera).centres - public(anchors, camera).centres
    torch.testing.assert_close(moved, torch.full((4, 3), 0.4))
    assert torch.equal(private(wider, camera).centres, private(anchors, camera).centres)


def test_a_feature_is_blended_with_every_second_and_every_fourth_of_its_numbers():
    mixed = blended(torch.arange(8.0)[None], torch.tensor([[100.0, 10, 1]]))
    assert mixed.tolist() == [[0, 124, 240, 364, 400, 524, 640, 764]]


@pytest.mark.parametrize(("every", "expected"), [(1, 6.5), (4, 2), (13, 0)])
def test_a_skipped_step_adds_nothing_to_the_pull_and_still_counts(every, expected):
    pull = Pull(1, torch.device("cpu"), every)
    splats = project(
        Gaussians(torch.tensor([[0.0, 0, 3]]), *map(torch.ones, [(1, 3), (1, 4), 1, (1, 3)])), AHEAD
    )
    for step in range(1, 13):
        splats.centres.grad = torch.tensor([[0.6, 0.8]]) * step / (AHEAD.width / 2)
        pull.add(splats, step)
    assert pull.mean.item() == pytest.approx(expected)


def test_slowing_grows_fewer_anchors_and_a_lower_threshold_grows_more(scene_setup):
    def anchors(**settings):
        config = SMOKE.model_copy(update={"steps": 40, "voxel": 0.25, "tau": 0.01} | settings)
        plan = Plan(scene_setup.secrets[SUNK].train, config.secret_weight)
        return len(train(scene_setup.cover, plan, config, 0, method.Steps()).positions)

    slowed = anchors(secret_every=6, r_down=1)
    assert anchors(secret_every=1, r_down=1) > slowed < anchors(secret_every=6, r_down=4)


def test_the_scene_level_secret_is_the_cover_wherever_the_object_is_not(scene_setup):
    subjects = (scene_setup.both, scene_setup.cover, scene_setup.secrets[IN_THE_OPEN])
    both, cover, alone = (own.train.images[0] for own in subjects)
    empty = alone.sum(dim=2) == 0
    torch.testing.assert_close(both[empty], cover[empty])
    assert cover[empty].sum() > 1 and (both - cover)[~empty].abs().sum() > 1


def test_gs_hider_splits_more_gaussians_at_a_lower_threshold(scene_setup):
    configs = (SMOKE.model_copy(update={"hider_tau": tau}) for tau in (1e9, 1e-9))
    never, always = (
        train_hider(scene_setup.cover, scene_setup.both.train, own, 0) for own in configs
    )
    assert len(always.positions) == 2**SMOKE.growths * len(never.positions)


def test_an_arm_gives_the_same_rows_alone_as_among_the_others():
    prepared = inputs.prepare(SMOKE, torch.device("cpu"))
    together = experiments.hiding(prepared, 0).rows
    for arm in (own for own in main_arms(SMOKE) if own.name in (CLEAN, OURS)):
        alone = experiments.hiding(prepared, 0, [arm]).rows
        assert len(alone) == 2 and alone == [row for row in together if row["arm"] == arm.name]


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (ANCHORS, lambda content: content[:-5], "should hold"),
        (ANCHORS, lambda content: content.replace(b"scale_4", b"other_4"), "no property scale_4"),
        (WEIGHTS, lambda content: content[:99], "Cannot read"),
    ],
)
def test_a_damaged_public_file_is_refused(scene_setup, tmp_path, name, damage, cause):
    save_public(train(scene_setup.cover, Plan(), SMOKE, 0, method.Steps()), tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(DataError, match=cause):
        load_public(tmp_path)


def leakage(anchors, probes, surface, near, bandwidth, tie=0.5, pool=np.sum):
    on = cdist(probes, surface).min(axis=1) < near
    dense = pool(np.exp(-cdist(probes, anchors, "sqeuclidean") / (2 * bandwidth**2)), axis=1)
    lead = dense[on, None] - dense[~on]
    return 100 * np.mean((lead > 0) + tie * (lead == 0))


def test_the_inspectors_score_is_a_count_of_pairs():
    surface, anchors = np.random.default_rng(0).uniform(0, 0.5, (2, 200, 3))
    inspector = Inspector(surface, np.random.default_rng(1))
    probes = inspector.scatter(PROBES, np.random.default_rng(1))
    expected = leakage(anchors, probes, surface, ON_SURFACE, BANDWIDTH)
    assert inspector.leakage(anchors) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.pixel, lambda a, g: (a * g * np.cumprod(1 - a)).sum(), "shade itself"),
        (exercises.reach_in_pixels, lambda v, o: np.sqrt(v * np.log(255 * o)), "one half"),
        (exercises.false_alarm, lambda n, k: math.comb(n, k) / 2**n, "better matches"),
        (exercises.leakage, partial(leakage, tie=0), "not as none"),
        (exercises.leakage, partial(leakage, pool=np.max), "all the anchors"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug(
        "19",
        experiment="against_hider",
        figure="gallery",
        old="return positions[:, None] +",
        new="return 9 + positions[:, None] +",
    )
