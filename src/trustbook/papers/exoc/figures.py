"""Rows and exhibits, drawn."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import per_seed, select
from trustbook.papers.exoc.arms import DRAW, EXOC_ONE_HOT, FAST, HIDDEN, ONE_HOT, RIVALS
from trustbook.papers.exoc.claims import over_gamma, usual, usual_gamma
from trustbook.papers.exoc.comparison import LEVELS
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.slider import Axis, Line, Panel, Slider
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    "EXOC": style("method"),
    EXOC_ONE_HOT: style("method") | {"color": "#56B4E9", "marker": "P"},
    "Fair-K": style("baseline") | {"marker": "s"},
    ONE_HOT: style("baseline") | {"color": "#E69F00", "marker": "X"},
    "CLAIRE": style("baseline", 2) | {"color": "#CC79A7"},
    "Constant": style("control") | {"marker": "*"},
    "Full": style("control", 4) | {"color": INK},
    "Unaware": style("control") | {"marker": ">"},
    "Residuals": style("control", 3) | {"color": "#009E73"},
}
GROUP_STYLES = (style("control", 0), style("baseline", 1), style("method", 2))
LABELS = {"disparity": "Disparity between groups", "counterfactual": "Counterfactual gap"}
TITLES = {DRAW: "The authors' protocol", HIDDEN: "Test labels hidden"}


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


def diagram() -> Figure:
    parts = Diagram(4.1, data="observed", trained="hidden, inferred", result="output")
    parts.box("prediction", "prediction $Ŷ$", (0.85, 3.65), "result")
    parts.box("K", "knowledge\n$K$", (0.85, 1.95), "trained")
    parts.box("X", "features $X$\nGPA, LSAT", (0.85, 0.45), "data")
    parts.box("S", "race\n$S$", (3.15, 0.45), "data")
    parts.box("auxiliary", "auxiliary\nnode $S'$", (3.15, 1.95), "trained")
    parts.box("Y", "grade\n$Y$", (3.15, 3.55), "data")
    parts.box("control", "control\nnode $S''$", (5.4, 3.55), "trained")
    parts.box("loss", "control loss\n$(S' - S'')^2$", (5.4, 1.95))
    parts.chain("K", "auxiliary", "S", "X")
    parts.chain("K", "Y", "control")
    for start, end in [("K", "X"), ("auxiliary", "X"), ("auxiliary", "Y")]:
        parts.arrow(start, end)
    parts.arrow("loss", "auxiliary", backward=True)
    parts.arrow("loss", "control", backward=True)
    parts.arrow("K", "prediction", "regression")
    parts.note("pulls the two together,\nwith the weight γ", (5.4, 1.25))
    return parts.figure()


def distributions(exhibits: dict[str, NDArray], gamma: float, groups: Sequence[str]) -> Slider:
    """Each group's cumulative distribution of predictions, at each γ."""
    values = np.concatenate([own.ravel() for own in exhibits.values()])
    low, high = (np.nanmin(values), np.nanmax(values)) if np.isfinite(values).any() else (0, 1)
    places = np.linspace(low - 0.05, high + 0.05, 80)
    frames: dict[str, list[Line]] = {}
    for key, quantiles in exhibits.items():
        setting, protocol = key.split("; ")
        for name, own, look in zip(groups, quantiles, GROUP_STYLES, strict=False):
            below = 100 * np.interp(places, own, LEVELS, left=0, right=1)
            line = Line(name, places, below, look | {"marker": ""}, int(protocol == HIDDEN), 10)
            frames.setdefault(setting, []).append(line)
    x, y = Axis("Prediction", places[0], places[-1]), Axis("Share of the group below (%)", -2, 102)
    return Slider("γ", [Panel(title, x, y) for title in TITLES.values()], frames, f"{gamma:g}")


@themed
def trade_off(rows: pd.DataFrame, metric: str, protocols: list[str]) -> Figure:
    figure, axes = panels(len(protocols), height=4.4, sharey=True)
    for ax, protocol in zip(axes, protocols, strict=True):
        for arm in (own for own in STYLES if own in set(rows["arm"])):
            _arm(ax, select(rows, protocol=protocol, arm=arm), arm, metric)
        error = select(usual(rows, protocol), arm="EXOC")["rmse"].mean()
        for rival in (own for own in RIVALS if own in set(rows["arm"])):
            _extension(ax, select(rows, protocol=protocol, arm=rival), rival, metric, error)
        ax.set(title=TITLES[protocol], xlabel="Error (RMSE)")
    axes[0].set_ylabel(LABELS[metric])
    legend_below(figure, 4)
    return figure


@themed
def sweep(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(3, height=3.4, sharex=True)
    shown = [("disparity", DRAW), ("disparity", HIDDEN), ("real", DRAW)]
    fits = {"tuned fits": ("EXOC", style("method")), "fast fits": (FAST, style("baseline", 1))}
    axes[1].sharey(axes[0])
    for ax, (metric, protocol) in zip(axes, shown, strict=True):
        for name, (arm, look) in fits.items():
            own = over_gamma(rows, protocol, arm)
            mean_curve(ax, own, "gamma", metric, name, look, trained=True)
        ax.set(xlabel="γ", ylabel=LABELS.get(metric, "Not noise (%)"), title=TITLES[protocol])
    axes[2].set_title("Variance of a draw of K")
    legend_below(figure)
    return figure


@themed
def authors_schedule(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=2.9, sharey=True)
    exoc = over_gamma(rows, DRAW, "EXOC")
    gammas = dict.fromkeys([usual_gamma(rows), exoc["gamma"].max()])
    arms = {own: select(rows, arm=own) for own in ("Constant", "Full", "Unaware", "Fair-K")}
    arms |= {f"EXOC, γ = {own:g}": select(exoc, gamma=own) for own in gammas}
    styles = {name: STYLES.get(name, STYLES["EXOC"]) for name in arms}
    for ax, metric in zip(axes, ("disparity", "rmse"), strict=True):
        values = {name: per_seed(own, metric) for name, own in arms.items()}
        mean_dots(ax, values, styles, trained=True)
        ax.set_xlabel(LABELS.get(metric, "Error (RMSE)"))
    return figure


def _extension(ax: Axes, rows: pd.DataFrame, rival: str, metric: str, error: float) -> None:
    """The rival's noise line, fitted in squared error, and continued to a smaller `error`."""
    errors, values = rows.groupby("signal")[["rmse", metric]].mean().to_numpy().T
    if error < errors.min() and np.isfinite(values).all():
        line = np.polynomial.Polynomial.fit(errors**2, values, 1)
        beyond = np.linspace(error, errors.min())
        ax.plot(beyond, line(beyond**2), color=STYLES[rival]["color"], lw=4, alpha=0.3)


def _arm(ax: Axes, rows: pd.DataFrame, arm: str, metric: str) -> None:
    look, columns = STYLES[arm], ["rmse", metric]
    if arm in RIVALS:
        line = rows.groupby("signal")[columns].mean().to_numpy().T
        ax.plot(*line, color=look["color"], ls=look["linestyle"], lw=1.2, label=f"{arm} + noise")
    own = select(rows, signal=1)[columns]
    ax.plot(*own.mean(), look["marker"], color=look["color"], ms=8, label=arm)
    for name in columns:
        record(ax, f"{arm} {name}", [own[name].mean()], spread=[3 * own[name].sem()])
