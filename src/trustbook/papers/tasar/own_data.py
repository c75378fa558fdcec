"""This chapter on a reader's motion clips."""

from pathlib import Path

import numpy as np
import torch

from trustbook.data.datasets.motion_capture import Clips
from trustbook.data.formats.motions import read_clips
from trustbook.data.formats.reading import Reading
from trustbook.measuring.own_data import Sizes
from trustbook.papers.tasar.attack_setup import TEST_SHARE
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.inputs import Inputs

USE = "Every recogniser learns these clips, and every attack is on them."
FEWEST_ACTIONS, FEWEST_CLIPS = 2, 8


def read(path: Path) -> Reading[Clips]:
    reading = read_clips(path)
    counts = np.bincount(reading.content.labels)
    reading = reading.needing(FEWEST_ACTIONS, len(counts), "actions")
    return reading.needing(FEWEST_CLIPS, counts.min(), "clips of each action")


def fit(sizes: Sizes, clips: Clips) -> None:
    sizes.at_most(sum(round(TEST_SHARE * own) for own in np.bincount(clips.labels)), "clips")


def prepare(config: Config, device: torch.device, reading: Reading[Clips]) -> Inputs:
    return Inputs(config=config, device=device, data=(reading.record,), clips=reading.content)
