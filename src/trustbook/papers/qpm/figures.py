"""Rows and exhibits, drawn."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage

from trustbook.evidence.pairing import by_arm, select
from trustbook.papers.qpm.claims import usual
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.text import literal, number
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    "QPM": style("method"),
    **dict.fromkeys(("dense", "largest weights"), style("baseline")),
    **dict.fromkeys(
        ("random selection", "random assignment", "no similarity term", "no diversity loss"),
        style("control", 1),
    ),
}
MEASURES = {
    "grounding": "Grounding",
    "contrastiveness": "Contrastiveness",
    "independence": "Class-independence",
    "sid": "SID",
    "correlation": "Correlation (lower is better)",
}
_SHARED, _FIRST, _SECOND = "#009E73", COLOURS["method"], COLOURS["baseline"]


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
def accuracy(rows: pd.DataFrame) -> Figure:
    figure, (before, after) = panels(2, height=3.2, sharey=True, sharex=True)
    binary = usual(rows).query("arm != 'dense'")
    for ax, metric, when in ((before, "untuned", "Before"), (after, "accuracy", "After")):
        mean_dots(ax, by_arm(binary, metric), STYLES, trained=True)
        ax.axvline(
            select(rows, arm="dense")["accuracy"].mean(),
            color=INK,
            lw=1,
            ls=":",
            label="dense model",
        )
        ax.set(title=f"{when} fine-tuning", xlabel="Test accuracy (%)")
    legend_below(figure)
    return figure


@themed
def sizes(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=2.8)
    for arm in ("QPM", "random assignment"):
        mean_curve(
            ax, select(rows, arm=arm), "per_class", "accuracy", arm, STYLES[arm], trained=True
        )
    ax.axhline(
        select(rows, arm="dense")["accuracy"].mean(), color=INK, lw=1, ls=":", label="dense model"
    )
    ax.set(
        xlabel="Features for each class, k",
        ylabel="Test accuracy (%)",
        xticks=rows["per_class"].unique(),
    )
    legend_below(figure)
    return figure


@themed
def measures(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(3, 2, height=5.2, sharey=True)
    for ax, (metric, label) in zip(axes, MEASURES.items(), strict=False):
        mean_dots(ax, by_arm(usual(rows), metric), STYLES, trained=True)
        ax.set_xlabel(label)
    axes[-1].remove()
    return figure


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
        heat = (exhibits["maps"][row, feature] / exhibits["peaks"][feature]).clip(0, 1)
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
