"""Point clouds in Plotly's format, which draws them with WebGL."""

from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from trustbook.plotting.bundles import PAGE_LOOK, as_text, forms, typed_array
from trustbook.plotting.clouds import Clouds

HEIGHT, SLIDER_HEIGHT = 520, 100
_STEPS = 10_000  # along the box's longest side, so that a coordinate takes two bytes
_PIXELS = 330  # that this side covers at first, since Plotly sizes a marker in pixels
_DISTANCE = 1.75  # of the eye, in such sides
_PALETTE = 256


def bundle(clouds: Clouds, name: str, alt: str) -> dict[str, Any]:
    """By MIME type. The slider hides and shows traces, so the reader's viewpoint stays."""
    settings = list(clouds.frames)
    steps = [
        {"label": as_text(own), "method": "restyle", "args": ["visible", _only(own, settings)]}
        for own in settings
    ]
    control = {
        "active": 0,
        "steps": steps,
        "currentvalue": {"prefix": f"{as_text(clouds.label)}: ", "font": PAGE_LOOK["font"]},
        "font": {"color": "white", "size": 1},  # long names would collide under the rail
    }
    layout = PAGE_LOOK | {
        "height": HEIGHT,
        "margin": {"l": 10, "r": 10, "t": 0, "b": SLIDER_HEIGHT},
        "showlegend": False,
        "scene": _scene(clouds),
        "sliders": [control],
    }
    data = [_trace(clouds, own) | {"visible": own == settings[0]} for own in settings]
    return forms({"data": data, "layout": layout}, name, alt, needs_webgl=True)


def _only(setting: str, settings: list[str]) -> list[bool]:
    return [own == setting for own in settings]


def _trace(clouds: Clouds, setting: str) -> dict[str, Any]:
    (points, colours), longest = clouds.shown(setting), clouds.extent.max()
    places = (points.T / longest * _STEPS).round(6).round()
    pixels = round(max(1.5, clouds.frames[setting].size / longest * _PIXELS), 1)
    return {
        "type": "scatter3d",
        "mode": "markers",
        "name": as_text(setting),
        "hoverinfo": "skip",
        **{axis: typed_array(own, "i2") for axis, own in zip("xyz", places, strict=True)},
        "marker": {"size": pixels, **_colours(colours)},
    }


def _colours(colours: NDArray) -> dict[str, Any]:
    """A byte for each point where a palette can hold them, and otherwise ten."""
    names = [to_hex(tuple(own)) for own in colours.round(6)]
    palette, rows = np.unique(names, return_inverse=True)
    if len(palette) == 1:
        return {"color": names[0]}
    if not 0 < len(palette) <= _PALETTE:
        return {"color": names}
    top = len(palette) - 1
    scale = [[row / top, str(own)] for row, own in enumerate(palette)]
    return {"color": typed_array(rows, "u1"), "colorscale": scale, "cmin": 0, "cmax": top}


def _scene(clouds: Clouds) -> dict[str, Any]:
    sides = (clouds.extent / clouds.extent.max()).round(4).tolist()
    eye = (_DISTANCE * clouds.view[2]).round(3) + 0.0
    ends = ([-round(own * _STEPS / 2) - 1, round(own * _STEPS / 2) + 1] for own in sides)
    return {
        **{
            f"{k}axis": {"range": own, "visible": False} for k, own in zip("xyz", ends, strict=True)
        },
        "aspectmode": "manual",
        "aspectratio": dict(zip("xyz", sides, strict=True)),
        "camera": {"eye": dict(zip("xyz", eye.tolist(), strict=True))},
        "dragmode": "turntable",
        "hovermode": False,
    }
