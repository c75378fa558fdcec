"""Stick figures: some poses of a clip, and the whole clip as a film."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.plotting.series import record
from trustbook.plotting.text import literal
from trustbook.plotting.theme import COLOURS, INK, panels, themed

LOOKS, POSES, APART = {"clean": INK, "attacked": COLOURS["method"]}, 6, 0.85
_TURN, _TILT = np.radians(35), np.radians(12)


@themed
def first_look(rows: pd.DataFrame, exhibits: dict[str, NDArray]) -> Figure:
    figure, axes = panels(1, 2, height=6.6, sharex=True, sharey=True)
    for ax, (name, colour), column in zip(axes, LOOKS.items(), ("before", "after"), strict=True):
        frames = np.linspace(0, len(exhibits[name]) - 1, POSES, dtype=int)
        for place, frame in enumerate(frames):
            _stick(ax, exhibits[name][frame], exhibits["parents"], colour, APART * place)
        ax.set(
            title=f"{name.capitalize()}: the ST-GCN says “{literal(rows[column].iloc[0])}”",
            aspect="equal",
        )
        ax.set(ylabel="Metres above the hips", xlim=(-0.6, APART * POSES - 0.25), ylim=(-1, 0.95))
        ax.set_xticks(APART * np.arange(POSES), frames)
    axes[-1].set_xlabel("Frame")
    record(axes[-1], "largest move", [np.abs(exhibits["attacked"] - exhibits["clean"]).max()])
    return figure


def film(exhibits: dict[str, NDArray]) -> Iterator[NDArray]:
    """The clean clip beside the attacked one."""
    figure = Figure(figsize=(5.6, 3.4), dpi=100, facecolor="white")
    canvas, ax = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1))
    for frame in range(len(exhibits["clean"])):
        ax.clear()
        for place, (name, colour) in zip((-0.9, 0.9), LOOKS.items(), strict=True):
            _stick(ax, exhibits[name][frame], exhibits["parents"], colour, place)
            ax.text(place, -1.15, name, color=colour, ha="center", fontsize=12)
        ax.set(xlim=(-1.9, 1.9), ylim=(-1.22, 1.1), aspect="equal")
        ax.axis("off")
        canvas.draw()
        yield np.array(canvas.buffer_rgba())[..., :3]


def _stick(ax: Axes, pose: NDArray, parents: NDArray, colour: str, shift: float) -> None:
    """Seen from a little above and to one side. Further bones are fainter."""
    x, y, z = pose.T
    across, near = x * np.cos(_TURN) + z * np.sin(_TURN), z * np.cos(_TURN) - x * np.sin(_TURN)
    up = y * np.cos(_TILT) - near * np.sin(_TILT)
    for joint in np.argsort(near):
        ends = [joint, parents[joint] if parents[joint] >= 0 else joint]
        alpha = float(np.clip(0.75 + 2 * near[ends].mean(), 0.35, 1))
        ax.plot(shift + across[ends], up[ends], "-o", color=colour, alpha=alpha, lw=2.4, ms=3.5)
