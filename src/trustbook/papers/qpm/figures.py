"""Rows and exhibits, drawn."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage

from trustbook.evidence.pairing import by_arm, paired, select
from trustbook.papers.qpm.arms import (
    DENSE,
    PRUNED,
    QPM,
    QSENN,
    RANDOM_POOL,
    RANDOM_SETS,
    RIVALS,
    SLDD,
)
from trustbook.papers.qpm.claims import usual
from trustbook.papers.qpm.config import Config
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import mean_dots, record
from trustbook.plotting.slider import Axis, Line, Panel, Slider
from trustbook.plotting.text import literal, number
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

CONTROLS = (PRUNED, RANDOM_POOL, RANDOM_SETS)
STYLES = {
    QPM: style("method"),
    SLDD: style("baseline"),
    QSENN: style("baseline", 1),
    **dict.fromkeys((DENSE, *CONTROLS), style("control")),
}
MEASURES = {
    "grounding": "Structural Grounding",
    "contrastiveness": "Contrastiveness",
    "independence": "Class-Independence",
    "sid": "SID",
}
_SHARED, _FIRST, _SECOND = "#009E73", COLOURS["method"], COLOURS["baseline"]


@themed
def diagram() -> Figure:
    page = Diagram(4.6, fixed="frozen", result="chosen")
    page.note("1. Train a dense model", (1.2, 0.2))
    page.note("4. Fine-tune", (5.3, 0.2))
    page.box("network", "network", (1.2, 0.7), "trained")
    page.box("all", "all features", (1.2, 1.5), "data")
    page.box("dense", "dense layer", (3.0, 1.5), "trained")
    page.box("constants", "2. Measure\naffinity $A$\nsimilarity $R$\nlocality $b$", (1.2, 2.8))
    page.box("program", "3. Solve the\nquadratic program", (1.2, 4.15))
    page.box("choice", "pool $s$,\ntable $W$", (3.3, 3.2), "result")
    page.box("again", "network", (5.3, 0.7), "trained")
    page.box("pool", "$n$ features,\nstandardised", (5.3, 1.8), "data")
    page.box("table", "each class adds\n$k$ of them", (5.3, 3.2), "fixed")
    page.box("logits", "logits", (5.3, 4.15), "data")
    page.chain("network", "all", "constants", "program", "choice", "table")
    page.chain("again", "pool", "table", "logits")
    page.arrow("all", "dense")
    page.arrow("choice", "pool")
    page.arrow("network", "again", "copy")
    return page.figure()


def pools(rows: pd.DataFrame, exhibits: dict[str, NDArray], config: Config) -> Slider:
    counts, frames = np.arange(config.per_class), {}
    for pool, score in zip(rows["features"], rows["accuracy"], strict=True):
        served, related, any_two = (exhibits[f"{n} {pool}"] for n in ("served", "related", "any"))
        tallies = {"any two classes": np.pad(any_two, (0, len(counts) - len(any_two)))}
        if len(related):
            tallies["related classes"] = np.bincount(related, minlength=len(counts))
        lines = [Line("features", np.arange(1, pool + 1), served, style("baseline"), 0, 3)]
        looks = style("control", 1), style("method")
        for (name, tally), look in zip(tallies.items(), looks, strict=False):
            lines.append(Line(name, counts, 100 * tally / tally.sum(), look, 1, 25))
        frames[f"{pool} ({number(score, '.0f')}% right)"] = lines
    most = max(exhibits[f"served {pool}"].max() for pool in rows["features"])
    first = Panel(
        "How widely a feature is used",
        Axis("Feature, from most used to least", 0, rows["features"].max() + 1),
        Axis("Classes that use it", -0.5, most + 1),
    )
    second = Panel(
        "What two classes have in common",
        Axis("Features in common", -0.2, config.per_class - 0.8),
        Axis("Pairs of classes (%)", -2, 102),
    )
    start = list(frames)[rows["features"].tolist().index(config.features)]
    return Slider("Features in the pool", [first, second], frames, start)


@themed
def contrast(exhibits: dict[str, NDArray]) -> Figure:
    columns, names = _features(exhibits, exhibits["pair"]), _names(exhibits, exhibits["pair"])
    figure, axes = panels(1 + len(columns), 2, height=16 / (1 + len(columns)) + 0.6)
    for row, own in enumerate(axes.reshape(2, -1)):
        _heat_maps(own, exhibits, row, columns)
        own[0].set_ylabel(names[row])
    _name_features(axes[: 1 + len(columns)], columns, names)
    return figure


@themed
def mistake(exhibits: dict[str, NDArray]) -> Figure:
    columns, names = (
        _features(exhibits, exhibits["mistake"]),
        _names(exhibits, exhibits["mistake"]),
    )
    figure, axes = panels(1 + len(columns), height=8 / (1 + len(columns)) + 0.7)
    _heat_maps(axes, exhibits, 2, columns)
    axes[0].set_title(f"{names[0]}, or\n{names[1]}?", fontsize=9)
    _name_features(axes[: 1 + len(columns)], columns, names)
    return figure


@themed
def assignment(exhibits: dict[str, NDArray]) -> Figure:
    matrix = exhibits["assignment"]
    classes, features = (
        leaves_list(linkage(own.astype(float), "average", optimal_ordering=True))
        for own in (matrix, matrix.T)
    )
    figure, (ax,) = panels(height=5.2)
    colours = ListedColormap(["white", COLOURS["method"]])
    ax.pcolormesh(matrix[classes][:, features].T, cmap=colours, edgecolors="#ECECEC", lw=0.4)
    ax.set_xticks(np.arange(len(classes)) + 0.5, _names(exhibits, classes), rotation=90)
    ax.set_yticks(np.arange(len(features)) + 0.5, features)
    ax.tick_params(labelsize=min(8, 400 / len(classes)), length=0)
    ax.set(xlabel="Class", ylabel="Feature")
    ax.grid(False)
    record(ax, "assignments", [matrix.sum()])
    return figure


@themed
def rivals(rows: pd.DataFrame) -> Figure:
    """A row of panels for each size."""
    sizes = rows.groupby("size", sort=False)
    figure, axes = panels(2, len(sizes), height=1.6 * len(sizes) + 0.5, sharex="col")
    for (_, own), (scores, leads) in zip(sizes, axes.reshape(-1, 2), strict=True):
        mean_dots(scores, _of_arms(own, "accuracy", QPM, *RIVALS), STYLES, trained=True)
        _mark_dense(scores, rows)
        pool, each = own[["features", "per_class"]].iloc[0]
        scores.set_title(f"Pool of {pool}, with {each} for each class")
        gaps = {f"over {rival}": paired(own, "accuracy", QPM, rival) for rival in RIVALS}
        mean_dots(leads, gaps, {f"over {rival}": STYLES[rival] for rival in RIVALS}, trained=True)
        leads.axvline(0, color=INK, lw=1)
    scores.set_xlabel("Test accuracy (%)")
    leads.set_xlabel("QPM's lead (points)")
    legend_below(figure)
    return figure


@themed
def accuracy(rows: pd.DataFrame) -> Figure:
    figure, (before, after) = panels(2, height=2.8, sharey=True, sharex=True)
    for ax, metric, when in ((before, "untuned", "Before"), (after, "accuracy", "After")):
        mean_dots(ax, _of_arms(usual(rows), metric, QPM, *CONTROLS), STYLES, trained=True)
        _mark_dense(ax, rows)
        ax.set(title=f"{when} fine-tuning", xlabel="Test accuracy (%)")
    legend_below(figure)
    return figure


@themed
def measures(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 2, height=4.8, sharey=True)
    shown = (QPM, *RIVALS, DENSE, RANDOM_POOL, RANDOM_SETS)
    for ax, (metric, label) in zip(axes, MEASURES.items(), strict=True):
        mean_dots(ax, _of_arms(usual(rows), metric, *shown), STYLES, trained=True)
        ax.set_xlabel(f"{label} (%)")
    return figure


def _of_arms(rows: pd.DataFrame, metric: str, *arms: str) -> dict[str, pd.Series]:
    every = by_arm(rows, metric)
    return {arm: every[arm] for arm in arms}


def _mark_dense(ax: Axes, rows: pd.DataFrame) -> None:
    score = select(rows, arm=DENSE)["accuracy"].mean()
    ax.axvline(score, color=INK, lw=1, ls=":", label="dense model")


def _names(exhibits: dict[str, NDArray], classes: NDArray) -> list[str]:
    return list(map(literal, exhibits["names"][classes]))


def _features(exhibits: dict[str, NDArray], pair: NDArray) -> dict[int, str]:
    """The shared ones first, each with its colour."""
    first, second = exhibits["assignment"][pair]
    kinds = {_SHARED: first & second, _FIRST: first & ~second, _SECOND: second & ~first}
    return {int(i): colour for colour, own in kinds.items() for i in np.flatnonzero(own)}


def _heat_maps(
    axes: NDArray, exhibits: dict[str, NDArray], row: int, columns: dict[int, str]
) -> None:
    """A feature has one scale for all images. Few shades keep the notebook small."""
    photograph, side = exhibits["images"][row], math.isqrt(exhibits["maps"].shape[2])
    _show(axes[0], photograph)
    faint = (0.5 + photograph.mean(axis=2, keepdims=True) // 32 / 14).repeat(3, axis=2)
    for ax, (feature, colour) in zip(axes[1:], columns.items(), strict=True):
        peak = exhibits["peaks"][feature] or 1  # a dead feature's is zero
        heat = (exhibits["maps"][row, feature] / peak).clip(0, 1)
        cells = np.arange(len(photograph)) * side // len(photograph)
        strength = heat.reshape(side, side)[np.ix_(cells, cells)][..., None]
        _show(ax, faint * (1 - strength * (1 - np.array(to_rgb(colour)))))
        ax.set_xlabel(number(exhibits["values"][row, feature], "+.1f"), fontsize=9)


def _name_features(axes: NDArray, columns: dict[int, str], names: list[str]) -> None:
    owners = {_SHARED: "shared", _FIRST: names[0], _SECOND: names[1]}
    for ax, (feature, colour) in zip(axes[1:], columns.items(), strict=True):
        ax.set_title(f"feature {feature}\n{owners[colour]}", color=colour, fontsize=9)
    record(axes[0], "features", [len(columns)], spread=[1])


def _show(ax: Axes, image: NDArray) -> None:
    ax.imshow(image, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
