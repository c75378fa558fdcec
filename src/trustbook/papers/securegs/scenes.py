"""One seed's cover and secret, and the views of them that a model learns from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from torch import Tensor

from trustbook.data.datasets.coloured_scans import Scan
from trustbook.papers.securegs.cameras import ELEVATION, Camera
from trustbook.papers.securegs.config import Config
from trustbook.papers.securegs.rasteriser import Gaussians, render

IN_THE_OPEN, SUNK = "in the open", "sunk into the cover"
HEIGHTS = {IN_THE_OPEN: 0.85, SUNK: 0.3}
HELD_OUT_EVERY, SECRET_SHARE = 6, 0.3
_LARGEST_DOT = 4  # times the median, so that a stray point stays a speck


@dataclass(frozen=True)
class Views:
    cameras: list[Camera]
    images: list[Tensor]

    @classmethod
    def of(cls, gaussians: Gaussians, cameras: list[Camera]) -> "Views":
        return cls(cameras, [render(gaussians, camera) for camera in cameras])


@dataclass(frozen=True)
class Subject:
    """Real points, each drawn as a Gaussian that nearly reaches its neighbours."""

    gaussians: Gaussians
    train: Views
    test: Views


class SceneSetup:
    """Each seed draws the points, the cameras, and the secret's turn and place."""

    def __init__(
        self, cover: Scan, secret: Scan, config: Config, seed: int, device: torch.device
    ) -> None:
        rng, self._device = np.random.default_rng(seed), device
        angles = 2 * np.pi * (np.arange(config.views) / config.views + rng.random())
        elevations = ELEVATION + rng.uniform(-0.15, 0.15, config.views)
        self._cameras = [
            Camera.on_ring(a, config.side, e) for a, e in zip(angles, elevations, strict=True)
        ]
        self.cover = self._subject(_some(cover, config.points, rng))
        secret, self._turn = _some(secret, round(SECRET_SHARE * config.points), rng), angles[0]
        turned = Rotation.from_rotvec([0, 0, self._turn]).apply(secret.points)
        aside = rng.uniform(-0.1, 0.1, 2)
        self.secrets = {
            place: self._subject(Scan(turned + np.r_[aside, up], secret.colours))
            for place, up in HEIGHTS.items()
        }

    @cached_property
    def both(self) -> Subject:
        """The paper's scene-level secret: the cover, with the object in the open."""
        parts = (vars(own.gaussians).values() for own in (self.cover, self.secrets[IN_THE_OPEN]))
        return self._viewed(Gaussians(*map(torch.cat, zip(*parts, strict=True))))

    @property
    def facing(self) -> float:
        """The angle on the ring from which the secret was scanned."""
        return self._turn - np.pi / 2

    def turned_back(self, points: Tensor) -> NDArray:
        """So that the secret was scanned along y, whatever the seed."""
        return Rotation.from_rotvec([0, 0, -self._turn]).apply(points.cpu().numpy())

    def _subject(self, scan: Scan) -> Subject:
        gaps = KDTree(scan.points).query(scan.points, 4)[0][:, 1:].mean(axis=1)
        sizes = 0.5 * gaps.clip(1e-4, _LARGEST_DOT * np.median(gaps))
        points, colours, size = map(self._tensor, (scan.points, scan.colours, sizes[:, None]))
        ones = torch.ones_like(points[:, :1])
        gaussians = Gaussians(
            points, size * ones.expand(-1, 3), ones.expand(-1, 4), 0.9 * ones[:, 0], colours
        )
        return self._viewed(gaussians)

    def _viewed(self, gaussians: Gaussians) -> Subject:
        train = [own for i, own in enumerate(self._cameras) if i % HELD_OUT_EVERY]
        test = self._cameras[::HELD_OUT_EVERY]
        return Subject(gaussians, Views.of(gaussians, train), Views.of(gaussians, test))

    def _tensor(self, values: NDArray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)


def _some(scan: Scan, count: int, rng: np.random.Generator) -> Scan:
    return scan[rng.permutation(len(scan.points))[:count]]
