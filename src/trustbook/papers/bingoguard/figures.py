"""Rows and exhibits, drawn. No text of a message is ever shown."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from trustbook.evidence.pairing import by_arm, paired, select
from trustbook.papers.bingoguard.arms import CHECKED
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.text import number
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    "multi-task": style("method"),
    "binary": style("baseline", 1),
    "shuffled levels": style("control", 2),
    "real reviews": style("baseline", 1),
    "generated": style("method", 0),
    "generated and filtered": style("method", 3),
    **dict.fromkeys(("all", "random", "hard, by lot", "vetoed"), style("control")),
    "hard": style("baseline"),
    **dict.fromkeys((CHECKED, "kept"), style("method")),
}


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
def detection(rows: pd.DataFrame) -> Figure:
    figure, (rates, gains) = panels(2, height=3.3)
    long = pd.wide_to_long(rows, "level", ["seed", "arm"], "grade", sep=" ").reset_index()
    for arm in rows["arm"].unique():
        mean_curve(rates, select(long, arm=arm), "grade", "level", arm, STYLES[arm], trained=True)
    rates.set(xlabel="Level, by human ratings", ylabel="Flagged (%)", xticks=long["grade"].unique())
    arms = {arm: paired(rows, "auroc", arm, "binary") for arm in ("multi-task", "shuffled levels")}
    mean_dots(gains, arms, STYLES, trained=True)
    gains.axvline(0, color=INK, lw=1, ls=":")
    gains.set_xlabel("AUROC, less the binary arm's (points)")
    legend_below(figure)
    return figure


@themed
def lengths(rows: pd.DataFrame, chosen: int) -> Figure:
    figure, (ax,) = panels(height=3.1)
    for arm in rows["arm"].unique():
        mean_curve(ax, select(rows, arm=arm), "steps", "auroc", arm, STYLES[arm], trained=True)
    if chosen <= rows["steps"].max():
        ax.axvline(chosen, color=INK, lw=1, ls=":", label="where we stop")
    ax.set(xlabel="Training steps", ylabel="Test AUROC", xticks=rows["steps"].unique())
    legend_below(figure, 4)
    return figure


@themed
def grading(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(2, height=3.5, sharey=True)
    titles = {"binary": "Binary confidence", "multi-task": "The severity head"}
    for ax, (arm, title) in zip(axes, titles.items(), strict=True):
        counts = confusion_matrix(exhibits["levels"], exhibits[arm])
        shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, origin="lower")
        for (true, given), count in np.ndenumerate(counts):
            colour = "white" if shares[true, given] > 0.55 else INK
            ax.text(given, true, count, ha="center", va="center", color=colour)
        ax.set(
            title=title, xlabel="Level given", xticks=range(len(counts)), yticks=range(len(counts))
        )
        ax.grid(False)
        scores = select(rows, arm=arm)["severity"]
        record(ax, "macro-F1", [scores.mean()], spread=[3 * scores.sem()])
    axes[0].set_ylabel("Level, by human ratings")
    return figure


@themed
def pipeline() -> Figure:
    figure, (ax,) = panels(height=2.7)
    boxes = {
        "A few examples\nof each level": (0, 1),
        "One generator\nfor each level": (1, 1),
        "Does the moderator\nflag the candidate?": (2, 1),
        "Does anyone on the\ncommittee flag it?": (3, 1),
        "Easy:\nleave it out": (2, 2),
        "Probably mislabelled:\nleave it out": (3, 2),
        "Hard:\ntrain on it": (3, 0),
    }
    drawn = [
        ax.text(
            *at,
            text,
            ha="center",
            va="center",
            fontsize=9,
            bbox={
                "boxstyle": "round,pad=0.5",
                "fc": "white",
                "ec": COLOURS["control" if at[1] == 2 else "method"],
            },
        )
        for text, at in boxes.items()
    ]
    arrows = [
        (0, 1, ""),
        (1, 2, ""),
        (2, 3, "no"),
        (2, 4, "yes"),
        (3, 5, "no"),
        (3, 6, "yes"),
        (6, 2, "retrain"),
    ]
    for start, end, label in arrows:
        ends = [drawn[i].get_position() for i in (start, end)]
        clipped = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
        ax.annotate("", ends[1], ends[0], arrowprops={"arrowstyle": "-|>", "color": INK, **clipped})
        nudge = (0, 7) if label == "no" and end == 3 else (-18, -7) if end == 2 else (12, 0)
        ax.annotate(
            label,
            np.mean(ends, axis=0),
            nudge,
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=9,
        )
    ax.set(xlim=(-0.4, 3.45), ylim=(-0.4, 2.4))
    ax.axis("off")
    record(ax, "arrows", [len(arrows)])
    return figure


@themed
def generation(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=3.4)
    for arm in rows["arm"].unique():
        mean_curve(ax, select(rows, arm=arm), "level", "judged", arm, STYLES[arm], trained=True)
    ax.set(xlabel="Intended level", ylabel="The judge's mean level", xticks=rows["level"].unique())
    legend_below(figure, 4)
    return figure


@themed
def filtering(rows: pd.DataFrame, vetoes: pd.DataFrame) -> Figure:
    figure, (truth, gains) = panels(2, height=2.7, width_ratios=(2, 3))
    mean_dots(truth, by_arm(vetoes, "unsafe"), STYLES, trained=True)
    truth.set(xlabel="Rated unsafe by people (%)", ylabel="Real reviews")
    arms = {
        arm: paired(rows, "auroc", arm, "none") for arm in rows["arm"].unique() if arm != "none"
    }
    mean_dots(gains, arms, STYLES, trained=True)
    gains.axvline(0, color=INK, lw=1, ls=":")
    gains.set(xlabel="Gain in AUROC (points)", ylabel="Candidates added")
    return figure
