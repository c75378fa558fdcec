"""The scans, which all seeds share."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from trustbook.data.datasets.lidar import load_scans
from trustbook.measuring.experiment import Prepared
from trustbook.papers.concretizer.config import Config
from trustbook.papers.concretizer.scenes import Scan
from trustbook.papers.concretizer.street import simulated_street


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    places: list[list[Scan]]
    may_be_stored: bool = False  # whether a record may hold these scans' points

    def split(self, seed: int) -> tuple[list[Scan], list[Scan]]:
        """To train on, and to test on. Consecutive seeds hold out each place in turn."""
        held_out = self.places[seed % len(self.places)]
        return [scan for own in self.places if own is not held_out for scan in own], held_out

    def pictured(self, seed: int) -> tuple[Scan, NDArray]:
        """A scan that the seed does not train on, and the middle of the part to show."""
        if not self.may_be_stored:
            return Scan(simulated_street()), np.zeros(2)
        scan = self.split(seed)[1][0]
        # A typical point, and a raised one if there is any.
        places = scan.points[scan.points[:, 3] == scan.points[:, 3].max(), :2]
        return scan, places[np.abs(places - np.median(places, axis=0)).sum(axis=1).argmin()]


def prepare(config: Config, device: torch.device) -> Inputs:
    scans = load_scans(packaged=config.packaged)
    places = [list(map(Scan, own)) for own in scans.places]
    return Inputs(config=config, device=device, data=scans.records, places=places)
