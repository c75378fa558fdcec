"""A slider in Plotly's format."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trustbook.plotting.bundles import PAGE_LOOK, as_text, forms, typed_array
from trustbook.plotting.slider import Axis, Line, Slider
from trustbook.plotting.theme import INK

PANEL_HEIGHT, GAP, TOP, BOTTOM = 230, 95, 95, 170
_DIGITS = 5
_DASHES = {"-": "solid", "--": "dash", ":": "dot", "-.": "dashdot"}
_SYMBOLS = {"o": "circle", "s": "square", "^": "triangle-up", "D": "diamond", "v": "triangle-down"}


def bundle(slider: Slider, name: str, alt: str) -> dict[str, Any]:
    """By MIME type. `name` is unique in its notebook."""
    figure: dict[str, Any] = {
        "data": _traces(slider, slider.start),
        "frames": [{"name": own, "data": _traces(slider, own)} for own in slider.frames],
        "layout": _layout(slider),
    }
    return forms(figure, name, alt)


def _traces(slider: Slider, setting: str) -> list[dict[str, Any]]:
    names = [line.name for line in slider.frames[setting]]
    return [
        _trace(line) | {"showlegend": names.index(line.name) == place}
        for place, line in enumerate(slider.frames[setting])
    ]


def _trace(line: Line) -> dict[str, Any]:
    style = line.style
    parts = {"lines": style["linestyle"], "markers": style["marker"]}
    return {
        "type": "scatter",
        "name": as_text(line.name),
        "legendgroup": as_text(line.name),
        "x": _numbers(line.x),
        "y": _numbers(line.y),
        "xaxis": f"x{_suffix(line.panel)}",
        "yaxis": f"y{_suffix(line.panel)}",
        "mode": "+".join(part for part, drawn in parts.items() if drawn),
        "line": {"color": style["color"], "dash": _DASHES.get(style["linestyle"], "longdashdot")},
        "marker": {
            "color": style["color"],
            "symbol": _SYMBOLS.get(style["marker"], "circle"),
            "size": 1.4 * style.get("markersize", 5),
        },
    }


def _layout(slider: Slider) -> dict[str, Any]:
    """The panels stand one above another, which suits a phone too."""
    inside = len(slider.panels) * (PANEL_HEIGHT + GAP) - GAP
    jump = {"mode": "immediate", "frame": {"duration": 0}, "transition": {"duration": 0}}
    control = {
        "active": list(slider.frames).index(slider.start),
        "currentvalue": {"prefix": f"{as_text(slider.label)}: "},
        "pad": {"t": 75},
        "steps": [
            {"label": as_text(own), "method": "animate", "args": [[own], jump]}
            for own in slider.frames
        ],
    }
    layout: dict[str, Any] = {
        "height": TOP + inside + BOTTOM,
        "margin": {"l": 60, "r": 20, "t": TOP, "b": BOTTOM},
        **PAGE_LOOK,
        "plot_bgcolor": "white",
        "dragmode": False,  # so that a finger scrolls the page
        "legend": {"orientation": "h", "x": 0, "y": 1 + 30 / inside, "yanchor": "bottom"},
        "sliders": [control],
        "annotations": [],
    }
    for place, panel in enumerate(slider.panels):
        top, suffix = 1 - place * (PANEL_HEIGHT + GAP) / inside, _suffix(place)
        domain = [max(0, top - PANEL_HEIGHT / inside), top]
        layout[f"xaxis{suffix}"] = _axis(panel.x) | {"anchor": f"y{suffix}"}
        layout[f"yaxis{suffix}"] = _axis(panel.y) | {"anchor": f"x{suffix}", "domain": domain}
        where = {"xref": "paper", "yref": "paper", "x": 0.5, "y": top, "yanchor": "bottom"}
        layout["annotations"].append({"text": as_text(panel.title), "showarrow": False, **where})
    return layout


def _axis(axis: Axis) -> dict[str, Any]:
    ends = np.log10([axis.low, axis.high]) if axis.log else np.array([axis.low, axis.high])
    return {
        "title": {"text": as_text(axis.label)},
        "type": "log" if axis.log else "linear",
        "range": [float(f"{end:.{_DIGITS}g}") for end in ends],
        "fixedrange": True,
        "gridcolor": "#ECECEC",
        "linecolor": INK,
        "zeroline": False,
    }


def _suffix(panel: int) -> str:
    return str(panel + 1) if panel else ""


def _numbers(values: ArrayLike) -> dict[str, str]:
    """Rounded, so that no processor's last bits reach a stored notebook."""
    exact = np.ravel(np.asarray(values, dtype=float)).round(10) + 0.0
    rounded = np.array([f"{own:.{_DIGITS}g}" for own in exact], dtype=float)
    return typed_array(rounded, "f4")
