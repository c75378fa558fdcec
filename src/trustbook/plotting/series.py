"""Drawing helpers that record what they draw, so that a rerun's figures can be compared.

Pass `trained=True` for numbers that come from training or from sampling a model. Those
diverge between processors, and are compared loosely.
"""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike, NDArray

from trustbook.evidence.comparison import Series
from trustbook.evidence.intervals import student_t
from trustbook.evidence.pairing import per_seed
from trustbook.plotting.theme import Style

_recorded: WeakKeyDictionary[Axes, dict[str, Series]] = WeakKeyDictionary()


def record(ax: Axes, name: str, values: ArrayLike, spread: ArrayLike | None = None) -> None:
    """Declare numbers that `ax` shows."""
    series = _recorded.setdefault(ax, {})
    if name in series:
        raise ValueError(f"This panel already has a series named {name!r}.")
    flat = np.asarray(values, dtype=float).ravel()
    series[name] = Series(flat, None if spread is None else np.asarray(spread, float).ravel())


def plotted_numbers(figure: Figure) -> dict[str, Series]:
    return {
        f"panel {panel}: {name}": series
        for panel, ax in enumerate(figure.axes, start=1)
        for name, series in _recorded.get(ax, {}).items()
    }


def curve(ax: Axes, x: ArrayLike, y: ArrayLike, name: str, style: Style, **options: Any) -> None:
    """A computed line, without markers."""
    ax.plot(x, y, **{**style, "marker": "", "label": name, **options})
    record(ax, name, y)


def mean_curve(
    ax: Axes,
    rows: pd.DataFrame,
    x: str,
    y: str,
    name: str,
    style: Style,
    *,
    trained: bool = False,
    **options: Any,
) -> None:
    """The mean over seeds at each `x`. Its 95% interval is a band, or bars if no line is drawn."""
    places = np.sort(rows[x].unique())
    mean, half = _summaries([per_seed(rows, y, **{x: place}) for place in places])
    look = {**style, "label": name, **options}
    ax.plot(places, mean, **look)
    if look["linestyle"]:
        ax.fill_between(places, mean - half, mean + half, color=look["color"], alpha=0.15, lw=0)
    else:
        ax.vlines(places, mean - half, mean + half, color=look["color"], lw=1.2)
    record(ax, name, mean, half if trained else None)


def mean_dots(
    ax: Axes, arms: Mapping[str, pd.Series], styles: Mapping[str, Style], *, trained: bool = False
) -> None:
    """One row per arm, from the top: faint dots for the seeds, then their mean and interval."""
    mean, half = _summaries(list(arms.values()))
    for row, (name, values) in enumerate(arms.items()):
        colour = styles[name]["color"]
        ax.plot(values, np.full(len(values), row + 0.22), ".", color=colour, alpha=0.35)
        ax.errorbar(mean[row], row, xerr=half[row], fmt="o", color=colour, ms=6, capsize=3)
    ax.set_yticks(range(len(arms)), list(arms))
    ax.set_ylim(len(arms) - 0.4, -0.6)
    record(ax, "means", mean, half if trained else None)


def heatmap(ax: Axes, values: ArrayLike, name: str, **options: Any) -> AxesImage:
    record(ax, name, values)
    ax.grid(False)
    return ax.imshow(np.asarray(values), **{"aspect": "auto", "cmap": "viridis", **options})


def _summaries(groups: list[pd.Series]) -> tuple[NDArray, NDArray]:
    """Each group's mean, and the half-width of its interval or zero if it has none."""
    estimates = [student_t(group) for group in groups]
    mean = np.array([estimate.mean for estimate in estimates], dtype=float)
    half = np.array([np.ptp(e.interval) / 2 if e.interval else 0 for e in estimates])
    return mean, half
