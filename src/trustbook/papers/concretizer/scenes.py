"""Crops of a scan, as voxels. Coordinates are in metres from the middle of the crop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter
from scipy.spatial.transform import Rotation
from torch import Tensor

from trustbook.errors import UsageError
from trustbook.papers.concretizer.config import Config
from trustbook.papers.concretizer.sparse import Sites, inside

RANGE, FEWEST_VOXELS, TRIES = 25, 100, 200
GROUND_CELL, CLEARANCE, BELOW_FLOOR = 0.5, 0.4, 0.3


@dataclass(frozen=True)
class Scene:
    """A voxel's feature is the mean of its points."""

    sites: Sites
    means: Tensor
    raised: Tensor  # whether most of each voxel's points are above the ground
    points: Tensor  # those that it was made from, which stay on the CPU

    @classmethod
    def of(cls, points: Tensor, config: Config) -> "Scene":
        """From rows of x, y, z and whether the point is raised. Those outside are dropped."""
        cells = (points[:, :3] / config.voxel + points.new_tensor(config.shape) / 2).floor().long()
        kept = inside(cells, config.shape)
        sites, rows = Sites.of(cells[kept], config.shape)
        sums = points.new_zeros(len(sites), 4).index_add(0, rows, points[kept])
        means = sums / rows.bincount()[:, None]
        return cls(sites, means[:, :3], means[:, 3] > 0.5, points[kept])

    def to(self, device: torch.device) -> "Scene":
        sites = Sites(self.sites.keys.to(device), self.sites.shape)
        return Scene(sites, self.means.to(device), self.raised.to(device), self.points)


def centres(sites: Sites, config: Config) -> Tensor:
    return (sites.cells + 0.5 - sites.cells.new_tensor(config.shape) / 2) * config.voxel


class Scan:
    """Its points in range, each labelled by rule: is it clear of the lowest point nearby?"""

    def __init__(self, points: NDArray) -> None:
        points = points[np.hypot(*points[:, :2].T) < RANGE]
        points = points[points[:, 2] > np.quantile(points[:, 2], 0.002)]  # reflections
        columns = tuple(((points[:, :2] + RANGE) // GROUND_CELL).astype(int).T)
        lowest = np.full((round(2 * RANGE / GROUND_CELL) + 1,) * 2, np.inf)
        np.minimum.at(lowest, columns, points[:, 2])
        raised = points[:, 2] > minimum_filter(lowest, size=7)[columns] + CLEARANCE
        self.points = np.c_[points, raised].astype(np.float32)
        # Points crowd round the sensor, so crops are centred on columns.
        self.middles = np.argwhere(np.isfinite(lowest)) * GROUND_CELL - RANGE

    def crop(self, middle: NDArray, angle: float, config: Config) -> Tensor:
        """The points that a grid with this middle and heading could hold."""
        offsets = self.points[:, :2] - middle.astype(np.float32)
        near = np.square(offsets).sum(axis=1) < (config.side * config.voxel) ** 2 / 2
        points = np.c_[offsets[near], self.points[near, 2:]]
        points[:, :3] = Rotation.from_euler("z", angle).apply(points[:, :3])
        if len(points):
            floor = np.quantile(points[:, 2], 0.02) - BELOW_FLOOR
            points[:, 2] -= floor + config.height * config.voxel / 2
        return torch.tensor(points)


def draw_scenes(
    scans: Sequence[Scan],
    count: int,
    config: Config,
    rng: np.random.Generator,
    device: torch.device,
) -> list[Scene]:
    def draw() -> Scene:
        for _ in range(TRIES):
            scan = scans[int(rng.integers(len(scans)))]
            points = scan.crop(rng.choice(scan.middles), rng.uniform(0, 2 * np.pi), config)
            if len((scene := Scene.of(points, config)).sites) >= FEWEST_VOXELS:
                return scene.to(device)
        raise UsageError(f"No crop holds {FEWEST_VOXELS} voxels. Raise side, or lower voxel.")

    return [draw() for _ in range(count)]
