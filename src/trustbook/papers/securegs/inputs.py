"""The scans of the cover and the secret, which all seeds share."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from trustbook.data.datasets import coloured_scans
from trustbook.data.datasets.coloured_scans import Scan
from trustbook.measuring.experiment import Prepared
from trustbook.papers.securegs.config import Config
from trustbook.papers.securegs.scenes import SceneSetup

COVER_RADIUS, COVER_HEIGHT, COVER_SCALE, SECRET_SCALE = 0.8, 0.56, 1.4, 0.7
_TABLE, _VASE = 0.33, 0.15  # the one's height, and the other's radius
# Of the motorcycle's scan: how far the camera looks down, and metres from that camera.
_TILT, _FLOOR, _BEHIND = 0.26, -1.03, 2.75


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    cover: Scan
    secret: Scan
    photograph: NDArray

    def setup(self, seed: int, config: Config | None = None) -> SceneSetup:
        return SceneSetup(self.cover, self.secret, config or self.config, seed, self.device)


def prepare(config: Config, device: torch.device) -> Inputs:
    workshop, photograph = coloured_scans.load_motorcycle()
    level = Scan(Rotation.from_rotvec([-_TILT, 0, 0]).apply(workshop.points), workshop.colours)
    ridden = (level.points[:, 1] < _BEHIND) & (level.points[:, 2] > _FLOOR)
    secret, records = _centred(level[ridden], SECRET_SCALE), [coloured_scans.MOTORCYCLE.record]
    if config.packaged:
        cover = _centred(level[~ridden], 0.5)
    else:
        garden = coloured_scans.load_garden()
        x, y, z = garden.points.T
        radius = np.hypot(x, y)
        # Above the table only the vase is wanted, and no stray leaves.
        table = garden[
            (radius < np.where(z < _TABLE, COVER_RADIUS, _VASE)) & (abs(z) < COVER_HEIGHT)
        ]
        cover = Scan(COVER_SCALE * table.points, table.colours)
        records.append(coloured_scans.GARDEN.record)
    return Inputs(
        config=config,
        device=device,
        data=tuple(records),
        cover=cover,
        secret=secret,
        photograph=photograph,
    )


def _centred(scan: Scan, scale: float) -> Scan:
    return Scan(scale * (scan.points - scan.points.mean(axis=0)), scan.colours)
