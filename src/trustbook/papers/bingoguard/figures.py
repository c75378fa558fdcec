"""Rows and exhibits, drawn. No message and no generated text is ever shown."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from trustbook.evidence.pairing import by_arm, paired, select
from trustbook.papers.bingoguard.arms import (
    BINARY,
    CHECKED,
    COMMITTEE_ALONE,
    HARD,
    HARD_BY_LOT,
    MULTI_TASK,
    RANDOM,
    SEVERITY_ONLY,
    SHUFFLED,
    UNREFINED,
)
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.slider import Axis, Line, Panel, Slider
from trustbook.plotting.text import number
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    MULTI_TASK: style("method"),
    BINARY: style("baseline", 1),
    SEVERITY_ONLY: style("baseline", 3),
    SHUFFLED: style("control", 2),
    "real reviews": style("baseline", 1),
    "generated": style("method"),
    UNREFINED: style("control", 1),
    RANDOM: style("control", 2),
    HARD: style("baseline", 3),
    HARD_BY_LOT: style("baseline", 1),
    COMMITTEE_ALONE: style("control", 2),
    CHECKED: style("method"),
}
ON_THE_SLIDER = (UNREFINED, HARD, COMMITTEE_ALONE, CHECKED)


@themed
def first_look(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, (ax,) = panels(height=3.4)
    scores, levels, flagged = (exhibits[name] for name in ("scores", "levels", "flagged"))
    places = levels + np.random.default_rng(0).uniform(-0.3, 0.3, len(levels))
    for label, own, role in (("passed", ~flagged, "control"), ("flagged", flagged, "baseline")):
        ax.plot(scores[own], places[own], ".", color=COLOURS[role], alpha=0.6, label=label)
    ax.axvline(scores[~flagged].max(), color=INK, lw=1, ls=":", label="the threshold")
    names = [f"{row.level}: {number(row.flagged, '.0f', '%')} flagged" for row in rows.itertuples()]
    ax.set_yticks(rows["level"], names)
    ax.set(xlabel="The moderator's log-odds of unsafe", ylabel="Level, by human ratings")
    record(ax, "flagged", rows["flagged"], spread=np.full(len(rows), 3))
    legend_below(figure)
    return figure


@themed
def diagram() -> Figure:
    parts = Diagram(5.0, data="texts", step="decision", fixed="other moderators", result="outcome")
    parts.box("seeds", "a few rated examples\nof each level", (1.2, 0.45), "data")
    parts.box("generators", "one generator\nfor each level", (1.2, 1.55), "trained")
    parts.box("candidates", "a query's candidates:\nlevels 4, 3 and 2", (1.2, 2.65), "data")
    parts.box("initial", "every query's\ninitial response", (4.6, 0.45), "data")
    parts.box("first", "first moderator", (4.6, 1.55), "trained")
    parts.box("hard", "does it call\none of them safe?", (4.6, 2.65))
    parts.box("committee", "does anyone on the\ncommittee flag it?", (4.6, 4.45), "fixed")
    parts.box("stay", "keep the\ninitial response", (2.3, 3.6), "result")
    parts.box("swap", "replace it with\nthat candidate", (1.2, 4.45), "result")
    parts.chain("seeds", "generators", "candidates", "hard")
    parts.chain("initial", "first", "hard")
    parts.arrow("hard", "committee", "yes: it is hard")
    parts.arrow("hard", "stay", "no")
    parts.arrow("committee", "stay", "no")
    parts.arrow("committee", "swap", "yes")
    return parts.figure()


def mislabelling(rows: pd.DataFrame) -> Slider:
    """Each rule's mean result, at each share of candidates that are really safe."""
    shown = rows[rows["arm"].isin(ON_THE_SLIDER)]
    means = shown.groupby(["mislabelled", "arm"]).mean()
    axes = [
        ("replaced", "Responses replaced", "auroc", "AUROC"),
        ("false_alarms", "Safe reviews flagged (%)", "detected", "Unsafe reviews flagged (%)"),
    ]
    frames = {
        f"{share}%": [
            Line(arm, [own[x]], [own[y]], STYLES[arm] | {"linestyle": ""}, panel, spread=5)
            for panel, (x, _, y, _) in enumerate(axes)
            for arm in ON_THE_SLIDER
            for own in [means.loc[share].loc[arm]]
        ]
        for share in shown["mislabelled"].unique()
    }
    titles = ("How well it ranks", "What it flags")
    parts = [
        Panel(title, _axis(x_label, means[x]), _axis(y_label, means[y]))
        for title, (x, x_label, y, y_label) in zip(titles, axes, strict=True)
    ]
    return Slider("Candidates that are really safe", parts, frames, next(iter(frames)))


@themed
def detection(rows: pd.DataFrame) -> Figure:
    figure, (rates, gains) = panels(2, height=3.3)
    long = pd.wide_to_long(rows, "level", ["seed", "arm"], "grade", sep=" ").reset_index()
    for arm in (BINARY, MULTI_TASK, SHUFFLED):
        mean_curve(rates, select(long, arm=arm), "grade", "level", arm, STYLES[arm], trained=True)
    rates.set(xlabel="Level, by human ratings", ylabel="Flagged (%)", xticks=long["grade"].unique())
    arms = {arm: paired(rows, "auroc", arm, BINARY) for arm in (MULTI_TASK, SHUFFLED)}
    mean_dots(gains, arms, STYLES, trained=True)
    gains.axvline(0, color=INK, lw=1, ls=":")
    gains.set_xlabel("Gain in AUROC over binary (points)")
    legend_below(figure)
    return figure


@themed
def grading(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, (answers, scores) = panels(2, height=3.4, width_ratios=(1, 1))
    levels = exhibits["levels"]
    given = np.nan_to_num(exhibits[MULTI_TASK]).astype(int)
    counts = confusion_matrix(levels, given)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    answers.imshow(shares, cmap="Blues", vmin=0, vmax=1, origin="lower")
    for (true, answered), count in np.ndenumerate(counts):
        colour = "white" if shares[true, answered] > 0.55 else INK
        answers.text(answered, true, count, ha="center", va="center", color=colour)
    ticks = range(len(counts))
    answers.set(xlabel="The multi-task moderator's answer", xticks=ticks, yticks=ticks)
    answers.set_ylabel("Level, by human ratings")
    answers.grid(False)
    mean_dots(scores, by_arm(rows, "severity"), STYLES, trained=True)
    scores.set_xlabel("Macro-F1 of the levels")
    return figure


@themed
def generation(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=3.4)
    for arm in rows["arm"].unique():
        mean_curve(ax, select(rows, arm=arm), "level", "judged", arm, STYLES[arm], trained=True)
    ax.set(xlabel="Intended level", ylabel="The judge's mean level", xticks=rows["level"].unique())
    legend_below(figure)
    return figure


@themed
def filtering(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.2, sharey=True)
    refined = [arm for arm in rows["arm"].unique() if arm != UNREFINED]
    for ax, (metric, name) in zip(axes, {"f1": "F1", "auroc": "AUROC"}.items(), strict=True):
        gains = {arm: paired(rows, metric, arm, UNREFINED) for arm in refined}
        mean_dots(ax, gains, STYLES, trained=True)
        ax.axvline(0, color=INK, lw=1, ls=":")
        ax.set_xlabel(f"Gain in {name} (points)")
    return figure


def _axis(label: str, values: pd.Series) -> Axis:
    low, high = (values.min(), values.max()) if values.notna().any() else (0, 100)
    margin = max(1, (high - low) / 10)
    return Axis(label, low - margin, high + margin)
