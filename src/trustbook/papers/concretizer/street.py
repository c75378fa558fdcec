"""A simulated scan for the pictures, since KITTI's licence keeps its points out of our records."""

import numpy as np
from numpy.typing import NDArray

SENSOR = np.array([-2, -7, 2.8])
RANGE_NOISE, SLOPE = 0.02, (0.006, 0.004, -1)  # the road is the plane SLOPE · point = 0
Box = tuple[float, float, float, float, float, float]  # x, y, length, width, bottom, top


def _car(x: float, y: float) -> list[Box]:
    wheels = [(x + a, y + b, 0.6, 0.2, -0.2, 0.4) for a in (-1.3, 1.3) for b in (-0.8, 0.8)]
    return [(x, y, 4.2, 1.7, 0.35, 0.9), (x - 0.2, y, 2.1, 1.5, 0.9, 1.45), *wheels]


def _person(x: float, y: float, height: float) -> list[Box]:
    legs = [(x + side, y, 0.16, 0.16, -0.2, height / 2) for side in (-0.2, 0.2)]
    body = (x, y, 0.55, 0.25, height / 2, height - 0.3)
    return [*legs, body, (x, y, 0.2, 0.2, height - 0.3, height)]


_BOXES = np.array(
    [
        *_car(0.9, 0.9),
        *_person(-2.2, -0.4, 1.85),
        *_person(-1.3, -1.6, 1.25),
        *_person(2.3, -2.2, 1.7),
        (-3.2, 2.95, 1.2, 0.3, -0.2, 2),  # a wall, with a doorway
        (2, 2.95, 7, 0.3, -0.2, 2),
    ]
)


def simulated_street() -> NDArray:
    """(points, 3): where the beams of a sensor first meet the road or a box."""
    heading, pitch = np.meshgrid(np.linspace(0.3, 2.5, 700), np.linspace(-0.64, -0.05, 80))
    rays = np.stack([np.cos(heading), np.sin(heading), np.tan(pitch)], axis=-1).reshape(-1, 3)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    to_road = -(SENSOR @ SLOPE) / (rays @ SLOPE)
    nearest = np.where(to_road > 0, to_road, np.inf)
    for x, y, length, width, bottom, top in _BOXES:
        corners = [(x - length / 2, y - width / 2, bottom), (x + length / 2, y + width / 2, top)]
        crossings = (corners - SENSOR)[:, None] / rays  # of each pair of opposite faces
        enters, leaves = crossings.min(axis=0).max(axis=1), crossings.max(axis=0).min(axis=1)
        nearest = np.where((enters > 0) & (enters < leaves), np.minimum(nearest, enters), nearest)
    nearest += np.random.default_rng(0).normal(0, RANGE_NOISE, len(nearest))
    seen = np.isfinite(nearest)
    return SENSOR + nearest[seen, None] * rays[seen]
