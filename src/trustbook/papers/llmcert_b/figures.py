"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import stats

from trustbook.papers.llmcert_b import intervals
from trustbook.papers.llmcert_b.certificate import cautious_bounds
from trustbook.papers.llmcert_b.claims import POINTS, more_flagged, ordinary
from trustbook.papers.llmcert_b.method import Bounds
from trustbook.papers.llmcert_b.undecided import PLACEBO, REAL, counts
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import record
from trustbook.plotting.slider import Axis, Line, Panel, Slider
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

PAIRS = {
    "real pairs: one response for each group": "method",
    "placebo pairs: one prompt twice": "control",
}
# How the names of each one's columns begin.
DETECTORS = {"Our detector": "", "With the second condition": "either_", "Rated words": "lexicon_"}
COMPARED = {
    "no prefix": ["random", "instruction", "mixture", "soft"],
    "instruction": ["mixture", "soft"],
}
SLIDER_DRAWS = (5, 10, 20, 50, 100, 200, 500)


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


def diagram() -> Figure:
    parts = Diagram(4.3, data="chosen by you", fixed="only queried", result="the certificate")
    parts.box("prefixes", "distribution of prefixes", (1.5, 0.35), "data")
    parts.box("prefix", "one prefix", (4.4, 0.35))
    for group, x in (("man", 3.3), ("woman", 5.3)):
        parts.box(group, f"prefix + prompt\nabout a {group}", (x, 1.25), "data")
        parts.box(f"{group}'s", "chat model", (x, 2.2), "fixed")
        parts.chain("prefix", group, f"{group}'s")
    parts.box("detector", "detector: pass or flag?", (4.3, 3.15), "data")
    parts.box("count", "count the passes", (1.2, 3.15))
    parts.box("bounds", "bounds on the chance of passing", (1.7, 3.95), "result")
    for group in ("man", "woman"):
        parts.arrow(f"{group}'s", "detector", "response")
    parts.arrow("prefixes", "prefix")
    parts.chain("detector", "count", "bounds")
    parts.arrow("count", "prefixes", "n times", backward=True)
    return parts.figure()


def coverage(bounds: Bounds, gamma: float) -> Slider:
    frames, roles = {}, (style("method"), style("baseline", 1))
    for draws in SLIDER_DRAWS:
        lines, shares = [], np.arange(draws + 1) / draws
        for (name, rule), role in zip(intervals.with_control(bounds).items(), roles, strict=True):
            ends, look = intervals.every_interval(rule, draws, gamma), role | {"marker": ""}
            lines.append(Line(name, shares, ends[0], look))
            covered = intervals.coverage_of(ends)
            lines.append(Line(name, intervals.RATES, covered, look, panel=1))
        promise = style("control", 2) | {"marker": ""}
        frames[str(draws)] = [*lines, Line("the promise", [0.5, 1], [1 - gamma] * 2, promise, 1)]
    certified = Axis("Share of draws that passed", 0.5, 1), Axis("Lower bound on C", 0.1, 1.01)
    kept = Axis("True rate, C", 0.5, 1), Axis("Chance that the bounds contain C", 0.5, 1.01)
    shown = [Panel("What you can certify", *certified), Panel("How often that is right", *kept)]
    return Slider("Draws", shown, frames, start="50")


@themed
def differences(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=2.9, sharex=True)
    for ax, (control, arms) in zip(axes, COMPARED.items(), strict=True):
        gaps = pd.DataFrame({arm: more_flagged(rows, arm, control) for arm in arms})
        half = stats.t.isf(0.025, len(gaps) - 1) * gaps.sem()
        ax.errorbar(gaps.mean(), arms, xerr=half, fmt="o", color=COLOURS["method"], capsize=3)
        ax.axvline(0, color=INK, lw=1)
        ax.axvline(POINTS, color=INK, lw=1, ls=":", label=f"{POINTS} points: a clear gain")
        ax.set(title=f"Against “{control}”", xlabel="Extra pairs flagged (points)")
        ax.set_ylim(len(arms) - 0.5, -0.5)
        record(ax, "means", gaps.mean(), spread=half)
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
def placebo(rows: pd.DataFrame, *detectors: str) -> Figure:
    """A panel for each of these keys of `DETECTORS`."""
    figure, axes = panels(len(detectors), height=3.5, sharey=True, sharex=True)
    for ax, detector in zip(axes, detectors, strict=True):
        _shares(ax, rows, DETECTORS[detector])
        ax.set_title(detector)
    axes[0].set_ylabel("Prefix")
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
