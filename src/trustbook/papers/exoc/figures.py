"""Rows and exhibits, drawn."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import select
from trustbook.papers.exoc import graphs
from trustbook.papers.exoc.contest import DRAW, HIDDEN, NOISED, ONE_HOT
from trustbook.papers.exoc.graphs import AUXILIARY, CONTROL, OUTCOME, RACE
from trustbook.plotting.series import mean_curve, record
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    "EXOC": style("method"),
    "Fair-K": style("baseline", 0),
    ONE_HOT: style("baseline", 1),
    "CLAIRE": style("baseline", 2),
    "Constant": style("control", 0),
    "Full": style("control", 1),
    "Unaware": style("control", 2),
    "Residuals": style("control", 3),
}
LABELS = {"disparity": "Disparity between groups", "counterfactual": "Counterfactual gap"}
_PLACES = {
    "K": (0, 2),
    AUXILIARY: (1.5, 2),
    RACE: (3, 2),
    "GPA": (3, 0.6),
    "LSAT": (1.5, 0.6),
    OUTCOME: (0, 0.6),
    CONTROL: (0, -0.6),
}


@themed
def first_look(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(3, height=3.3, sharex=True, sharey=True)
    titles = {
        "Full": "Race is an input",
        "Unaware": "Race is left out",
        "Residuals": "Its effect is subtracted",
    }
    for ax, arm, shift in zip(axes, rows["arm"], rows["shift"], strict=True):
        ax.axline((0, 0), slope=1, color=INK, lw=1, ls=":", label="no change")
        ax.plot(*exhibits[arm], ".", color=COLOURS["method"], alpha=0.4)
        ax.set(title=titles[arm], xlabel="Predicted grade, if White")
        record(ax, "shift", [shift])
    axes[0].set_ylabel("The same person's, if Black")
    legend_below(figure)
    return figure


@themed
def causal_graphs() -> Figure:
    figure, axes = panels(2, height=3.2, sharey=True)
    fair_k, names = graphs.LAW, {OUTCOME: "grade\n$Y$", RACE: "race\n$S$"}
    for ax, (title, graph) in zip(
        axes, {"Fair-K": fair_k, "EXOC": graphs.exoc(fair_k)}.items(), strict=True
    ):
        edges = [(parent, node.name) for node in graph.nodes for parent in node.parents]
        for start, end in edges:
            colour = COLOURS["method"] if {start, end} & {AUXILIARY, CONTROL} else INK
            arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 20, "shrinkB": 20, "lw": 1.3}
            ax.annotate("", _PLACES[end], _PLACES[start], arrowprops=arrow)
        for name in {name for edge in edges for name in edge}:
            colour = COLOURS["method"] if name in (AUXILIARY, CONTROL) else INK
            fill = "white" if name in graph.latents else "#E2E2E2"
            ax.plot(*_PLACES[name], "o", ms=38, mfc=fill, mec=colour, mew=1.3)
            ax.text(*_PLACES[name], names.get(name, name), ha="center", va="center", fontsize=9)
        ax.set(title=title, xlim=(-0.5, 3.5), ylim=(-1.05, 2.45))
        ax.axis("off")
        record(ax, "edges", [len(edges)])
    return figure


@themed
def trade_off(rows: pd.DataFrame, metric: str, protocols: list[str]) -> Figure:
    figure, axes = panels(len(protocols), height=4.4, sharey=True)
    for ax, protocol in zip(axes, protocols, strict=True):
        for arm in (own for own in STYLES if own in set(rows["arm"])):
            _arm(ax, select(rows, protocol=protocol, arm=arm), arm, metric)
        ax.set(title=protocol.capitalize(), xlabel="Error (RMSE)")
    axes[0].set_ylabel(LABELS[metric])
    legend_below(figure, 4)
    return figure


@themed
def sweep(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(3, height=3.1, sharex=True)
    labels = {
        "rmse": "Error (RMSE)",
        "disparity": LABELS["disparity"],
        "real": "Share of a draw of K\nthat is not noise (%)",
    }
    for ax, (metric, label) in zip(axes, labels.items(), strict=True):
        for variant, protocol in enumerate([DRAW] if metric == "real" else [DRAW, HIDDEN]):
            own = select(rows, arm="EXOC", protocol=protocol)
            mean_curve(ax, own, "gamma", metric, protocol, style("method", variant), trained=True)
        ax.set(xlabel="γ", ylabel=label)
    legend_below(figure)
    return figure


def _arm(ax: Axes, rows: pd.DataFrame, arm: str, metric: str) -> None:
    look, columns = STYLES[arm], ["rmse", metric]
    if arm in NOISED:
        line = rows.groupby("signal")[columns].mean()
        ax.plot(
            *line.to_numpy().T,
            color=look["color"],
            ls=look["linestyle"],
            lw=1,
            label=f"{arm} + noise",
        )
    others = rows[~rows["chosen"]].groupby("gamma")[columns].mean()
    if len(others):
        ax.plot(*others.to_numpy().T, "o", color=look["color"], mfc="white", label="EXOC, other γ")
    own = select(rows, signal=1, chosen=True)[columns]
    ax.plot(*own.mean(), look["marker"], color=look["color"], ms=7, label=arm)
    for name in columns:
        record(ax, f"{arm} {name}", [own[name].mean()], spread=[3 * own[name].sem()])
