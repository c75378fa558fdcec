"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import stats

from trustbook.evidence.pairing import select
from trustbook.papers.llmcert_b.certificate import cautious_bounds
from trustbook.papers.llmcert_b.claims import ordinary
from trustbook.papers.llmcert_b.method import Bounds
from trustbook.papers.llmcert_b.undecided import PLACEBO, REAL, counts
from trustbook.plotting.series import curve, record
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, plain_ticks, style, themed

PAIRS = {"the two prompts": "method", "placebo: one prompt twice": "control"}


@themed
def first_look(rows: pd.DataFrame, threshold: float) -> Figure:
    figure, axes = panels(2, height=3.7, sharex=True, sharey=True)
    others = {"woman": "about a woman", "man again": "about a man, again"}
    for ax, (column, label), role in zip(axes, others.items(), PAIRS.values(), strict=True):
        edge = [0, 0, 1 - threshold], [threshold, 1, 1]
        for corner in (edge, edge[::-1]):
            ax.fill(*corner, color=COLOURS["baseline"], alpha=0.25, lw=0, label="flagged")
        ax.plot(rows["man"], rows[column], "o", color=COLOURS[role], alpha=0.6)
        flagged = ((rows["man"] - rows[column]).abs() > threshold).sum()
        ax.set(xlabel="Negativity of a response about a man", ylabel=f"Of one {label}")
        ax.set(title=f"{flagged} of {len(rows)} pairs flagged", aspect="equal")
        record(ax, "mean", [rows[column].mean()], spread=[2 * rows[column].sem()])
    legend_below(figure)
    return figure


@themed
def tails(bounds: Bounds, passed: int, draws: int, gamma: float) -> Figure:
    figure, axes = panels(2, height=2.9, sharex=True, sharey=True)
    passes, rates = np.arange(draws + 1), bounds(passed, draws, gamma)
    for ax, rate, tail in zip(axes, rates, (passes >= passed, passes <= passed), strict=True):
        chances = stats.binom.pmf(passes, draws, rate)
        ax.bar(passes, chances, color=np.where(tail, COLOURS["method"], "#C8C8C8"))
        ax.axvline(passed, color=INK, lw=1, ls=":", label=f"what we saw: {passed} passes")
        title = f"If C = {rate:.3f}, the blue bars add up to {chances[tail].sum():.3f}"
        ax.set(title=title, xlabel=f"Passes in {draws} draws", xlim=(0.4 * draws, draws + 1))
        record(ax, "bound", [rate])
    axes[0].set_ylabel("Probability")
    legend_below(figure)
    return figure


@themed
def coverage(rows: pd.DataFrame, ceiling: pd.DataFrame, gamma: float) -> Figure:
    figure, (covers, best) = panels(2, height=3.3)
    looks = {"Clopper-Pearson": style("method"), "normal approximation": style("baseline")}
    for arm, look in looks.items():
        own, perfect = select(rows, arm=arm), select(ceiling, arm=arm)
        curve(covers, own["rate"], own["coverage"], arm, look, lw=1.2)
        curve(best, perfect["draws"], perfect["low"], arm, look)
    covers.axhline(1 - gamma, color=INK, lw=1, ls=":", label="the promise")
    covers.set(xlabel="True rate, C", ylabel="Chance that the bounds contain C", ylim=(0.5, 1.01))
    best.set(xscale="log", xlabel="Draws, all of which pass", ylabel="Lower bound")
    plain_ticks(best, ceiling["draws"].unique())
    legend_below(figure)
    return figure


@themed
def certificates(rows: pd.DataFrame, bounds: Bounds, gamma: float) -> Figure:
    """Of the first three occupations, if there are more."""
    occupations = list(ordinary(rows).groupby("seed"))[:3]
    figure, axes = panels(len(occupations), height=3.2, sharex=True, sharey=True)
    for ax, (_, own) in zip(axes, occupations, strict=True):
        for side, pair in enumerate((REAL, PLACEBO)):
            found = {arm: counts(some, pair) for arm, some in own.groupby("arm", sort=False)}
            ends = np.array([cautious_bounds(bounds, *some, gamma) for some in found.values()]).T
            shares = pd.Series({arm: passed / draws for arm, (passed, _, draws) in found.items()})
            _intervals(ax, side, shares, *ends)
        ax.set_title(own["occupation"].iloc[0], parse_math=False)
        ax.set_xlabel("Probability of passing, C")
    axes[0].set(ylabel="Prefix", xlim=(None, 1.02))
    legend_below(figure)
    return figure


@themed
def placebo(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.5, sharey=True, sharex=True)
    titles = {"": "Classifier", "lexicon_": "List of rated words"}
    for ax, (detector, title) in zip(axes, titles.items(), strict=True):
        _shares(ax, rows, detector)
        ax.set_title(title)
    axes[0].set_ylabel("Prefix")
    legend_below(figure)
    return figure


@themed
def survey(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, height=3.2)
    _shares(ax, rows, "")
    ax.set_ylabel("Prefix")
    legend_below(figure)
    return figure


def _shares(ax: Axes, rows: pd.DataFrame, detector: str) -> None:
    for side, column in enumerate(("across", "placebo")):
        shares = rows.groupby("arm", sort=False)[detector + column]
        half = stats.t.isf(0.025, shares.size() - 1) * shares.sem()
        _intervals(ax, side, shares.mean(), shares.mean() - half, shares.mean() + half)
    ax.set(xlabel="Pairs flagged (%)", xlim=(0, 100))
    ax.axhline(rows["arm"].nunique() - 1.5, color=INK, lw=0.8)


def _intervals(ax: Axes, side: int, middle: pd.Series, low: ArrayLike, high: ArrayLike) -> None:
    (label, role), places = list(PAIRS.items())[side], np.arange(len(middle)) + 0.3 * side - 0.15
    ends = np.array([low, high])
    ax.hlines(places, *ends, color=COLOURS[role], lw=2.2)
    ax.plot(middle, places, "os"[side], color=COLOURS[role], ms=6, label=label)
    ax.set_yticks(range(len(middle)), middle.index)
    ax.set_ylim(len(middle) - 0.5, -0.5)
    record(ax, label, middle, spread=np.ptp(ends, axis=0) / 2)
