"""One colour each for the paper's method, baselines and controls, in every chapter."""

import functools
import io
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.artist import getp
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# From the Okabe-Ito palette, which stays distinct under the common colour blindnesses.
COLOURS = {"method": "#0072B2", "baseline": "#D55E00", "control": "#6E6E6E"}
INK = "#222222"
DPI = 150

_MARKERS = ("o", "s", "^", "D", "v")
_LINES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
_SETTINGS: Any = {
    "figure.facecolor": "white",
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.06,
    "axes.facecolor": "white",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "grid.color": "#ECECEC",
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
}

Style = dict[str, Any]
P = ParamSpec("P")


def style(role: Literal["method", "baseline", "control"], variant: int = 0) -> Style:
    """Arms with the same role share a colour, and differ in marker and line."""
    return {"color": COLOURS[role], "marker": _MARKERS[variant], "linestyle": _LINES[variant]}


def themed(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in the book's theme without changing the reader's own matplotlib settings."""

    @functools.wraps(draw)
    def in_theme(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(_SETTINGS):
            figure = draw(*args, **kwargs)
            for ax in figure.axes:
                _linear_if_empty(ax)
            return figure

    return in_theme


def _linear_if_empty(ax: Axes) -> None:
    """A logarithmic axis cannot be drawn if a run that diverged left it nothing above zero."""
    for scale, highest in (("xscale", ax.dataLim.x1), ("yscale", ax.dataLim.y1)):
        if getp(ax, scale) == "log" and not highest > 0:
            ax.set(**{scale: "linear"})


def page_wide(height: float) -> Figure:
    return Figure(figsize=(8, height), layout="constrained")


def panels(
    columns: int = 1, rows: int = 1, height: float = 3.4, **shared: Any
) -> tuple[Figure, Any]:
    """A figure, and a flat array of its axes."""
    figure = page_wide(height)
    return figure, np.ravel(figure.subplots(rows, columns, squeeze=False, **shared))


def legend_below(figure: Figure, columns: int = 3) -> None:
    """One legend for all panels, where it can cover no data in any rerun."""
    entries = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def limits(low: float, high: float) -> tuple[float | None, float | None]:
    """For an axis that is sized by results. After a run that diverged, it is left as it is."""
    return (low, high) if np.isfinite([low, high]).all() else (None, None)


def plain_ticks(ax: Axes, places: Iterable[float]) -> None:
    """Label a logarithmic x-axis at the values that were run, as ordinary numbers."""
    ticks = list(places)
    ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    ax.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)


def zero_then_log(ax: Axes, ticks: Sequence[float]) -> None:
    """An x-axis for amounts that start at zero and then grow by factors."""
    ax.set_xscale("symlog", linthresh=ticks[1], linscale=0.4)
    ax.set_xlim(-0.3 * ticks[1], 1.4 * ticks[-1])
    plain_ticks(ax, ticks)


def to_png(figure: Figure) -> bytes:
    """Opaque, so that it reads on a dark page."""
    png = io.BytesIO()
    with mpl.rc_context(_SETTINGS):
        figure.savefig(png, format="png", dpi=DPI, facecolor="white", metadata={"Software": None})
    return png.getvalue()
