"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import at_largest, by_arm, select
from trustbook.papers.syre.experiments import SWEEP_ARMS
from trustbook.papers.syre.training import RANK_THRESHOLD
from trustbook.plotting.series import curve, mean_curve, mean_dots, record
from trustbook.plotting.text import number
from trustbook.plotting.theme import INK, legend_below, panels, plain_ticks, style, themed

STYLES = {
    "syre": style("method"),
    "small anchor": style("method", 2),
    "advanced syre": style("method", 1),
    "plain decay": style("baseline"),
    "decay only": style("baseline"),
    "W-fix": style("baseline", 1),
    "shift only": style("control", 1),
    "neither": style("control", 2),
    "tied anchor": style("control", 3),
    "frozen features": style("control", 4),
    "tied units": style("baseline", 1),
    "different units": style("control"),
}
LABELS = {"accuracy": "Test accuracy (%)", "rank": "Rank of the last hidden layer"}
SHOWN_UNITS = 12


def _curves(ax: Axes, rows: pd.DataFrame, x: str, y: str, xlabel: str) -> None:
    for arm, own in rows.groupby("arm", sort=False):
        mean_curve(ax, own, x, y, arm, STYLES[arm], trained=True)
    ax.set(xlabel=xlabel, ylabel=LABELS[y])


@themed
def first_look(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, (ax,) = panels(height=2.7)
    filters = exhibits["filters"][:, :SHOWN_UNITS]
    tiles = np.pad(filters, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=np.nan)
    limit, side = np.quantile(np.abs(filters), 0.99), tiles.shape[-1]
    ax.set_facecolor("#999999")
    image = ax.imshow(np.block([list(row) for row in tiles]), "PuOr", vmin=-limit, vmax=limit)
    names = [
        f"γ = {row.gamma:g}\n{number(row.accuracy, '.0f', '%')} right" for row in rows.itertuples()
    ]
    ax.set_yticks(side * (np.arange(len(names)) + 0.5) - 0.5, names)
    units = np.arange(tiles.shape[1])
    ax.set_xticks(side * (units + 0.5) - 0.5, [str(unit + 1) for unit in units])
    ax.set(xlabel="Hidden unit", ylabel="Weight decay")
    ax.grid(False)
    figure.colorbar(image, label="Incoming weight", shrink=0.8, pad=0.02)
    # One seed has no spread to go by, so allow what seeds typically differ by.
    record(ax, "accuracy", rows["accuracy"], spread=np.full(len(rows), 2.0))
    return figure


@themed
def landscapes(exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(3, height=3.4, sharey=True)
    axis = exhibits["axis"]
    for ax, arm in zip(axes, ("decay only", "shift only", "syre"), strict=True):
        surface, path = exhibits[f"{arm} surface"], exhibits[f"{arm} path"]
        levels = [0.05, 0.15, 0.25, 0.4, 0.6, 0.85, 1.2, 2, 4, 8]
        ax.contour(axis, axis, surface, levels, colors="#B5B5B5", linewidths=0.8)
        ax.plot(axis, -axis, ":", color=INK, lw=1, label="the mirror $u = -v$")
        ax.plot(*path.T, color=STYLES[arm]["color"], lw=2.5)
        ax.plot(*path[0], "o", color=INK, mfc="white", ms=7, label="start")
        ax.plot(*path[-1], "o", color=INK, ms=7, label="end")
        if arm != "decay only":
            ax.plot(*exhibits["anchor"], "*", color=INK, ms=10, label="anchor $θ_0$")
        record(ax, "path", path[::20])
        record(ax, "loss", surface[::12, ::12])
        ax.set(title=arm, xlabel="Weight $u$", aspect="equal")
        ax.grid(False)
    axes[0].set_ylabel("Weight $v$")
    legend_below(figure, columns=4)
    return figure


@themed
def traps(rows: pd.DataFrame) -> Figure:
    figure, (features, distance) = panels(2, height=3.8)
    for ax, quantity, x in (
        (features, "singular value", "direction"),
        (distance, "distance", "step"),
    ):
        for arm, own in select(rows, quantity=quantity).groupby("arm", sort=False):
            median = own.groupby(x)["value"].median()
            curve(ax, median.index, median, arm, STYLES[arm], marker=STYLES[arm]["marker"])
        ax.set_yscale("symlog", linthresh=1e-3, linscale=0.5)
        ax.set_ylim(bottom=-3e-4)
        ax.legend(loc="center left" if ax is features else "center right")
    features.set(title="Features are masked", xlabel="Direction in weight space")
    features.set_ylabel("Singular value of the features")
    distance.set(title="Training is confined", xlabel="Step of gradient descent")
    distance.set_ylabel(r"Distance from the mirror, $\|Pw\|$")
    return figure


@themed
def escape(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.6)
    for ax, metric in zip(axes, LABELS, strict=True):
        _curves(ax, rows, "step", metric, "Training step")
    legend_below(figure, columns=5)
    return figure


@themed
def decay_sweep(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.6)
    gammas = select(rows, arm="W-fix")["gamma"].unique()
    swept = rows[rows["arm"].isin(SWEEP_ARMS) & rows["gamma"].isin(gammas)]
    for ax, metric in zip(axes, LABELS, strict=True):
        _curves(ax, swept, "gamma", metric, "Decay γ")
        ax.set_xscale("log")
        plain_ticks(ax, gammas)
    legend_below(figure, columns=4)
    return figure


@themed
def strongest_decay(rows: pd.DataFrame, spectra: dict[str, NDArray]) -> Figure:
    figure, (scores, ax) = panels(2, height=3.8)
    mean_dots(scores, by_arm(at_largest(rows, "gamma"), "accuracy"), STYLES, trained=True)
    scores.set(xlabel=LABELS["accuracy"], ylabel="Method or control")
    floor = 1e-9
    for arm, spectrum in spectra.items():
        look = {**STYLES[arm], "marker": "", "label": arm}
        ax.semilogy(np.arange(len(spectrum)) + 1, np.maximum(spectrum, floor), **look)
    ax.axhline(RANK_THRESHOLD, color=INK, lw=0.8, label="threshold for rank")
    ax.set(xlabel="Eigenvalue, by size", ylabel="Variance in the last hidden layer")
    legend_below(figure, columns=4)
    return figure


@themed
def continual(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.6)
    for ax, metric in zip(axes, LABELS, strict=True):
        _curves(ax, rows, "task", metric, "Task")
        ax.locator_params(axis="x", integer=True)
    legend_below(figure)
    return figure
