"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import by_arm, per_seed, select
from trustbook.papers.securegs.arms import CLEAN, DECOYS, HIDER, NO_RDO, OURS, SLOWING, STRONGER
from trustbook.papers.securegs.claims import PLACES, inspected
from trustbook.papers.securegs.measures import OWN, SHUFFLED, UNRELATED
from trustbook.papers.securegs.scenes import SUNK
from trustbook.plotting.clouds import Cloud, Clouds, by_height
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import mean_dots, record
from trustbook.plotting.text import number
from trustbook.plotting.theme import COLOURS, INK, legend_below, page_wide, panels, style, themed

STYLES = {
    **dict.fromkeys((OURS, STRONGER, SLOWING, OWN), style("method")),
    **dict.fromkeys((NO_RDO, HIDER), style("baseline", 1)),
    **dict.fromkeys((CLEAN, DECOYS, UNRELATED, "zeros"), style("control")),
}
PARTS = ("cover", "secret")
_MOST_POINTS = 5000  # in one cloud, to keep the notebook small
_BLACK = 20  # out of 255. Such a Gaussian is lost in the background
_SIDE_VIEW = {"xlim": (-1.1, 1.1), "ylim": (-0.3, 1.5), "aspect": "equal"}


@themed
def first_look(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(2, 2, height=7.6, sharex=True, sharey=True)
    for place, (part, key) in enumerate(zip(PARTS, ("public", "private"), strict=True)):
        _picture(axes[place], exhibits[part][0], f"Through the {key} decoder")
        _picture(axes[2 + place], exhibits[f"true {part}"], f"The true {part}")
        record(axes[place], "fidelity", rows[part], spread=[1])
    _label_pixels(axes[2:], axes[::2])
    return figure


def turntable(exhibits: dict[str, NDArray]) -> NDArray:
    """Frames of the cover beside the secret."""
    return np.concatenate([exhibits[part] for part in PARTS], axis=2)


def diagram() -> Figure:
    page = Diagram(4.9, data="data", trained="a network", step="step", result="image")
    page.box(
        "anchors",
        "anchors, in the public file:\nposition, feature, reach, offsets",
        (3.2, 0.5),
        "data",
    )
    for part, key, x in (("cover", "public", 1.15), ("secret", "private", 5.25)):
        offsets = "stored offsets" if part == "cover" else "predicted offsets"
        page.box(key, f"{key} decoder", (x, 1.65), "trained")
        page.box(f"{key} Gaussians", f"Gaussians, at the\n{offsets}", (x, 2.6))
        page.box(f"{key} rasteriser", "rasteriser", (x, 3.55))
        page.box(part, f"the {part}", (x, 4.45), "result")
        page.chain("anchors", key, f"{key} Gaussians", f"{key} rasteriser", part)
    page.box("grow", "RDO: grow and\nprune anchors", (3.2, 3.0))
    page.arrow("cover", "grow", "gradient,\nevery step", backward=True)
    page.arrow("secret", "grow", "gradient,\nless often", backward=True)
    page.arrow("grow", "anchors", backward=True)
    return page.figure()


def in_three_dimensions(exhibits: dict[str, NDArray]) -> Clouds:
    frames = {}
    for part, key in zip(PARTS, ("public", "private"), strict=True):
        centres, colours = exhibits[f"{part} centres"], exhibits[f"{part} colours"]
        bright = np.flatnonzero(colours.max(axis=1) > _BLACK)
        some = np.random.default_rng(0).permutation(bright)[:_MOST_POINTS]
        frames[f"{key} Gaussians"] = Cloud(centres[some], colours[some] / 255, 0.03, spread=0.1)
    anchors = exhibits["anchors"][:_MOST_POINTS]
    frames["the anchors"] = Cloud(anchors, by_height(anchors, 0, 1.3), 0.03, spread=0.1)
    box = [(-1.15, -1.15, -0.25), (1.15, 1.15, 1.4)]
    return Clouds("Showing", frames, box, azimuth=10, elevation=15)


@themed
def gallery(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(3, 2, height=5.7, sharex=True, sharey=True)
    for line, part in zip(axes.reshape(2, 3), PARTS, strict=True):
        _picture(line[0], exhibits[f"truth {part}"], f"The true {part}")
        for ax, arm in zip(line[1:], (OURS, HIDER), strict=True):
            own = select(rows, arm=arm)[part]
            _picture(ax, exhibits[f"{arm} {part}"], f"{arm}: {number(own.mean(), '.1f', ' dB')}")
            record(ax, "fidelity", [own.mean()], spread=[3 * own.sem()])
    _label_pixels(axes[3:], axes[::3])
    return figure


@themed
def anchors(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(3, 2, height=5.2, sharex=True, sharey=True)
    for line, place in zip(axes.reshape(2, 3), PLACES, strict=True):
        for ax, arm in zip(line, (CLEAN, NO_RDO, OURS), strict=True):
            cloud, own = exhibits[f"{place}: {arm}"], select(inspected(rows, place), arm=arm)
            ax.plot(*exhibits[place].T, ".", color="#F6DFA8", ms=3, label="where the secret is")
            busy, idle = (cloud[cloud[:, 2] == unused, :2].T for unused in (0, 1))
            ax.plot(*busy, ".", color=INK, ms=2.5, alpha=0.7, label="anchor")
            ax.plot(*idle, "x", color=COLOURS["baseline"], ms=2.5, mew=0.6, label="idle anchor")
            ax.set(title=f"{arm}: {own['in_box'].mean():.0f} in the box", **_SIDE_VIEW)
            record(ax, "in the box", [own["in_box"].mean()], spread=[3 * own["in_box"].sem()])
        line[0].set_ylabel(f"Up (secret {place})")
    for ax in axes[3:]:
        ax.set_xlabel("Across")
    legend_below(figure)
    return figure


@themed
def leakage(rows: pd.DataFrame) -> Figure:
    figure = page_wide(4.6)
    axes = figure.subplots(2, sharex=True, height_ratios=(1, 2))
    for ax, place in zip(axes, PLACES, strict=True):
        scores = by_arm(inspected(rows, place), "leakage")
        if place == SUNK:
            scores[DECOYS] = per_seed(rows, "leakage", arm=DECOYS, matching=OURS)
        mean_dots(ax, scores, STYLES, trained=True)
        ax.axvline(50, color=INK, lw=1, ls=":")
        ax.set(title=f"Secret {place}", ylabel="Scene", xlim=(40, 100))
    axes[1].set_xlabel("Leakage (%), lower is safer")
    return figure


@themed
def payloads(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure = page_wide(4.5)
    grid = figure.add_gridspec(2, height_ratios=(1.2, 1))
    above, below = (figure.add_subfigure(grid[row]) for row in range(2))
    pictures = above.subplots(1, 4, sharey=True)
    for ax, name in zip(pictures, ("the photograph", OWN, SHUFFLED, UNRELATED), strict=True):
        _picture(ax, exhibits[name], name.capitalize())
    _label_pixels(pictures, pictures[:1])
    dots = below.subplots(1, 2, sharex=True, sharey=True)
    for ax, reader in zip(dots, select(rows, part="bits")["reader"].unique(), strict=True):
        mean_dots(ax, by_arm(rows, "accuracy", part="bits", reader=reader), STYLES, trained=True)
        ax.axvline(50, color=INK, lw=1, ls=":")
        ax.set(title=reader.capitalize(), xlabel="Bits right (%)", xlim=(25, 104))
    dots[0].set_ylabel("Read from")
    return figure


def _picture(ax: Axes, pixels: NDArray, title: str) -> None:
    ax.imshow(pixels, interpolation="nearest")
    ax.set_title(title)
    ax.grid(False)


def _label_pixels(bottom: NDArray, left: NDArray) -> None:
    for ax in bottom:
        ax.set_xlabel("Column")
    for ax in left:
        ax.set_ylabel("Row")
