"""Rows and exhibits, drawn."""

import pandas as pd
import torch
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import NDArray

from trustbook.evidence.pairing import by_arm, paired, select
from trustbook.papers.rope import method
from trustbook.papers.rope.constructions import NORMS, PEAKS
from trustbook.papers.rope.pretrained_heads import GAPS
from trustbook.plotting.series import curve, heatmap, mean_curve, mean_dots, record
from trustbook.plotting.theme import (
    COLOURS,
    INK,
    legend_below,
    page_wide,
    panels,
    plain_ticks,
    style,
    themed,
    zero_then_log,
)

STYLES = {
    "fast pairs": style("method"),
    "slow pairs": style("baseline"),
    "NoPE": style("control", 1),
    "intact": style("baseline"),
    "fast half deleted": style("method"),
    "slow half deleted": style("method"),
    "fastest quarter stopped": style("method"),
    "slowest quarter stopped": style("control"),
    "tokens shuffled": style("control"),
    "RoPE": style("baseline"),
    "p-RoPE": style("method"),
    "0.5-RoPE": style("method", 1),
    "0.25-RoPE": style("method"),
    "p-RoPE, base 10,000": style("method"),
    "RoPE, base 10,000": style("baseline"),
    "partial": style("baseline"),
    "reversed": style("control"),
}


@themed
def first_look(maps: dict[str, NDArray]) -> Figure:
    figure, axes = panels(3, height=3.3, sharey=True)
    for ax, arm in zip(axes, ("queries", "keys", "values"), strict=True):
        image = heatmap(ax, maps[arm], arm, vmin=0, vmax=3)
        ax.set(title=arm.capitalize(), xlabel="Pair, from fastest to slowest")
    axes[0].set_ylabel("Layer")
    figure.colorbar(image, ax=axes, label="Length, over the layer's mean", extend="max", pad=0.02)
    return figure


@themed
def mechanism() -> Figure:
    """One key, seen from a query further and further on, in three pairs."""
    figure, axes = panels(3, height=3.2, sharey=True)
    distances = torch.arange(5)
    for ax, (name, g) in zip(axes, {"Fast": 1.0, "Slow": 0.1, "Stopped": 0.0}.items(), strict=True):
        keys = method.rotate(torch.tensor([[1.0, 0.0]]), -distances, torch.tensor([g])).numpy()
        ax.add_patch(Circle((0, 0), 1, fill=False, color="#CCCCCC"))
        ax.plot([0, 1], [0, 0], color=INK, lw=6, alpha=0.3, label="query")
        for r, (x, y) in enumerate(keys):
            label = "the same vector as a key, $r$ tokens back"
            ax.plot([0, x], [0, y], "-o", markevery=[1], color=COLOURS["method"], lw=1, label=label)
            if g == 1 or (g and r in (0, 4)):
                ax.text(1.3 * x, 1.25 * y, f"$r$={r}", ha="center", va="center", fontsize=9)
        if not g:
            ax.text(1, 0.18, "every $r$", ha="center", fontsize=9)
        record(ax, "keys", keys)
        ax.set(title=f"{name} pair: $g$ = {g:g}", xlabel="First coordinate", aspect="equal")
        ax.set(xlim=(-1.6, 1.6), ylim=(-1.5, 1.3), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    axes[0].set_ylabel("Second coordinate")
    legend_below(figure)
    return figure


@themed
def distance(curves: dict[str, NDArray]) -> Figure:
    figure, axes = panels(3, height=2.9, sharey=True)
    shown = {
        "all ones": ("All ones", "baseline"),
        f"aimed at {max(PEAKS)}": (f"A key aimed at {max(PEAKS)}", "method"),
        "Gaussian": ("A random query and key", "control"),
    }
    for ax, (arm, (title, role)) in zip(axes, shown.items(), strict=True):
        ax.plot(curves[arm], color=COLOURS[role], lw=0.6)
        record(ax, arm, curves[arm][::10])
        ax.set(title=title, xlabel="Distance $r$ (tokens)")
    axes[0].set_ylabel(r"Activation / $\|q\|\,\|k\|$")
    return figure


@themed
def built_heads(rows: pd.DataFrame, patterns: dict[str, NDArray]) -> Figure:
    figure, (*maps, ax) = panels(3, height=3.1, width_ratios=[1, 1, 1.5])
    for panel, arm in zip(maps, ("fast pairs", "NoPE"), strict=True):
        heatmap(panel, patterns[arm][:10, :10], arm, vmin=0, vmax=1, aspect="equal", cmap="Greys")
        panel.set(title=f"{arm}, norm 16", xlabel="Key position", ylabel="Query position")
        panel.set(xticks=[0, 3, 6, 9], yticks=[0, 3, 6, 9])
    for arm in ("fast pairs", "slow pairs", "NoPE"):
        own = select(rows, arm=arm)
        curve(ax, own["norm"], own["mean"], arm, STYLES[arm], marker=STYLES[arm]["marker"])
    ax.set(xscale="log", xlabel="Norm of query and key", ylabel="Attention one token back (%)")
    plain_ticks(ax, NORMS)
    legend_below(figure)
    return figure


@themed
def positional_heads(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure = page_wide(height=5.3)
    top, bottom = figure.subfigures(2, squeeze=False)[:, 0]
    maps, scores = top.subplots(1, 3, sharey=True), bottom.subplots()
    arms = ("intact", "slowest quarter stopped", "fastest quarter stopped")
    for ax, arm in zip(maps, arms, strict=True):
        image = heatmap(ax, exhibits[arm], arm, vmin=0, vmax=1, cmap="Greys")
        ax.set(title=arm, xlabel="Key position")
    maps[0].set_ylabel("Query position")
    top.colorbar(image, ax=maps, label="Attention", pad=0.02)
    mean_dots(scores, by_arm(rows, "score"), STYLES)
    scores.set(xlabel="Attention one token back (%)", ylabel="Intervention", xlim=(0, 100))
    return figure


@themed
def semantic_heads(rows: pd.DataFrame) -> Figure:
    figure, (deleted, moved) = panels(2, height=3.5, width_ratios=[2, 3])
    label = "Attention to the match (%)"
    mean_dots(deleted, by_arm(rows[rows["gap"].isna()], "score"), STYLES)
    deleted.set(xlabel=label, ylabel="Pairs in use")
    for arm, own in rows.dropna(subset="gap").groupby("arm", sort=False):
        mean_curve(moved, own, "gap", "score", arm, STYLES[arm])
    zero_then_log(moved, (0, 300, 3000, 30_000))
    moved.set_xlim(right=1.4 * max(GAPS))
    moved.set(xlabel="Extra positions between the copies", ylabel=label)
    legend_below(figure)
    return figure


@themed
def from_scratch(rows: pd.DataFrame, duel: pd.DataFrame) -> Figure:
    figure, (loss, gap) = panels(2, height=3.6)
    losses = by_arm(rows, "loss")
    mean_dots(loss, losses, STYLES, trained=True)
    loss.set(xlabel="Held-out loss (nats per character)", ylabel="Encoding")
    close = [arm for arm in losses if arm not in ("RoPE", "NoPE")]
    extra = {arm: paired(duel if arm == "p-RoPE" else rows, "loss", arm, "RoPE") for arm in close}
    mean_dots(gap, extra, STYLES, trained=True)
    gap.axvline(0, color=COLOURS["baseline"], lw=1)
    gap.set_xlabel("Loss minus RoPE's, same seed")
    return figure
