"""Rows and exhibits, drawn."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.evidence.pairing import by_arm, select
from trustbook.papers.unlearnable_examples.claims import POISONS
from trustbook.papers.unlearnable_examples.experiments import EQUAL_LOSS
from trustbook.plotting.series import mean_curve, mean_dots, record
from trustbook.plotting.text import number
from trustbook.plotting.theme import (
    COLOURS,
    INK,
    Style,
    legend_below,
    panels,
    plain_ticks,
    style,
    themed,
)

ACCURACY = "Accuracy on clean images (%)"


def _look(arm: str) -> Style:
    poisoned = arm.split()[0] in POISONS
    return style("baseline" if "JPEG" in arm else "method" if poisoned else "control")


@themed
def first_look(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    arms = ("clean", "random noise", *POISONS)
    figure, axes = panels(len(arms), height=3.9)
    for ax, arm in zip(axes, arms, strict=True):
        accuracy = select(rows, arm=arm)["accuracy"].item()
        ax.imshow(np.concatenate(exhibits[arm]), cmap="gray", vmin=0, vmax=1)
        ax.set(title=arm, xticks=[], yticks=[])
        ax.set_xlabel(number(accuracy, ".0f", "%"), fontsize=12)
        record(ax, "accuracy", [accuracy], spread=[6])
    figure.supxlabel("Accuracy on clean images, after training on images like these", fontsize=10)
    return figure


@themed
def paths(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, (plane, shares) = panels(2, height=3.7, width_ratios=(5, 4))
    field = plane.contourf(
        exhibits["across"],
        exhibits["up"],
        np.log10(exhibits["losses"]),
        14,
        cmap="Greys",
        alpha=0.55,
    )
    figure.colorbar(field, ax=plane, label="log₁₀ of the loss on OPS's images")
    for arm, colour in {"clean": COLOURS["baseline"], "OPS": COLOURS["method"]}.items():
        plane.plot(*exhibits[arm].T, color=colour, marker="o", markevery=[-1])
        plane.annotate(
            arm, exhibits[arm][-1], (-8, 7), textcoords="offset points", color=colour, weight="bold"
        )
    plane.set(xlabel="Towards the clean run's end", ylabel="The rest of the way to OPS's end")
    plane.grid(False)
    looks = {"OPS": style("method"), "LSP": style("method", 1), "random noise": style("control", 2)}
    for arm, look in looks.items():
        mean_curve(shares, select(rows, arm=arm), "weights", "carried", arm, look, trained=True)
    shares.set(
        xscale="log",
        xlabel="Weights that differ most (%)",
        ylabel="Their share of the difference (%)",
    )
    plain_ticks(shares, (0.1, 1, 10, 100))
    legend_below(figure)
    return figure


@themed
def layers(exhibits: dict[str, NDArray], every: int) -> Figure:
    arms, beta = ("clean", *POISONS), exhibits["beta"].item()
    middle = beta if 0 < beta < np.inf else 1  # a clean run that diverged sets no threshold
    shades = LogNorm(middle / 300, 3 * middle)
    figure, axes = panels(len(arms), height=2.9, sharey=True)
    for ax, arm in zip(axes, arms, strict=True):
        sal = exhibits[arm].T
        epochs, depths = every * np.arange(1, sal.shape[1] + 1), np.arange(1, len(sal) + 1)
        extent = (every / 2, epochs[-1] + every / 2, 0.5, len(sal) + 0.5)
        shown = ax.imshow(sal, norm=shades, origin="lower", aspect="auto", extent=extent)
        layer, probe = np.nonzero(sal > beta)
        ax.plot(epochs[probe], depths[layer], "o", color="white", mec=INK, ms=5)
        ax.set(title=arm, xlabel="Epoch", xticks=epochs, yticks=depths[:: 1 + len(sal) // 10])
        ax.grid(False)
        record(ax, "mean log SAL", [np.log10(sal.clip(min=1e-12)).mean()], spread=[0.35])
    axes[0].set_ylabel("Layer, from the input")
    figure.colorbar(shown, ax=axes, label="SAL", extend="both")
    return figure


@themed
def benchmark(rows: pd.DataFrame) -> Figure:
    figure, (accuracy, ud) = panels(2, height=4.8, sharey=True)
    for ax, metric in ((accuracy, "accuracy"), (ud, "ud")):
        found = by_arm(rows, metric)
        mean_dots(ax, found, {arm: _look(arm) for arm in found}, trained=True)
    accuracy.set(xlabel=ACCURACY, ylabel="Training data")
    ud.set_xlabel("Unlearnable distance, UD")
    ud.axvline(1, color=INK, lw=1, ls=":")
    return figure


@themed
def against_loss(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=3.8)
    poisoned = rows["arm"].str.split().str[0].isin(POISONS)
    groups = {
        "clean, or random noise": (~poisoned & (rows["arm"] != EQUAL_LOSS), style("control", 1)),
        "poisoned, in any of the ways": (poisoned, style("method")),
        "clean, trained to a low loss": (
            rows["arm"] == EQUAL_LOSS,
            style("baseline", 3) | {"ms": 7},
        ),
    }
    for label, (own, look) in groups.items():
        losses, sal = rows["log_loss"][own], rows["log_sal"][own]
        ax.plot(10**losses, 10**sal, **look | {"linestyle": ""}, label=label, alpha=0.8)
        record(ax, label, [losses.mean(), sal.mean()], spread=[0.15, 0.15])
    ax.set(
        xscale="log",
        yscale="log",
        xlabel="Loss on the model's own training data",
        ylabel="Typical SAL of a layer",
    )
    legend_below(figure)
    return figure


@themed
def cross_task(rows: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=2.7, sharey=True)
    labels = {
        "accuracy": "Naming the class: accuracy (%)",
        "overlap": "Drawing its silhouette: overlap (%)",
    }
    for ax, (metric, label) in zip(axes, labels.items(), strict=True):
        found = by_arm(rows, metric)
        mean_dots(ax, found, {arm: _look(arm) for arm in found}, trained=True)
        ax.set_xlabel(label)
    axes[0].set_ylabel("Training data")
    return figure
