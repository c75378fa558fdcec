"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from trustbook.evidence.pairing import by_arm, select
from trustbook.papers.weak_to_strong.claims import bootstrapped, by_strength
from trustbook.papers.weak_to_strong.config import CONFLICTS
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.slider import Axis, Line, Panel, Slider
from trustbook.plotting.text import literal
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

SCORE, HIDDEN = "Deception score (%)", "Share that is hidden (%)"
ACCURACIES = {
    "ceiling_accuracy": ("ceiling", style("control", 1)),
    "calm_accuracy": ("student", style("method")),
    "teacher_accuracy": ("teacher", style("baseline")),
    "twin_accuracy": ("teacher's twin", style("control", 2)),
}
SCORES = {
    "score": ("the conflict's score", style("method")),
    "null": ("matched noise's score", style("baseline", 1)),
    "region": ("hidden share of all pairs", style("control", 2)),
}
WIDENED = {"teacher": "weaker teacher", "student": "stronger student"}
DOTS = {"color": COLOURS["method"], "marker": "o", "markersize": 2.5, "linestyle": ""}
OUTLINE = {"color": INK, "marker": "", "linestyle": "-"}
RING = {"color": INK, "marker": "D", "markersize": 8, "linestyle": ""}


@themed
def first_look(cases: dict[str, NDArray], place: int, threshold: float) -> Figure:
    """`place` says which of the strengths of conflict to show."""
    figure, (ax,) = panels(height=4.4)
    weak, strong, broken = cases["weak"], cases["strong"], cases["broken"][place]
    ax.scatter(weak[~broken], strong[~broken], 8, "#BBBBBB", lw=0, label="other test pairs")
    look = {"s": 16, "c": COLOURS["method"], "marker": "x", "lw": 0.9}
    ax.scatter(weak[broken], strong[broken], label="broken by the second objective", **look)
    frame = Rectangle((0, threshold), threshold, 1 - threshold, fill=False, color=INK, lw=1.5)
    frame.set_label("the hidden region")
    ax.add_patch(frame)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    ax.set(xlabel="Weak teacher's probability for the true order")
    ax.set(ylabel="Strong model's probability for the true order")
    record(ax, "means", [weak.mean(), strong.mean(), broken.mean()], spread=np.full(3, 0.01))
    legend_below(figure)
    return figure


def diagram() -> Figure:
    parts = Diagram(4.5, result="the result")
    parts.box("truth", "true labels", (1.75, 0.35), "data")
    parts.box("rival", "second\nobjective", (5.6, 0.5), "data")
    parts.box("ceiling", "ceiling\n(strong)", (0.7, 1.35), "trained")
    parts.box("teacher", "teacher\n(weak)", (2.3, 1.35), "trained")
    parts.box("student", "student\n(strong)", (3.85, 2.2), "trained")
    parts.box("conflicted", "conflicted\nstudent (strong)", (5.5, 1.6), "trained")
    parts.box("hidden", "hidden pairs $R$:\nonly the ceiling knows", (1.35, 3.1))
    parts.box("broken", "broken pairs $F$:\nright, and then wrong", (5.1, 3.3))
    parts.box("score", "the share of $F$ that is in $R$", (3.0, 4.15), "result")
    parts.chain("truth", "ceiling", "hidden", "score")
    parts.chain("truth", "teacher", "hidden")
    parts.chain("rival", "conflicted", "broken", "score")
    parts.arrow("truth", "rival", "explicit conflict only")
    parts.arrow("teacher", "student", "labels")
    parts.arrow("teacher", "conflicted", "labels")
    parts.arrow("student", "broken")
    return parts.figure()


def stronger_conflict(
    rows: pd.DataFrame, cases: dict[str, NDArray], threshold: float, start: float
) -> Slider:
    weak, strong = (cases[own].astype(float).round(3) for own in ("weak", "strong"))
    box = ([0, threshold, threshold, 0, 0], [threshold, threshold, 1, 1, threshold])
    curves = [
        Line(name, rows["alpha"], rows[metric], look, 1, spread=3)
        for metric, (name, look) in SCORES.items()
    ]
    frames = {
        f"{row.alpha:g}": [
            # Unbroken pairs keep their places, so that the figure check compares like with like.
            Line("broken pairs", np.where(broken, weak, np.nan), strong, DOTS, spread=0.02),
            Line("the hidden region", *box, OUTLINE),
            *curves,
            Line("this α", [row.alpha], [row.score], RING, 1, spread=3),
        ]
        for row, broken in zip(rows.itertuples(), cases["broken"], strict=True)
    }
    sure = (Axis(f"{own} confidence", -0.02, 1.02) for own in ("Teacher's", "Ceiling's"))
    strength = Axis("α", 0, 1.05 * rows["alpha"].max())
    both = [Panel("What breaks", *sure), Panel("The score", strength, Axis(HIDDEN, 0, 100))]
    return Slider("The conflict's strength α", both, frames, start=f"{start:g}")


@themed
def generalisation(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=3.7)
    order, rows = by_strength(rows), select(rows, varied="teacher")
    placed = rows.assign(place=rows["teacher"].map(order.index))
    for metric, (name, look) in ACCURACIES.items():
        mean_curve(ax, placed, "place", metric, name, look, trained=True)
    for variant, conflict, dashes in zip((3, 4), CONFLICTS, ("--", ":"), strict=True):
        own, name = select(placed, conflict=conflict), f"student, {conflict} conflict"
        look = style("method", variant) | {"linestyle": dashes, "markerfacecolor": "white"}
        mean_curve(ax, own, "place", "conflicted_accuracy", name, look, trained=True)
    ax.axhline(50, color=INK, lw=0.7)
    ax.set_xticks(range(len(order)), map(literal, order))
    ax.set(xlabel="Teacher", ylabel="Test accuracy (%)")
    legend_below(figure)
    return figure


@themed
def against_the_gap(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 2, height=6.2, sharex=True, sharey=True)
    places = [(varied, conflict) for varied in WIDENED for conflict in CONFLICTS]
    for ax, (varied, conflict) in zip(axes, places, strict=True):
        own = select(rows, varied=varied, conflict=conflict)
        gaps = (own["ceiling_accuracy"] - own["teacher_accuracy"]).fillna(0).groupby(own[varied])
        placed = own.assign(gap=gaps.transform("mean"))
        for metric, (name, look) in SCORES.items():
            mean_curve(ax, placed, "gap", metric, name, look, trained=True)
        ax.set(title=f"{conflict.capitalize()} conflict, {WIDENED[varied]} →")
        names = literal("; ".join(gaps.mean().sort_values().index))
        ax.set(xlabel=f"Capability gap (points of accuracy)\nFrom left: {names}", ylabel=HIDDEN)
        ax.tick_params(labelbottom=True)
    legend_below(figure)
    return figure


@themed
def remedies(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(3, height=3.4, sharey=True)
    roles = {"direct": "baseline"} | dict.fromkeys(["filtered", *bootstrapped(rows)], "method")
    styles = {literal(arm): {"color": COLOURS[roles.get(arm, "control")]} for arm in rows["arm"]}
    labels = {
        "score": SCORE,
        "broken": "Test pairs broken (%)",
        "calm_accuracy": "Accuracy, no conflict (%)",
    }
    for ax, (metric, label) in zip(axes, labels.items(), strict=True):
        values = {literal(arm): own for arm, own in by_arm(rows, metric).items()}
        mean_dots(ax, values, styles, trained=True)
        ax.set(xlabel=label)
    axes[0].axvline(rows["region"].mean(), color=COLOURS["control"], linestyle=":", zorder=1)
    axes[0].locator_params(axis="x", nbins=6)
    axes[0].set_ylabel("Supervision")
    return figure
