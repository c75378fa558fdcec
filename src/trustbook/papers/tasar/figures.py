"""Rows and exhibits, drawn."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import by_arm, paired, select
from trustbook.papers.tasar.arms import (
    BASELINES,
    BAYESIAN,
    CODED,
    DYNAMICS_CONTROLS,
    NEITHER,
    NO_INTERCEPTS,
    OURS,
    RANDOM,
    SOFTENED,
    STOPPED,
    UNSAMPLED,
)
from trustbook.papers.tasar.attack_setup import GRAPH, ROBUST, USUAL
from trustbook.papers.tasar.claims import black_box, through_graph
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.slider import Axis, Line, Panel, Slider
from trustbook.plotting.text import number
from trustbook.plotting.theme import (
    INK,
    Style,
    legend_below,
    panels,
    plain_ticks,
    style,
    themed,
)

ATTACKS = (RANDOM, STOPPED, *BASELINES, OURS, CODED)
ABLATIONS = (SOFTENED, UNSAMPLED, BAYESIAN, OURS, NO_INTERCEPTS, *DYNAMICS_CONTROLS)
STYLES = {
    **dict.fromkeys((*ATTACKS, *ABLATIONS), style("control", 2)),
    **dict.fromkeys((STOPPED, *BASELINES), style("baseline", 1)),
    **dict.fromkeys((OURS, CODED, BAYESIAN), style("method")),
}
NETWORKS = {
    name: style("control", i) | {"color": colour, "linestyle": ""}
    for i, (name, colour) in enumerate(
        zip(USUAL, ("#D55E00", "#CC79A7", "#009E73", "#56B4E9", INK), strict=True)
    )
}
SUCCESS = "Victims' clips fooled (%)"


def diagram() -> Figure:
    parts = Diagram(4.3, trained="trained beforehand", fixed="frozen", result="maximised")
    parts.box("clip", "attacked\nclip", (0.8, 0.55), "data")
    parts.box("surrogate", "surrogate\n$f$", (2.85, 0.55), "fixed")
    parts.box("heads", "3 heads, with 20\nnoisy copies each", (5.25, 0.55), "trained")
    parts.box("loss", "mean\nloss", (5.25, 2.1), "result")
    parts.box("motion", "motion\ngradient", (2.85, 2.1))
    parts.box("step", "step along\nits sign", (0.8, 2.1))
    parts.box("clean", "clean\nclip", (0.8, 3.65), "data")
    parts.box("dynamics", "fitted dynamics\n$A$, $C$, $D$", (2.85, 3.65), "fixed")
    parts.arrow("clip", "surrogate")
    parts.arrow("surrogate", "heads")
    parts.arrow("heads", "loss")
    parts.arrow("loss", "motion", "gradient $q$", backward=True)
    parts.arrow("motion", "step", backward=True)
    parts.arrow("step", "clip", backward=True)
    parts.chain("clean", "dynamics", "motion")
    parts.arrow("clean", "step", "stay within ε")
    return parts.figure()


def mixtures(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Slider:
    gradients = exhibits["gradients"]
    scaled = gradients / np.abs(gradients).max(axis=1, keepdims=True).clip(min=1e-30)
    frames, success = np.arange(scaled.shape[1]), rows["success"].to_numpy()
    bare: Style = {"marker": ""}
    dot = style("method") | {"linestyle": "", "markersize": 10}
    lines = {
        f"{share:g}": [
            Line("plain gradient", frames, scaled[0], style("baseline", 1) | bare, spread=1),
            Line("motion gradient", frames, own, style("method") | bare, spread=1),
            Line("every setting", rows["share"], success, style("control", 2), 1, spread=10),
            Line("this setting", [share], [fooled], dot, 1, spread=10),
        ]
        for share, fooled, own in zip(rows["share"], success, scaled, strict=True)
    }
    low, high = np.nan_to_num([success.min() - 5, success.max() + 5])
    first = Panel(
        "One coordinate", Axis("Frame", 0, frames[-1]), Axis("Gradient (scaled)", -1.1, 1.1)
    )
    second = Panel(
        "The whole attack",
        Axis("Weight of the motion, w1 + w2", -0.05, 1.05),
        Axis(SUCCESS, max(0, round(low)), max(1, round(high))),
    )
    return Slider("Weight of the motion", [first, second], lines, start="0.75")


@themed
def roughness(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=3.7, sharey=True)
    by_seed = select(black_box(rows), arm="MI-FGSM").groupby(["surrogate", "seed"])
    means = by_seed[["rise", "turn", "success"]].mean()
    for ax, measure in zip(axes, ("rise", "turn"), strict=True):
        for name in USUAL:
            own = means.loc[name]
            ax.plot(own[measure], own["success"], **NETWORKS[name], ms=6, alpha=0.8, label=name)
    axes[0].set(title="In the weights", xlabel="Rise in the loss", ylabel=SUCCESS, xscale="log")
    axes[1].set(title="In the clip", xlabel="Turn of the gradient (°)", xlim=(0, 90), ylim=(0, 100))
    turns = means["turn"].groupby("surrogate")
    record(axes[1], "turn", turns.mean(), spread=3 * turns.sem().fillna(0))
    legend_below(figure, len(USUAL))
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
def attacks(rows: pd.DataFrame) -> Figure:
    figure, (fooled, lead) = panels(2, height=3.7, sharey=True)
    success = by_arm(through_graph(rows), "success")
    mean_dots(fooled, {name: success[name] for name in ATTACKS}, STYLES, trained=True)
    mean_dots(lead, _leads(rows, ATTACKS, "I-FGSM"), STYLES, trained=True)
    fooled.set(xlabel=SUCCESS, xlim=(0, None), ylabel=f"Attack through the {GRAPH}")
    lead.set_xlabel("Lead over I-FGSM (points)")
    lead.axvline(0, color=INK, lw=0.8)
    return figure


@themed
def ablations(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, height=3.7)
    mean_dots(ax, _leads(rows, ABLATIONS, NEITHER), STYLES, trained=True)
    ax.set(xlabel="Lead in transfer over the attack with neither remedy (points)", ylabel="Attack")
    ax.axvline(0, color=INK, lw=0.8)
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


def _leads(rows: pd.DataFrame, arms: Sequence[str], control: str) -> dict[str, pd.Series]:
    return {arm: paired(through_graph(rows), "success", arm, control) for arm in arms}
