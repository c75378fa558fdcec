"""This chapter on a reader's LiDAR scans."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from trustbook.data.formats.reading import Reading, left_out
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
    scans = [scan for own in reading.content for scan in own]
    heights = [scan[np.hypot(*scan[:, :2].T.astype(float)) < RANGE, 2] for scan in scans]
    far = sum(map(len, scans)) - sum(map(len, heights))
    said = left_out(far, f"of the points, which are over {RANGE} m from the origin")
    raised = min(int((own > np.quantile(own, 0.002)).sum()) if len(own) else 0 for own in heights)
    return (
        replace(reading, summary=[*reading.summary, *said])
        .needing(FEWEST, min(map(len, heights)), f"points within {RANGE} m of each scan's origin")
        .needing(FEWEST // 10, raised, "points above the lowest in each scan")
    )


def fit(sizes: Sizes, places: Places) -> None:
    """Crops are drawn with replacement, so any number of scans suits."""


def prepare(config: Config, device: torch.device, reading: Reading[Places]) -> Inputs:
    places = [list(map(Scan, own)) for own in reading.content]
    return Inputs(
        config=config, device=device, data=(reading.record,), places=places, may_be_stored=True
    )
