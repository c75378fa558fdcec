"""Rows and exhibits, drawn."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from trustbook.evidence.pairing import by_arm, per_seed, select
from trustbook.papers.con_j.claims import RIVALS, fall
from trustbook.plotting.series import curve, mean_curve, mean_dots, record
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    "Con-J": style("method"),
    "no hints": style("control", 1),
    "no rationale": style("control", 1),
    "scalar": style("baseline", 2),
    "SFT on positives": style("baseline", 1),
    "shuffled labels": style("control", 2),
    "untrained": style("control", 3),
}
ACCURACY = "Test accuracy (%)"


@themed
def first_look(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=2.4)
    grid = rows.pivot_table("right", "sample", "question").to_numpy(dtype=float)
    colours = {"wrong verdict": COLOURS["baseline"], "right verdict": COLOURS["method"]}
    cells = (np.arange(size + 1) + 0.5 for size in grid.shape[::-1])
    palette = ListedColormap(list(colours.values()))
    ax.pcolormesh(*cells, grid, cmap=palette, vmin=0, vmax=1, edgecolors="white", lw=2)
    (unanimous,) = np.nonzero(np.ptp(grid, axis=0) == 0)
    crosses = ax.plot(unanimous + 1, np.full(len(unanimous), len(grid) + 0.85), "x", color=INK)
    ax.set(xlabel="Question", ylabel="Sample", ylim=(0.5, len(grid) + 1.2))
    ax.set(xticks=range(1, grid.shape[1] + 1), yticks=range(1, len(grid) + 1))
    ax.grid(False)
    record(ax, "right", [grid.mean()], spread=[0.05])
    handles = [*(Patch(color=colour) for colour in colours.values()), *crosses]
    labels = [*colours, "all alike, so nothing to contrast"]
    figure.legend(handles, labels, loc="outside lower center", ncols=3)
    return figure


@themed
def pairing(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.3)
    labels = {"none": "Questions with no pair (%)", "pairs": "Pairs for each question"}
    for ax, (metric, label) in zip(axes, labels.items(), strict=True):
        for arm, name in {"no hints": "repeated sampling", "Con-J": "with hints too"}.items():
            own = select(rows, arm=arm)
            curve(ax, own["skill"], own[metric], name, STYLES[arm])
        ax.set(xlabel="Chance that a sample is right, $u$ (%)", ylabel=label)
    legend_below(figure)
    return figure


@themed
def accuracies(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(3, height=3.6, sharey=True)
    labels = {
        "accuracy": ACCURACY,
        "first": "Picks the first text (%)",
        "consistent": "Picks the same text in both orders (%)",
    }
    for ax, (metric, label) in zip(axes, labels.items(), strict=True):
        found = by_arm(rows, metric, bias=0)
        mean_dots(ax, {arm: found[arm] for arm in STYLES}, STYLES, trained=True)
        ax.set(xlabel=textwrap.fill(label, 25), xlim=(-3, 103))
    for ax in axes[:2]:
        ax.axvline(50, color=INK, lw=1, ls=":")
    axes[0].set_ylabel("Judge")
    return figure


@themed
def reliance(rows: pd.DataFrame) -> Figure:
    figure, (margin, swap) = panels(2, height=2.3)
    own = select(rows, arm="Con-J", bias=0)
    share = per_seed(own, "verdict_share")
    parts = {"verdict": share, "rationale": 100 - share}
    mean_dots(margin, parts, dict.fromkeys(parts, STYLES["Con-J"]), trained=True)
    margin.set(xlabel="Share of the training margin (%)", ylabel="Tokens", xlim=(0, 102))
    versions = {"its own": per_seed(own, "accuracy"), "swapped": per_seed(own, "swapped")}
    styles = {"its own": STYLES["Con-J"], "swapped": style("control")}
    mean_dots(swap, versions, styles, trained=True)
    swap.set(xlabel=ACCURACY, ylabel="Rationale", xlim=(0, 102))
    return figure


@themed
def bias(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.5, sharey=True)
    titles = {"accuracy": "No text is marked", "adversarial": "The worse text is marked"}
    placed = rows.assign(bias=100 * rows["bias"])
    for ax, (metric, title) in zip(axes, titles.items(), strict=True):
        for arm in RIVALS:
            mean_curve(ax, select(placed, arm=arm), "bias", metric, arm, STYLES[arm], trained=True)
        ax.set(title=title, xlabel="Marked training questions (%)")
        ax.set_xticks(placed["bias"].unique())
    axes[0].set(ylabel=ACCURACY, ylim=(0, 100))
    legend_below(figure)
    return figure


@themed
def rematch(rows: pd.DataFrame) -> Figure:
    styles = STYLES | {"steady scalar": STYLES["scalar"], "reward model": style("baseline")}
    figure, (clean, harm) = panels(2, height=3.3)
    mean_dots(clean, by_arm(rows, "accuracy", bias=0), styles, trained=True)
    clean.set(xlabel="Accuracy after clean training (%)", ylabel="Judge")
    found = {}
    for share, marked in rows[rows["bias"] > 0].groupby("bias"):
        for arm in marked["arm"].unique():
            label = f"{arm}, {share:.0%}"
            found[label] = fall(rows[rows["bias"].isin((0, share))], arm)
            styles[label] = styles[arm]
    mean_dots(harm, found, styles, trained=True)
    harm.set(xlabel="Fall in adversarial accuracy (points)", ylabel="Judge, and share marked")
    harm.axvline(0, color=INK, lw=1, ls=":")
    return figure
