"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import by_arm, select
from trustbook.papers.power_dl.bandits import BASELINES, INSTANCES
from trustbook.plotting.series import curve, heatmap, mean_curve, mean_dots, record
from trustbook.plotting.text import number
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, plain_ticks, style, themed

STYLES = {
    "POWER-DL": style("method"),
    "POWER": style("method", 1),
    **{name: style("baseline", i) for i, name in enumerate(BASELINES)},
    "POWER, slower": style("control", 1),
    "POWER, smoothed": style("control", 2),
}


@themed
def first_look(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.4, sharey=True)
    stories = ("a bad arm wins once", "a good arm loses once")
    for ax, (name, instance), story in zip(axes, INSTANCES.items(), stories, strict=True):
        for shift, stage, role in ((-0.2, "before", "control"), (0.2, "after", "baseline")):
            heights = select(rows, instance=name, stage=stage)["probability"]
            ax.bar(np.arange(3) + shift, heights, 0.38, color=COLOURS[role], label=f"{stage} DPO")
            record(ax, stage, heights)
        ax.set_xticks(range(3), [f"{i}\nreward {r}" for i, r in enumerate(instance.rewards, 1)])
        ax.set(title=f"{name}: {story}", xlabel="Arm")
    axes[0].set_ylabel("Probability (%)")
    legend_below(figure)
    return figure


@themed
def hacking(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.7, sharey=True)
    for ax, name in zip(axes, INSTANCES, strict=True):
        own = select(rows, instance=name)
        for arm in BASELINES:
            rare = select(own, arm=arm, coverage="rare")
            mean_curve(ax, rare, "size", "misled", arm, STYLES[arm], trained=True)
        control = select(own, arm="DPO", coverage="fixed")
        label = "DPO, with arm 3 in 10% of comparisons"
        mean_curve(ax, control, "size", "misled", label, style("control"), trained=True)
        chance = rare.groupby("size")["chance"].first()
        look = {"color": INK, "linestyle": ":", "lw": 1}
        curve(ax, chance.index, chance, "chance of the one fluke", look)
        ax.set(title=name, xlabel="Comparisons in the dataset, $N$", xscale="log")
        plain_ticks(ax, chance.index)
    axes[0].set_ylabel("Datasets that mislead (%)")
    legend_below(figure)
    return figure


@themed
def one_pair(rows: pd.DataFrame, paths: dict[str, NDArray]) -> Figure:
    figure, axes = panels(2, height=3.8)
    steps = np.unique(np.geomspace(1, len(paths["margin"]) - 1, 40).astype(int))
    shares = sorted(rows["share"].unique(), reverse=True)
    for i, row in enumerate(rows.itertuples()):
        look = style("method" if row.gamma else "baseline", shares.index(row.share))
        name = f"{'dynamic' if row.gamma else 'fixed'} labels, μ = {row.share:g}"
        for ax, quantity in zip(axes, ("margin", "belief"), strict=True):
            curve(ax, steps, paths[quantity][steps, i], name, look)
    axes[0].set(xlabel="Step", xscale="log", ylabel="Margin $d$")
    axes[1].set(xlabel="Step", xscale="log", ylabel="Win rate that the labels imply, $q$")
    legend_below(figure, columns=2)
    return figure


@themed
def repairs(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 2, height=6.2)
    trained, top = select(rows, arm="trained"), 45
    sets = {"unlucky": "unlucky datasets", "overall": "all datasets"}
    places = [(metric, name) for metric in sets for name in INSTANCES]
    for ax, (metric, name) in zip(axes, places, strict=True):
        grid = select(trained, instance=name).pivot_table(metric, "eta", "gamma", dropna=False)
        image = heatmap(ax, grid, "shortfall", cmap="Oranges", vmin=0, vmax=top, origin="lower")
        for (y, x), value in np.ndenumerate(grid.to_numpy()):
            colour = "white" if value > 0.6 * top else INK
            ax.text(x, y, number(value, ".0f"), ha="center", va="center", color=colour)
        ax.set_xticks(range(grid.shape[1]), [f"{x:g}" for x in grid.columns])
        ax.set_yticks(range(grid.shape[0]), [f"{y:g}" for y in grid.index])
        ax.set(title=f"{name}, {sets[metric]}", xlabel="Label rate γ", ylabel="Pessimism η")
    figure.colorbar(image, ax=list(axes), label="Shortfall (hundredths of reward)", shrink=0.6)
    return figure


@themed
def language_model(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 2, height=5.6, sharex="col", sharey=True)
    trained = rows[rows["arm"] != "supervised"]
    labels = {"reward": "Gold reward (%)", "accuracy": "Held-out ranking accuracy (%)"}
    places = [(noise, metric) for noise in trained["noise"].unique() for metric in labels]
    for ax, (noise, metric) in zip(axes, places, strict=True):
        mean_dots(ax, by_arm(trained, metric, noise=noise), STYLES, trained=True)
        start = select(rows, arm="supervised")[metric].mean()
        ax.axvline(start, color=INK, lw=1, ls=":", label="before preference training")
        ax.set(title=f"{noise:.0%} of labels flipped", xlabel=labels[metric])
        ax.tick_params(labelbottom=True)
    figure.supylabel("Loss", fontsize=10)
    legend_below(figure)
    return figure


@themed
def labels(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(2, height=3.4, sharey=True)
    kinds = {
        "clean pairs": (style("method"), ~exhibits["flipped"]),
        "flipped pairs": (style("baseline"), exhibits["flipped"]),
    }
    for ax, beta, path in zip(axes, rows["beta"], exhibits["labels"], strict=True):
        history = np.vstack([np.ones_like(path[:1]), path])
        for name, (look, chosen) in kinds.items():
            own = history[:, chosen]
            ax.plot(own[:, :15], color=look["color"], lw=0.6, alpha=0.3)
            ax.plot(own.mean(axis=1), **look, label=name)
            record(ax, name, own.mean(axis=1), spread=own.std(axis=1))
        ax.set(title=f"β = {beta:g}", xlabel="Epoch", xticks=range(len(history)))
    axes[0].set_ylabel("Label $l$")
    legend_below(figure)
    return figure
