"""Rows and exhibits, drawn."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import select
from trustbook.plotting.diagram import Diagram
from trustbook.plotting.series import curve, mean_curve, record
from trustbook.plotting.slider import Axis, Line, Panel, Slider
from trustbook.plotting.text import number
from trustbook.plotting.theme import COLOURS, INK, legend_below, panels, style, themed

STYLES = {
    "AlphaEdit": style("method"),
    "MEMIT": style("baseline", 2),
    "cached MEMIT": style("baseline", 1) | {"color": "#009E73"},
    "one-batch MEMIT": style("control", 3),
    "no projection": style("control", 1),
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


def diagram() -> Figure:
    parts = Diagram(4.7, fixed="unchanged", trained="edited", result="the edit")
    parts.note("one block, at the token “Tower”", (1.4, 0.15))
    parts.box("token", "“The Eiffel Tower”,\nafter earlier blocks", (1.4, 0.7), "data")
    parts.box("widen", "attention, then\nthe MLP's first layer", (1.4, 1.65), "fixed")
    parts.box("matrix", "matrix $W$", (1.4, 2.75), "trained")
    parts.box("state", "the token's state $h$", (1.4, 3.65))
    parts.box("answer", "later blocks: “Rome”?", (1.4, 4.4), "fixed")
    parts.box("corpus", "keys of ordinary text", (4.9, 0.7), "data")
    parts.box("projector", "projector $P$", (4.9, 1.65))
    parts.box("change", "change $Δ$,\nwith $Δk ≈ r$", (4.9, 2.75), "result")
    parts.box("residual", "residual $r$", (4.9, 4.0))
    parts.chain("token", "widen")
    parts.arrow("widen", "matrix", "key $k$")
    parts.arrow("matrix", "state", "adds the value $Wk$")
    parts.chain("state", "answer")
    parts.chain("corpus", "projector", "change")
    parts.arrow("widen", "change", "$k$")
    parts.arrow("answer", "residual", "gradient", backward=True)
    parts.chain("residual", "change")
    parts.arrow("change", "matrix", "is added to")
    return parts.figure()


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


def thresholds(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Slider:
    """The first row of each exhibit is the unedited model's."""
    before, after = (Axis(f"Log-probability {when}", -16, 0.5) for when in ("before", "after"))
    names = {"answers": "a new answer", "text": "a token of unrelated text"}
    looks = {
        "answers": style("method") | {"linestyle": ""},
        "text": style("baseline", 2) | {"linestyle": ""},
    }
    diagonal = style("control", 2) | {"marker": ""}

    def lines(place: int) -> Iterator[Line]:
        for panel, (kind, name) in enumerate(names.items()):
            own = exhibits[kind]
            yield Line(name, own[0], own[place], looks[kind], panel, spread=0.3)
            yield Line("unchanged", (-16, 0), (-16, 0), diagonal, panel)

    return Slider(
        label="Directions left free",
        panels=[Panel(title, before, after) for title in ("Should rise", "Should not move")],
        frames={f"{own}%": list(lines(i)) for i, own in enumerate(rows["free"], start=1)},
        start="80%",
    )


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
    usual = select(rows, arm="AlphaEdit", factor=1)["probability"].mean()
    ax.axhline(usual, color=INK, lw=0.8, label="AlphaEdit's usual strength")
    ax.set(xscale="log", ylim=(-5, None), xlabel=KL, ylabel="Probability of the new answer (%)")
    legend_below(figure, 2)
    return figure


@themed
def sequence(rows: pd.DataFrame) -> Figure:
    return _over_edits(rows, ("AlphaEdit", "MEMIT", "cached MEMIT"))


@themed
def crowded(rows: pd.DataFrame) -> Figure:
    return _over_edits(rows, ("AlphaEdit", "one-batch MEMIT", "MEMIT", "cached MEMIT"))


def _over_edits(rows: pd.DataFrame, arms: tuple[str, ...]) -> Figure:
    """Seeds differ far more than editors do, so only the paired differences have intervals."""
    figure, axes = panels(3, 2, height=5.6)
    for place, metric in enumerate(("efficacy", "top1", "kl")):
        levels, leads = axes[place], axes[place + 3]
        wide = rows[rows["arm"].isin(arms)].pivot(index=["seed", "edits"], columns="arm")[metric]
        for arm in arms:
            grouped = wide[arm].groupby("edits")
            levels.plot(grouped.mean(), **STYLES[arm], label=arm)
            record(levels, arm, grouped.mean(), spread=3 * grouped.sem().fillna(0))
        leads.axhline(0, color=STYLES[arms[0]]["color"], lw=1)
        for turn, arm in enumerate(arms[1:]):
            lead = (wide[arm] - wide[arms[0]]).rename("lead").reset_index()
            # Side by side, so that no bar hides another.
            lead["edits"] += (turn - len(arms) / 2 + 1) * rows["edits"].max() / 18
            look = STYLES[arm] | {"linestyle": ""}
            mean_curve(leads, lead, "edits", "lead", arm, look, trained=True, label=None)
        levels.set(ylabel=METRICS[metric])
        leads.set(xlabel="Edits so far", ylabel=f"Difference from {arms[0]}")
        for ax in (levels, leads):
            ax.set_xlim(0, 1.12 * rows["edits"].max())
    axes[2].set_ylim(bottom=0)
    legend_below(figure, 4)
    return figure
