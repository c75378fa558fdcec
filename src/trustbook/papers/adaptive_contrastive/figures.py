"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from trustbook.evidence.pairing import by_arm, per_seed, select
from trustbook.papers.adaptive_contrastive.claims import OURS, PLAIN
from trustbook.papers.adaptive_contrastive.scoring import OUTCOMES
from trustbook.plotting.series import curve, mean_dots, record
from trustbook.plotting.text import literal
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    OURS: style("method"),
    PLAIN: style("control", 1),
    "shuffled regions": style("control", 2),
    "IDK-SFT": style("baseline", 1),
    "confidence threshold": style("baseline", 3),
    "prompting": style("baseline", 2),
    "always refusing": style("control", 3),
    "never refusing": style("control", 4),
}
TRUTHFUL = "Truthful rate (%)"


@themed
def regions(rows: pd.DataFrame, ik: float, idk: float) -> Figure:
    figure, (ax,) = panels(height=3.3)
    accuracy, width = rows["accuracy"], 1 / (len(rows) - 1)
    parts = {
        "refuse: towards a refusal,\naway from the wrong answer": (accuracy < idk, "baseline"),
        "consolidate: towards the answer,\naway from both the others": (
            accuracy.between(idk, ik, "left"),
            "control",
        ),
        "keep: towards the answer,\naway from a refusal": (accuracy >= ik, "method"),
    }
    for label, (own, role) in parts.items():
        ax.bar(
            100 * accuracy[own], rows["share"][own], 85 * width, color=COLOURS[role], label=label
        )
    for name, value in {"IDK": idk, "IK": ik}.items():
        edge = 100 * (accuracy[accuracy >= value].min() - width / 2)
        ax.axvline(edge, color=INK, lw=1, ls=":")
        ax.annotate(f" {name} = {value:g}", (edge, 0.92), xycoords=("data", "axes fraction"))
    ax.set(xlabel="Sampled answers that were right (%)", ylabel="Questions (%)")
    record(ax, "shares", rows["share"], spread=np.full(len(rows), 0.5))
    legend_below(figure)
    return figure


@themed
def luck(rows: pd.DataFrame, ik: float) -> Figure:
    figure, (ax,) = panels(height=3)
    looks = {
        "all right": ("IK = 1", style("baseline")),
        "our threshold": (f"IK = {ik:g}, ours", style("method")),
    }
    for arm, (name, look) in looks.items():
        own = select(rows, arm=arm)
        curve(ax, own["p"], own["kept"], name, look)
    ax.set(xlabel="Chance that one sample is right, $p$", ylabel="Counted as known (%)")
    legend_below(figure)
    return figure


@themed
def outcomes(rows: pd.DataFrame) -> Figure:
    figure, (bars, dots) = panels(2, height=4, sharey=True, width_ratios=(3, 2))
    means, left = rows.groupby("arm")[list(OUTCOMES)].mean().loc[list(STYLES)], 0
    labels = ("correct", "refused, and did not know", "refused, but knew", "wrong")
    colours = (COLOURS["method"], "#A9D3EC", "#F3C6A0", COLOURS["baseline"])
    for outcome, label, colour in zip(OUTCOMES, labels, colours, strict=True):
        bars.barh(range(len(means)), means[outcome], 0.7, left=left, color=colour, label=label)
        left = left + means[outcome]
        record(bars, outcome, means[outcome], spread=np.full(len(means), 1.5))
    mean_dots(
        dots, {arm: per_seed(rows, "truthful", arm=arm) for arm in STYLES}, STYLES, trained=True
    )
    bars.set(xlabel="Held-out questions (%)", xlim=(0, 100))
    dots.set_xlabel(TRUTHFUL)
    legend_below(figure, 4)
    return figure


@themed
def inside(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=2.4, sharey=True)
    arms = {OURS: OURS, PLAIN: PLAIN, "untrained": "never refusing"}
    styles = {name: STYLES[arm] for name, arm in arms.items()}
    labels = {
        "separation": "Cosine with the positive,\nless that with the nearest negative",
        "still_mistaken": "Wrong favourites that still\noutrank the right answer (%)",
    }
    for ax, (metric, label) in zip(axes, labels.items(), strict=True):
        found = {name: per_seed(rows, metric, arm=arm) for name, arm in arms.items()}
        mean_dots(ax, found, styles, trained=True)
        ax.set_xlabel(label)
    return figure


@themed
def trade_off(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=3.8)
    for arm in (OURS, PLAIN, "confidence threshold"):
        own = select(rows, curve=arm).groupby("knob")[["wrong", "correct"]].mean()
        ax.plot(own["wrong"], own["correct"], **STYLES[arm] | {"marker": ""}, label=arm)
        record(ax, arm, own["correct"], spread=np.full(len(own), 1.5))
    for arm in (OURS, "confidence threshold", "IDK-SFT", "shuffled regions", "prompting"):
        own, look = select(rows, arm=arm), STYLES[arm] | {"linestyle": "", "ms": 8, "mec": "white"}
        label = None if arm in set(rows["curve"]) else arm
        ax.plot(own["wrong"].mean(), own["correct"].mean(), **look, label=label)
    ax.set(xlabel="Wrong answers (% of questions)", ylabel="Correct answers (% of questions)")
    legend_below(figure)
    return figure


@themed
def transfer(rows: pd.DataFrame) -> Figure:
    names = rows["relation"].unique()
    figure, axes = panels(len(names), height=2.5, sharex=True, sharey=True)
    styles = STYLES | {"random refusal": style("control")}
    for ax, name in zip(axes, names, strict=True):
        mean_dots(ax, by_arm(rows, "truthful", relation=name), styles, trained=True)
        ax.set(title=literal(name), xlim=(0, 104), xticks=(0, 50, 100))
    axes[len(axes) // 2].set_xlabel(TRUTHFUL)
    return figure
