"""This chapter with a reader's scene as the cover."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from trustbook.data.datasets.coloured_scans import Scan
from trustbook.data.formats.coloured_scenes import read_coloured
from trustbook.data.formats.reading import Reading
from trustbook.measuring.own_data import Sizes
from trustbook.papers.securegs import inputs
from trustbook.papers.securegs.config import Config
from trustbook.papers.securegs.scenes import HEIGHTS, SUNK

USE = "The scene is the cover, in place of the garden table. The secret stays the motorcycle."
FEWEST, RADIUS = 500, 0.9


def read(path: Path) -> Reading[Scan]:
    reading = read_coloured(path)
    return reading.needing(FEWEST, len(reading.content.points), "points")


def fit(sizes: Sizes, scan: Scan) -> None:
    """A seed draws as many of the points as there are."""


def prepare(config: Config, device: torch.device, reading: Reading[Scan]) -> inputs.Inputs:
    """Scaled to fill the cameras' view, and put where the secret can be sunk into it."""
    points = reading.content.points - np.median(reading.content.points, axis=0)
    points = points * RADIUS / np.quantile(np.linalg.norm(points, axis=1), 0.98)
    cover = Scan(points + np.array([0, 0, HEIGHTS[SUNK]]), reading.content.colours)
    ours = inputs.prepare(config.model_copy(update={"data": "packaged"}), device)
    return replace(ours, config=config, cover=cover, data=(reading.record, *ours.data))
