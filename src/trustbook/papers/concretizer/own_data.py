"""This chapter on a reader's LiDAR scans."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from trustbook.data.formats.reading import Reading
from trustbook.data.formats.scans import read_lidar
from trustbook.measuring.own_data import Sizes
from trustbook.papers.concretizer.config import Config
from trustbook.papers.concretizer.inputs import Inputs
from trustbook.papers.concretizer.scenes import RANGE, Scan

USE = "Every experiment crops these scans, in place of KITTI's. Each seed holds out one place."
FEWEST = 1000
Places = list[list[NDArray]]


def read(path: Path) -> Reading[Places]:
    reading = read_lidar(path)
    near = ((np.hypot(*scan[:, :2].T) < RANGE).sum() for own in reading.content for scan in own)
    return reading.needing(FEWEST, min(near), f"points within {RANGE} m of each scan's origin")


def fit(sizes: Sizes, places: Places) -> None:
    """Crops are drawn with replacement, so any number of scans suits."""


def prepare(config: Config, device: torch.device, reading: Reading[Places]) -> Inputs:
    places = [list(map(Scan, own)) for own in reading.content]
    return Inputs(config=config, device=device, data=(reading.record,), places=places)
