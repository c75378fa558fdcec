"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
import torch
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from trustbook.evidence.pairing import by_arm, per_seed, select
from trustbook.papers.concretizer.arms import (
    CROSS_ENTROPY,
    EROSION,
    FILTERED,
    OURS,
    REGRESSION,
    SITES_ONLY,
    SMALL_BETA,
    VOC,
)
from trustbook.papers.concretizer.claims import AFFORDABLE, at_cut, lead
from trustbook.papers.concretizer.config import Config
from trustbook.papers.concretizer.defences import NOISES, STRENGTHS
from trustbook.papers.concretizer.experiments import TILES
from trustbook.papers.concretizer.sparse import OFFSETS, Sites, eroded
from trustbook.plotting.clouds import Cloud, Clouds, as_cubes, by_height
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.text import number
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, plain_ticks, style, themed

STYLES = {
    OURS: style("method"),
    SMALL_BETA: style("method", 1),
    VOC: style("baseline", 2),
    **dict.fromkeys((REGRESSION, FILTERED), style("baseline", 3)),
    **dict.fromkeys((CROSS_ENTROPY, SITES_ONLY, EROSION), style("control", 4)),
}
UNITS = {
    **dict.fromkeys(NOISES, "Size of the noise"),
    "dropping points": "Points dropped (%)",
    "rotating": "Up to (degrees)",
    "scaling": "Up to (%)",
}
_BLOB_POINTS = 1500  # more would only make the notebook larger
_TOY = [(1, 2), (2, 2), (3, 2), (4, 2), (4, 3), (4, 4), (4, 5), (9, 9), (10, 4), (2, 10)]


def first_look(exhibits: dict[str, NDArray], config: Config) -> Figure:
    frames = {
        "The scan": _cloud(exhibits["true"], config),
        "Where the shared features sit": _cloud(exhibits["released"], config, 2**config.cut),
        "Restored by regression": _cloud(exhibits[f"{REGRESSION} {config.cut}"], config),
        "Restored by ConcreTizer": _cloud(exhibits[f"{SMALL_BETA} {config.cut}"], config),
    }
    return as_cubes(_view(frames, config))


def restorations(rows: pd.DataFrame, exhibits: dict[str, NDArray], config: Config) -> Clouds:
    frames = {"the scan": _cloud(exhibits["true"], config)}
    for arm, depth, f1 in zip(rows["arm"], rows["depth"], rows["f1"], strict=True):
        title = f"{arm}, stage {depth}: F1 {number(f1, '.0f', '%')}"
        points = exhibits[f"{arm} {depth}"]  # in a random order
        frames[title] = _cloud(points[:_BLOB_POINTS] if arm == REGRESSION else points, config)
    return _view(frames, config)


def _cloud(points: NDArray, config: Config, voxels: int = 1) -> Cloud:
    top = config.height * config.voxel / 2
    return Cloud(points, by_height(points, -top, top), voxels * config.voxel, spread=0.2 * top)


def _view(frames: dict[str, Cloud], config: Config) -> Clouds:
    corner = np.array(config.shape) * (TILES, TILES, 1) * config.voxel / 2
    return Clouds("Showing", frames, [-corner, corner], azimuth=20, elevation=28)


@themed
def spreading() -> Figure:
    true = Sites.of(torch.tensor([(*cell, 0) for cell in _TOY]), (14, 14, 2))[0]
    coarse = true.coarser[0]
    thickened = Sites.of((true.cells[:, None] + OFFSETS).flatten(0, 1).clamp(min=0), true.shape)[0]
    stages = {
        "(a) The voxels": (true, 1),
        "(b) Ordinary, on (a)": (thickened, 1),
        "(c) Submanifold, on (a)": (true, 1),
        "(d) Strided, on (a)": (coarse, 2),
        "(e) Transposed, on (d)": (coarse.finer[0], 1),
        "(f) Erosion of (e)": (eroded(coarse), 1),
    }
    figure, axes = panels(3, 2, height=6.3, sharex=True, sharey=True)
    for ax, (title, (sites, scale)) in zip(axes, stages.items(), strict=True):
        cells = sites.cells[sites.cells[:, 2] == 0, :2].numpy()
        squares = [Rectangle(scale * (cell - 0.5), scale, scale) for cell in cells]
        ax.add_collection(PatchCollection(squares, fc=COLOURS["method"], ec="white", alpha=0.45))
        ax.plot(*np.transpose(_TOY), "o", color=INK, ms=3.5, label="a true voxel")
        ax.plot([], "s", color=COLOURS["method"], alpha=0.45, ms=9, label="an active site")
        ax.set(title=f"{title}\n{len(cells)} sites", aspect="equal", xticks=range(0, 13, 4))
        ax.set(xlim=(-1, 13), ylim=(-1, 13), yticks=range(0, 13, 4), xlabel="x", ylabel="y")
        ax.label_outer()
        record(ax, "sites", [len(cells)])
    legend_below(figure)
    return figure


def diagram() -> Figure:
    page = Diagram(4.5, fixed="the owner's, frozen", trained="the attacker's", result="restored")
    page.note("The backbone, downwards", (1.3, 0.2))
    page.note("The attack, upwards", (5.0, 0.2))
    page.box("f0", "$f_0$: voxels", (1.3, 0.7), "data")
    page.box("stage 1", "stage 1\nstrided, submanifold", (1.3, 1.5), "fixed")
    page.box("f1", "$f_1$", (1.3, 2.35), "data")
    page.box("stage 2", "stage 2\nstrided, submanifold", (1.3, 3.2), "fixed")
    page.box("f2", "$f_2$: shared", (3.2, 4.1), "data")
    page.box("block 2", "inverse block 2", (5.0, 3.2), "trained")
    page.box("g1", "$f_1'$", (5.0, 2.35), "result")
    page.box("block 1", "inverse block 1", (5.0, 1.5), "trained")
    page.box("g0", "$f_0'$: voxels", (5.0, 0.7), "result")
    page.chain("f0", "stage 1", "f1", "stage 2", "f2", "block 2", "g1", "block 1", "g0")
    page.arrow("f1", "g1", "target for sites\nand channels", backward=True)
    page.arrow("f0", "g0", "target for sites", backward=True)
    return page.figure()


def block_diagram() -> Figure:
    page = Diagram(3.5, result="restored")
    page.box("in", "$f_{i+1}$", (0.5, 0.5), "data")
    page.box("look", "submanifold\nlayer", (1.85, 0.5), "trained")
    page.box("spread", "transposed\nlayer", (3.5, 0.5), "trained")
    page.box("head", "linear layer, on\neach candidate", (5.35, 0.5), "trained")
    page.box("logits", "a logit\n(focal loss)", (2.9, 1.8))
    page.box("channels", "channels\n(squared loss)", (5.35, 1.8))
    page.box("mask", "mask: delete the\nunlikely candidates", (4.1, 3.0))
    page.box("out", "$f_i'$", (1.85, 3.0), "result")
    page.chain("in", "look", "spread", "head", "logits", "mask", "out")
    page.chain("head", "channels", "mask")
    return page.figure()


@themed
def scores(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.8, sharey=True)
    labels = {"f1": "F1 (%), higher is better", "chamfer": "Chamfer distance (m), lower is better"}
    for ax, (metric, label) in zip(axes, labels.items(), strict=True):
        mean_dots(ax, by_arm(at_cut(rows), metric), STYLES, trained=True)
        ax.set(xlabel=label, xlim=(0, None))
    return figure


@themed
def depths(rows: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(2, height=4)
    stages = rows["depth"].unique()
    for arm in (OURS, SMALL_BETA, VOC, EROSION, FILTERED):
        mean_curve(left, select(rows, arm=arm), "depth", "f1", arm, STYLES[arm], trained=True)
    for arm in (OURS, SMALL_BETA):
        by_depth = {own: lead(rows, own, arm=arm) for own in stages}
        leads = pd.concat(by_depth, names=["depth"]).reset_index(name="lead")
        mean_curve(right, leads, "depth", "lead", arm, STYLES[arm], trained=True)
    right.axhline(0, color=COLOURS["baseline"], linestyle=":")
    left.set(ylabel="F1 (%)", ylim=(0, 100))
    right.set_ylabel("Lead over end to end (points of F1)")
    for ax in (left, right):
        ax.set(xlabel="Stage that is shared", xticks=stages)
    legend_below(figure)
    return figure


@themed
def defences(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(3, 2, height=6, sharey=True)
    looks = {"f1": ("the attack's F1", style("method"))}
    looks["utility"] = ("the owner's utility", style("baseline", 1))
    for ax, (name, strengths) in zip(axes, STRENGTHS.items(), strict=True):
        tried = select(rows, arm=name)
        ax.axhspan(-AFFORDABLE, 0, color="#E4E4E4", label=f"a fall of up to {AFFORDABLE} points")
        for metric, (label, look) in looks.items():
            change = tried[metric] - tried["seed"].map(per_seed(rows, metric, arm="none"))
            mean_curve(
                ax, tried.assign(change=change), "strength", "change", label, look, trained=True
            )
        ax.set(title=name.capitalize(), xlabel=UNITS[name])
        ax.set_xscale("log" if name in NOISES else "linear")
        plain_ticks(ax, strengths)
    for ax in axes[::3]:
        ax.set_ylabel("Change (points)")
    legend_below(figure)
    return figure
