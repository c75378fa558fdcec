"""Point clouds to turn in 3D, described once. This module draws them as cubes, for print."""

from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from trustbook.plotting.series import record
from trustbook.plotting.text import literal
from trustbook.plotting.theme import panels, themed

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_LIGHT = np.array([0.58, 0.78, 1])  # on the faces across x, y and z
_TITLE_LETTERS = 90  # across the page
_HEIGHT_COLOURS = 32  # few colours keep a stored picture small


@dataclass(frozen=True)
class Cloud:
    """Attributes:
    points: (count, 3), with z up. One that is not finite is left out.
    colours: (count, 3), or one for all: red, green and blue, from 0 to 1.
    size: The side of a point, in the points' units.
    spread: For a cloud that comes from training, what its centre differs by between seeds.
    """

    points: ArrayLike
    colours: Any
    size: float
    spread: float | None = None

    def __post_init__(self) -> None:
        shape = np.shape(self.points)
        if shape[1:] != (3,) or np.shape(self.colours) not in (shape, (3,)):
            raise ValueError(
                "A cloud needs (count, 3) points, and (count, 3) or (3,) colours. "
                f"It has {shape} and {np.shape(self.colours)}."
            )


@dataclass(frozen=True)
class Clouds:
    """Several clouds in one space. A slider chooses which is shown.

    Attributes:
        label: What the slider sets.
        frames: By the slider's settings, as text. It opens at the first, and the still has all.
        box: The lowest and the highest corner of the space. Points outside it are left out.
        azimuth: In degrees. At 0 the reader first looks along y, and at 90 along x.
        elevation: How many degrees the reader looks down by.
    """

    label: str
    frames: Mapping[str, Cloud]
    box: ArrayLike
    azimuth: float = 30
    elevation: float = 32

    def __post_init__(self) -> None:
        if not self.frames:
            raise ValueError("A 3D view needs at least one cloud.")
        if np.shape(self.box) != (2, 3) or not (self.extent > 0).all():
            raise ValueError("A box is two corners, the first below the second on all three axes.")

    @property
    def extent(self) -> NDArray:
        return np.diff(np.asarray(self.box, dtype=float), axis=0)[0]

    @property
    def view(self) -> NDArray:
        """Its rows point rightwards, upwards, and towards the reader."""
        angles = [self.azimuth, self.elevation - 90]
        return Rotation.from_euler("zx", angles, degrees=True).as_matrix()

    def shown(self, setting: str) -> tuple[NDArray, NDArray]:
        """The points in the box, measured from its middle, and their colours."""
        cloud = self.frames[setting]
        points = np.asarray(cloud.points, dtype=float) - np.mean(np.asarray(self.box), axis=0)
        colours = np.broadcast_to(np.nan_to_num(cloud.colours).clip(0, 1), points.shape)
        inside = (np.abs(points) <= self.extent / 2).all(axis=1)
        return points[inside], colours[inside]


def by_height(points: ArrayLike, low: float, high: float) -> NDArray:
    """Colours from blue at `low` to red at `high`."""
    shares = np.nan_to_num((np.asarray(points, dtype=float)[:, 2] - low) / (high - low)).clip(0, 1)
    levels = (shares * _HEIGHT_COLOURS).round() / _HEIGHT_COLOURS
    return colormaps["turbo"](0.05 + 0.9 * levels)[:, :3]


@themed
def as_cubes(clouds: Clouds) -> Figure:
    columns = 2 if len(clouds.frames) == 4 else min(3, len(clouds.frames))
    rows, (across, up) = -(-len(clouds.frames) // columns), _reach(clouds)
    figure, axes = panels(columns, rows, height=rows * (min(4, 8 / columns * up / across) + 0.5))
    for ax in axes:
        ax.set_axis_off()
    for ax, setting in zip(axes, clouds.frames, strict=False):
        _draw_cubes(ax, clouds, setting)
        ax.set_title(literal(fill(setting, _TITLE_LETTERS // columns)))
    return figure


def _draw_cubes(ax: Axes, clouds: Clouds, setting: str) -> None:
    """The three faces of each that the reader sees, from the furthest cube to the nearest."""
    (points, colours), cloud, view = clouds.shown(setting), clouds.frames[setting], clouds.view
    order = np.argsort((points @ view[2]).round(9), kind="stable")
    faces = np.array([np.insert(_SQUARE, k, np.sign(view[2, k]), axis=1) for k in range(3)]) / 2
    corners = ((points[order, None, None] + cloud.size * faces) @ view[:2].T).reshape(-1, 4, 2)
    shaded = (colours[order, None] * _LIGHT[:, None]).reshape(-1, 3)
    ax.add_collection(PolyCollection(list(corners), fc=shaded, lw=0, antialiased=False))
    across, up = _reach(clouds)
    ax.set(xlim=(-across, across), ylim=(-up, up), aspect="equal")
    centre = points.sum(axis=0) / max(1, len(points))
    record(ax, "centre", centre, None if cloud.spread is None else np.full(3, cloud.spread))


def _reach(clouds: Clouds) -> NDArray:
    """Half the width and half the height of the box, as it is seen."""
    return np.abs(clouds.view[:2]) @ clouds.extent / 2
