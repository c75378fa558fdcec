"""Rows and exhibits, drawn."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import by_arm, select
from trustbook.papers.tasar.attack_setup import GRAPH, ROBUST, USUAL
from trustbook.papers.tasar.attacks import BASELINES, BAYESIAN, OURS, STOPPED
from trustbook.papers.tasar.claims import black_box, through_graph
from trustbook.papers.tasar.experiments import COMPARED_ATTACKS, WITH_HEADS
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.text import number
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, plain_ticks, style, themed

STYLES = {
    **dict.fromkeys(COMPARED_ATTACKS, style("control", 2)),
    **dict.fromkeys((STOPPED, *BASELINES), style("baseline", 1)),
    **dict.fromkeys((OURS, BAYESIAN), style("method")),
}
NETWORKS = {name: style("control", i) for i, name in enumerate(USUAL)}
NETWORKS |= {GRAPH: style("baseline"), WITH_HEADS: style("method", 1)}
SUCCESS, RIVALS = "Victims' clips fooled (%)", 8


@themed
def anatomy(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, (weights, path, slopes) = panels(3, height=3.3)
    ranks = np.arange(1, RIVALS + 1)
    for shift, name, role, label in [
        (-0.2, "plain", "baseline", "surrogate alone"),
        (0.2, "heads", "method", "TASAR"),
    ]:
        weights.bar(ranks + shift, exhibits[name][:RIVALS], 0.4, color=COLOURS[role], label=label)
    weights.set(title="The heads", xlabel="Wrong class, likeliest first", xticks=ranks)
    weights.set_ylabel("Its gradient's share (%)")
    x, a, b = (exhibits[name] for name in ("position", "a", "b"))
    path.plot(x, ".", color=INK, label="captured")
    path.plot(
        range(2, len(x)),
        a[2:] * x[1:-1] + b[2:] * x[:-2],
        color=COLOURS["control"],
        lw=1.2,
        label="autoregression",
    )
    path.set(title="The dynamics", xlabel="Frame", ylabel="One coordinate (m)")
    for name, role in {"q": "baseline", "D": "method"}.items():
        slopes.plot(exhibits[name] / np.abs(exhibits["q"]).max(), color=COLOURS[role], lw=1.4)
    slopes.set(title="The motion gradient", xlabel="Frame", ylabel="Its gradient (scaled)")
    record(slopes, "jitter", rows["jitter"], spread=0.1 * rows["jitter"])
    legend_below(figure, 4)
    return figure


@themed
def smoothness(rows: pd.DataFrame, exhibits: dict[str, NDArray], attacks: pd.DataFrame) -> Figure:
    figure, (line, turns, scatter) = panels(3, height=3.7)
    for name in (GRAPH, WITH_HEADS, "MLP"):
        slope = np.gradient(exhibits[name], exhibits["shares"])
        line.plot(exhibits["shares"], slope, **NETWORKS[name] | {"marker": ""}, lw=1.3)
    line.set(xlabel="Random step (ε)", ylabel="Slope of one clip's log loss")
    for name, look in NETWORKS.items():
        # The line with heads lies on the plain ST-GCN's, which shows round it by being wider.
        size: dict[str, Any] = {"lw": 3.2, "ms": 9} if name == GRAPH else {"lw": 1.3}
        own = select(rows, arm=name)
        mean_curve(turns, own, "distance", "turn", name, look, trained=True, **size)
    turns.set(
        xlabel="Random step (ε)", ylabel="Turn of the gradient (°)", xlim=(0, None), ylim=(0, 90)
    )
    by_seed = select(black_box(attacks), arm="MI-FGSM").groupby(["surrogate", "seed"])
    means = by_seed[["turn", "success"]].mean()
    for name in USUAL:
        scatter.plot(*means.loc[name].to_numpy().T, **NETWORKS[name] | {"linestyle": ""}, alpha=0.8)
    scatter.set(xlabel="Turn over a step of ε (°)", ylabel=SUCCESS, xlim=(0, 90), ylim=(0, 100))
    legend_below(figure)
    return figure


@themed
def matrix(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.7, sharey=True)
    for ax, arm in zip(axes, ("MI-FGSM", OURS), strict=True):
        cells = select(rows, arm=arm).groupby(["surrogate", "victim"], sort=False)["success"]
        means = cells.mean().to_numpy().reshape(len(USUAL), -1)
        image = ax.imshow(means, vmin=0, vmax=100, cmap="viridis", aspect="auto")
        for (i, j), mean in np.ndenumerate(means):
            ax.text(
                j,
                i,
                number(mean, ".0f"),
                ha="center",
                va="center",
                color=INK if mean > 55 else "white",
            )
        ax.set_xticks(range(len(USUAL)), USUAL, rotation=25, ha="right")
        ax.set_yticks(range(len(USUAL)), USUAL)
        ax.set(title=arm, xlabel="Victim")
        ax.grid(False)
        record(ax, "success", means, spread=3 * cells.sem().fillna(0))
    axes[0].set_ylabel("Surrogate")
    figure.colorbar(image, ax=axes, label="Clips fooled (%)")
    return figure


@themed
def contest(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=4.6, sharey=True, width_ratios=(2, 1))
    labels = {"success": SUCCESS, "bones": "Change in a bone (mm)"}
    for ax, (metric, label) in zip(axes, labels.items(), strict=True):
        mean_dots(ax, by_arm(through_graph(rows), metric), STYLES, trained=True)
        ax.set(xlabel=label, xlim=(0, None))
    axes[0].set_ylabel("Attack")
    return figure


@themed
def defence(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, sharex=True, sharey=True)
    for ax, (victim, title) in zip(
        axes, {"CNN": "Plain CNN", ROBUST: "With TRADES"}.items(), strict=True
    ):
        for arm in rows["arm"].unique():
            own = select(rows, victim=victim, arm=arm)
            mean_curve(ax, own, "cm", "success", arm, STYLES[arm], trained=True)
        ax.set(title=title, xscale="log", xlabel="ε (cm)", ylim=(-3, 103))
        plain_ticks(ax, rows["cm"].unique())
    axes[0].set_ylabel("Clips fooled (%)")
    legend_below(figure)
    return figure
