"""One function for each section of the notebook."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.measuring.arms import compares
from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.papers.concretizer import method
from trustbook.papers.concretizer.arms import (
    OURS,
    REGRESSION,
    SMALL_BETA,
    Arm,
    main_arms,
    named_arm,
    residual_arms,
)
from trustbook.papers.concretizer.attacks import Audit
from trustbook.papers.concretizer.defences import defended
from trustbook.papers.concretizer.inputs import Inputs
from trustbook.papers.concretizer.method import ChannelLoss, Mask, OccupancyLoss
from trustbook.papers.concretizer.metrics import compare
from trustbook.papers.concretizer.scenes import Scene, centres, draw_scenes
from trustbook.papers.concretizer.sparse import Sites, convolve, eroded

TILES, MOST_SHOWN, CHECKED_CROPS, FRESH = 2, 10_000, 8, 500


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """Part of a scan that nothing was trained on, restored tile by tile."""
    config, audit, (scan, place) = inputs.config, Audit(inputs, seed), inputs.pictured(seed)
    width, tiles = config.side * config.voxel, []
    for tile in np.ndindex(TILES, TILES):
        middle = (np.array(tile) - (TILES - 1) / 2) * width
        scene = Scene.of(scan.crop(place + middle, 0, config), config).to(inputs.device)
        if len(scene.sites):
            tiles.append((torch.tensor([*middle, 0]).float(), audit.maps(scene)))

    def joined(clouds: Sequence[Tensor]) -> Tensor:
        return torch.cat([own.cpu() + at for own, (at, _) in zip(clouds, tiles, strict=True)])

    true = joined([maps[0].features for _, maps in tiles])
    fine = [2**config.cut * maps[config.cut].sites.cells for _, maps in tiles]
    released = joined([centres(Sites.of(own, config.shape)[0], config) for own in fine])
    rows, shown = list[Row](), {"true": true, "released": released}
    attacked = [(OURS, depth) for depth in range(1, config.depth + 1)]
    for name, depth in [*attacked, (SMALL_BETA, config.cut), (REGRESSION, config.cut)]:
        restore = audit.attack(named_arm(config, name).using(), depth).restore
        cloud = shown[f"{name} {depth}"] = joined([restore(maps[depth]) for _, maps in tiles])
        rows.append({"arm": name, "depth": depth, **compare(cloud, true, config.tolerance)})
    # Half precision places a point to within a few millimetres, and keeps the record small.
    sample = np.random.default_rng(seed).permutation
    return Outcome(rows, {k: sample(own.half().numpy())[:MOST_SHOWN] for k, own in shown.items()})


def against_dense(inputs: Inputs, seed: int) -> Outcome:
    """Outputs and both gradients on a real crop, against torch's own convolutions."""
    rng, rows = np.random.default_rng(seed), list[Row]()
    sites = _scenes(inputs, seed, 1)[0].sites
    x, w = (
        torch.tensor(rng.normal(size=s), requires_grad=True) for s in [(len(sites), 2), (2, 27, 2)]
    )
    grid = x.new_zeros(int(np.prod(sites.shape)), 2).index_put((sites.keys,), x)
    grid, kernel = grid.T.reshape(1, 2, *sites.shape), w.permute(2, 0, 1).reshape(2, 2, 3, 3, 3)
    once, same = convolve(x, w, sites.same), F.conv3d(grid, kernel, padding=1)
    (coarse, down), (fine, up) = sites.coarser, sites.finer
    spread = F.conv_transpose3d(grid, kernel.transpose(0, 1), None, 2, 1, 1)
    cases = {
        "submanifold": (sites, once, same),
        "strided": (coarse, convolve(x, w, down), F.conv3d(grid, kernel, None, 2, 1)),
        "transposed": (fine, convolve(x, w, up), spread),
        "two layers": (sites, convolve(once, w, sites.same), F.conv3d(same, kernel, padding=1)),
    }
    for arm, (outputs, ours, dense) in cases.items():
        wrong = ours - dense.reshape(2, -1).T[outputs.keys]
        weighted = (wrong * torch.tensor(rng.normal(size=wrong.shape))).sum()
        errors = [wrong, *torch.autograd.grad(weighted, (x, w), retain_graph=True)]
        rows += [{"arm": arm, "error": own.abs().max().item()} for own in errors]
    pooled = F.max_pool3d(grid.abs().sum(dim=1), 3, 2, 1).flatten().nonzero()[:, 0]
    rows.append({"arm": "strided", "error": len(np.setxor1d(pooled, coarse.keys))})
    return Outcome(rows)


def shrinkage(inputs: Inputs, seed: int) -> Outcome:
    """The best constant guess at each cell over several crops, by least squares."""
    config, scenes = inputs.config, _scenes(inputs, seed, CHECKED_CROPS)
    every, _ = Sites.of(torch.cat([own.sites.cells for own in scenes]), config.shape)
    targets = np.zeros((len(scenes), len(every), 3))
    for target, scene in zip(targets, scenes, strict=True):
        target[every.rows_of(scene.sites.keys)] = scene.means
    best = np.linalg.lstsq(np.ones((len(scenes), 1)), targets.reshape(len(scenes), -1))[0]
    counts = targets.any(axis=2).sum(axis=0)[:, None]
    usual = targets.sum(axis=0) / counts
    astray = torch.cat([(own.means - centres(own.sites, config)).norm(dim=1) for own in scenes])
    errors = {
        "shrunk": best.reshape(-1, 3) - counts / len(scenes) * usual,
        "not shrunk": best.reshape(-1, 3) - usual,
        "centres": (astray.numpy() - 3**0.5 / 2 * config.voxel).clip(min=0),
    }
    return Outcome([{"arm": arm, "error": np.abs(own).max()} for arm, own in errors.items()])


def erosion(inputs: Inputs, seed: int) -> Outcome:
    """True voxels that are lost on the way down the backbone's grids and back up."""
    rules = {"erosion": eroded, "even cells only": _even_cells}
    rows = []
    for scene in _scenes(inputs, seed, CHECKED_CROPS):
        for arm, rule in rules.items():
            sites = scene.sites
            for _ in range(inputs.config.depth):
                sites = sites.coarser[0]
            for _ in range(inputs.config.depth):
                sites = rule(sites)
            rows.append({"arm": arm, "error": int((sites.rows_of(scene.sites.keys) < 0).sum())})
    return Outcome(rows)


def dispersion(inputs: Inputs, seed: int) -> Outcome:
    """How full each stage's grid is, and how many candidates an unmasked decoder makes from it."""
    rows, config = list[Row](), inputs.config
    for scene in _scenes(inputs, seed, CHECKED_CROPS):
        sites = scene.sites
        for depth in range(config.depth + 1):
            candidates = sites = sites.coarser[0] if depth else sites
            for _ in range(depth):
                candidates = candidates.finer[0]
            counts = {"voxels": len(scene.sites), "candidates": len(candidates)}
            rows.append(
                {"depth": depth, "active": 100 * len(sites) / np.prod(sites.shape), **counts}
            )
    return Outcome(rows)


@seeds_shifted_by(FRESH)
@compares(main_arms)
def restoration(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    occupancy_loss: OccupancyLoss = method.occupancy_loss,
    channel_loss: ChannelLoss = method.channel_loss,
    mask: Mask = method.mask,
) -> Outcome:
    """Every attack on the plain backbone, from each of its stages."""
    compared = [
        arm.using(occupancy_loss, channel_loss, mask) for arm in arms or main_arms(inputs.config)
    ]
    return Outcome(_attacked(Audit(inputs, seed), compared))


@seeds_shifted_by(FRESH)
@compares(residual_arms)
def residual_backbone(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    occupancy_loss: OccupancyLoss = method.occupancy_loss,
    channel_loss: ChannelLoss = method.channel_loss,
    mask: Mask = method.mask,
) -> Outcome:
    """The same crops and settings, on a backbone with more layers and with skip connections."""
    compared = [
        arm.using(occupancy_loss, channel_loss, mask)
        for arm in arms or residual_arms(inputs.config)
    ]
    return Outcome(_attacked(Audit(inputs, seed, residual=True), compared))


@seeds_shifted_by(FRESH)
def defences(
    inputs: Inputs,
    seed: int,
    *,
    occupancy_loss: OccupancyLoss = method.occupancy_loss,
    channel_loss: ChannelLoss = method.channel_loss,
    mask: Mask = method.mask,
) -> Outcome:
    """ConcreTizer at the cut, and the backbone's own task, under each defence."""
    config, audit = inputs.config, Audit(inputs, seed)
    arm = named_arm(config, OURS).using(occupancy_loss, channel_loss, mask)
    return Outcome(defended(audit, audit.attack(arm, config.cut).restore, seed))


def _attacked(audit: Audit, arms: Sequence[Arm]) -> list[Row]:
    rows = []
    for depth in range(1, audit.config.depth + 1):
        released = [own[depth] for own in audit.test]
        for arm in (own for own in arms if depth in own.depths):
            attack = audit.attack(arm, depth)
            row = arm.label | {"depth": depth, "cut": depth == audit.config.cut}
            row |= audit.score(list(map(attack.restore, released)))
            if attack.untuned:
                row["f1_untuned"] = audit.score(list(map(attack.untuned, released)))["f1"]
            rows.append(row)
        audit.forget_candidates(depth)
    return rows


def _scenes(inputs: Inputs, seed: int, count: int) -> list[Scene]:
    rng = np.random.default_rng(seed)
    return draw_scenes(inputs.split(seed)[1], count, inputs.config, rng, torch.device("cpu"))


def _even_cells(coarse: Sites) -> Sites:
    return Sites.of(2 * coarse.cells, tuple(2 * size for size in coarse.shape))[0]
