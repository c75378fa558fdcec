"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from trustbook.evidence.pairing import by_arm, select
from trustbook.papers.con_j.claims import CUES, PAIRWISE, POINTWISE, reversed_column
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.slider import Axis, Line, Panel, Slider
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    "Con-J": style("method"),
    "authors' α": style("method", 1),
    "no hints": style("method", 2),
    "imitation": style("baseline", 3),
    "no rationale": style("control", 1),
    PAIRWISE: style("baseline", 2),
    POINTWISE: style("baseline", 3),
    "shuffled labels": style("control", 2),
    "untrained": style("control", 3),
}
ACCURACY = "Right verdicts (%)"


@themed
def first_look(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=3)
    right, sound = rows["right"], rows["right_steps"]
    kinds = {
        "right verdict, every step right": (right & sound, "o", COLOURS["method"]),
        "right verdict, a wrong step": (right & ~sound, "o", "white"),
        "wrong verdict": (~right, "X", COLOURS["baseline"]),
    }
    for name, (chosen, marker, fill) in kinds.items():
        edge = COLOURS["method" if marker == "o" else "baseline"]
        own = rows[chosen]
        ax.plot(own["question"], own["sample"], marker, ms=9, mfc=fill, mec=edge, label=name)
    ax.set(xlabel="Question", ylabel="Sampled judgment", yticks=rows["sample"].unique())
    ax.margins(x=0.02, y=0.08)
    ax.grid(False)
    record(ax, "right", [right.mean()], spread=[0.05])
    legend_below(figure)
    return figure


def diagram() -> Figure:
    parts = Diagram(4.5, result="minimised")
    parts.box("prompt", "a question and\ntwo answers", (1.0, 0.5), "data")
    parts.box("start", "untrained\njudge $π_0$", (3.2, 0.5), "fixed")
    parts.box("sampled", "8 sampled\njudgments", (1.0, 1.75))
    parts.box("hinted", "2 hinted\njudgments", (3.2, 1.75))
    parts.box("label", "which answer\nis better", (0.9, 3.9), "data")
    parts.box("pairs", "pairs: a right verdict\nand a wrong one", (2.3, 2.9))
    parts.box("loss", "DPO loss, and\nsupervised term", (5.35, 2.6), "result")
    parts.box("judge", "judge $π$", (4.0, 3.95), "trained")
    parts.chain("prompt", "start", "sampled", "pairs", "judge", "loss")
    parts.chain("start", "hinted", "pairs")
    parts.arrow("label", "pairs")
    parts.arrow("start", "loss", "reference", bend=-0.25)
    parts.arrow("loss", "judge", "gradient", bend=-0.55, backward=True)
    return parts.figure()


def supervised_term(rows: pd.DataFrame) -> Slider:
    lines = {
        "accuracy": ("right verdicts", style("method"), 0),
        "right_steps": ("rationales with every step right", style("control", 1), 0),
        "positive": ("positive judgments", style("method", 2), 1),
        "negative": ("negative judgments", style("baseline", 3), 1),
    }
    frames = {}
    for alpha, own in rows.groupby("alpha"):
        means = own.groupby("done").mean()
        frames[f"{alpha:g}"] = [
            Line(name, means.index, means[column], look, panel, spread=5)
            for column, (name, look, panel) in lines.items()
        ]
    x = Axis("Training done (%)", -2, 102)
    both = [
        Panel("On test questions", x, Axis("Share of the questions (%)", 0, 102)),
        Panel("On the training pairs", x, Axis("Mean probability (%)", 0, 102)),
    ]
    return Slider("The weight α", both, frames, start="0.1")


@themed
def sums(rows: pd.DataFrame) -> Figure:
    figure, (verdicts, steps) = panels(2, height=3.8, sharex=True, sharey=True)
    for ax, metric in ((verdicts, "accuracy"), (steps, "right_steps")):
        mean_dots(ax, by_arm(rows, metric, bias=0), STYLES, trained=True)
    verdicts.set(xlabel=ACCURACY, ylabel="Judge")
    steps.set_xlabel("Rationales with every step right (%)")
    verdicts.axvline(50, color=INK, lw=1, ls=":")
    return figure


@themed
def bias(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 2, height=5.8, sharex=True, sharey=True)
    for cue, row in zip(CUES, axes.reshape(2, 2), strict=True):
        own = rows[rows["cue"].isin(("none", cue))].assign(bias=100 * rows["bias"])
        tests = {"accuracy": "ordinary test", reversed_column(cue): "reversed test"}
        for ax, (metric, test) in zip(row, tests.items(), strict=True):
            for arm in select(rows, cue=cue)["arm"].unique():
                mean_curve(ax, select(own, arm=arm), "bias", metric, arm, STYLES[arm], trained=True)
            untrained = select(rows, arm="untrained")[metric].mean()
            ax.axhline(untrained, color=INK, lw=1, label="untrained")
            ax.set(title=f"{cue.capitalize()} bias, {test}", xticks=own["bias"].unique())
        row[0].set(ylabel=ACCURACY, ylim=(0, 102))
    for ax in axes[2:]:
        ax.set_xlabel("Biased training questions (%)")
    legend_below(figure, columns=5)
    return figure


@themed
def accuracies(rows: pd.DataFrame) -> Figure:
    figure, (clean, marked) = panels(2, height=3.8, sharey=True)
    found = by_arm(rows, "accuracy", bias=0)
    harmed = by_arm(rows, "adversarial", cue="prefix")
    absent = pd.Series(np.nan, index=found["Con-J"].index)
    mean_dots(marked, {arm: harmed.get(arm, absent) for arm in found}, STYLES, trained=True)
    mean_dots(clean, found, STYLES, trained=True)
    clean.set(title="Clean training, ordinary test", ylabel="Judge")
    marked.set_title("Biased training, reversed test")
    lowest = min(50, rows[["accuracy", "adversarial"]].min().min())
    for ax in (clean, marked):
        ax.set(xlabel=ACCURACY, xlim=(lowest - 5, 101))
        ax.axvline(50, color=INK, lw=1, ls=":")
    return figure
