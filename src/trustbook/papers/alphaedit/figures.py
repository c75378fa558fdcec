"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import per_seed, select
from trustbook.papers.alphaedit.claims import last
from trustbook.plotting.series import curve, mean_curve, mean_dots, record
from trustbook.plotting.text import number
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    "AlphaEdit": style("method"),
    "MEMIT": style("baseline", 0),
    "cached MEMIT": style("baseline", 1),
    "no projection": style("control", 2),
    "RECT": style("baseline", 3),
    "RECT, projected": style("method", 3),
}
KL, TOP_1 = "Held-out KL (nats)", "Top-1 accuracy (%)"
METRICS = {
    "efficacy": "Efficacy (%)",
    "top1": TOP_1,
    "generalisation": "Generalisation (%)",
    "specificity": "Specificity (%)",
    "fluency": "Fluency",
    "kl": KL,
}


@themed
def first_look(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(2, height=3.6, sharex=True, sharey=True)
    for ax, row in zip(axes, rows.to_dict("records"), strict=True):
        arm, before = row["arm"], exhibits["unedited"]
        ax.axline((0, 0), slope=1, color=INK, lw=0.8, ls=":")
        ax.plot(before, exhibits[arm], ".", color=STYLES[arm]["color"], alpha=0.6)
        ax.set(
            title=f"{arm}: {number(row['efficacy'], '.0f', '%')} of edits took",
            xlabel="Log-probability before",
        )
        moved = np.abs(exhibits[arm] - before).mean()
        record(ax, "mean change", [moved], spread=[moved / 10])
    axes[0].set_ylabel("Log-probability after")
    axes[0].locator_params(nbins=5)
    return figure


@themed
def two_neurons(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(2, height=3.8, sharey=True)
    first, second = np.meshgrid(*[np.linspace(-3, 3, 60)] * 2)
    for ax, row in zip(axes, rows.to_dict("records"), strict=True):
        change = row["first"] * first + row["second"] * second
        levels = np.linspace(-1.9, 1.9, 20)
        field = ax.contourf(first, second, change, levels, cmap="PuOr", extend="both")
        ax.plot(*exhibits["kept"], ".", color=INK, label="keys to preserve")
        star = {"color": "white", "mec": INK, "ms": 16, "label": "the key to edit"}
        ax.plot(*exhibits["key"], "*", **star)
        ax.set(title=row["arm"], xlabel="First neuron", aspect="equal", xlim=(-3, 3), ylim=(-3, 3))
        ax.grid(False)
        record(ax, "change", [row["first"], row["second"]])
    axes[0].set_ylabel("Second neuron")
    figure.colorbar(field, ax=axes, label="Change in the value, Δk", ticks=[-1, 0, 1], shrink=0.85)
    legend_below(figure)
    return figure


@themed
def spectrum(rows: pd.DataFrame, exhibits: dict[str, NDArray], tau: float) -> Figure:
    figure, (values, shares) = panels(2, height=3.3)
    for place, (layer, own) in enumerate(zip(rows["layer"], exhibits["values"], strict=True)):
        ranks = np.linspace(0, len(own) - 1, 200, dtype=int)
        curve(values, ranks + 1, own[::-1][ranks], f"layer {layer}", style("method", place % 5))
    values.axhline(tau, color=COLOURS["baseline"], lw=1.2, label=f"τ = {tau:g}")
    values.set(yscale="log", xlabel="Direction, from the most used", ylabel="Eigenvalue of C")
    names = {
        "directions": "directions",
        "corpus": "the corpus's keys",
        "held_out": "held-out keys",
        "subjects": "keys to edit",
    }
    means = rows[list(names)].mean()
    shares.bar_label(
        shares.barh(list(names.values()), means, color=COLOURS["method"]), fmt=" %.0f%%"
    )
    shares.set(xlabel="Share that lies in the null space (%)", xlim=(0, 105), ylim=(3.6, -0.6))
    record(shares, "shares", means, spread=np.full(len(means), 0.5))
    legend_below(figure, 4)
    return figure


@themed
def frontier(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=3.6)
    knobs = {"AlphaEdit": "τ", "no projection": "α", "MEMIT": "λ"}
    for arm, knob in knobs.items():
        own = select(rows, arm=arm)
        grouped = own.groupby("factor")[["kl", "probability"]]
        means, errors = grouped.mean(), grouped.sem().fillna(0)
        ax.plot(own["kl"], own["probability"], ".", color=STYLES[arm]["color"], alpha=0.25)
        ax.plot(means["kl"], means["probability"], **STYLES[arm], label=f"{arm}, varying {knob}")
        # MEMIT's curve runs just above AlphaEdit's, so their labels go to opposite sides.
        offset, side = ((-6, 4), "right") if arm == "MEMIT" else ((5, -10), "left")
        for factor, at in means.iterrows():
            look = {"textcoords": "offset points", "color": STYLES[arm]["color"], "fontsize": 8}
            ax.annotate(f"×{factor:g}", tuple(at), offset, ha=side, **look)
        for name in means:
            record(ax, f"{arm} {name}", means[name], spread=3 * errors[name])
    ax.set(xscale="log", ylim=(-5, None), xlabel=KL, ylabel="Probability of the new answer (%)")
    legend_below(figure)
    return figure


@themed
def sequence(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(3, 2, height=5.6, sharex=True)
    unedited = select(rows, arm="unedited")
    for ax, (metric, label) in zip(axes, METRICS.items(), strict=True):
        for arm in list(STYLES)[:4]:
            own = select(rows, arm=arm)
            lone = {"linestyle": ""} if own["edits"].nunique() == 1 else {}
            mean_curve(ax, own, "edits", metric, arm, STYLES[arm] | lone, trained=True)
        ax.axhline(unedited[metric].mean(), color=INK, lw=1, ls=":", label="unedited")
        ax.set(ylabel=label, xlim=(0, 1.05 * rows["edits"].max()))
    for ax in axes[3:]:
        ax.set_xlabel("Edits so far")
    legend_below(figure, 5)
    return figure


@themed
def one_line(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=2.2, sharey=True)
    short = last(rows, "RECT")
    for ax, metric in zip(axes, ("kl", "top1"), strict=True):
        arms = {arm: per_seed(short, metric, arm=arm) for arm in ("RECT", "RECT, projected")}
        mean_dots(ax, arms, STYLES, trained=True)
        ax.set_xlabel(METRICS[metric])
    axes[0].set(ylabel="Editor", xlim=(0, None))
    return figure
