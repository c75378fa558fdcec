"""The scans, which all seeds share."""

from dataclasses import dataclass

import torch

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

    def pictured(self, seed: int) -> Scan:
        return self.split(seed)[1][0] if self.may_be_stored else Scan(simulated_street())


def prepare(config: Config, device: torch.device) -> Inputs:
    scans = load_scans(packaged=config.packaged)
    places = [list(map(Scan, own)) for own in scans.places]
    return Inputs(config=config, device=device, data=scans.records, places=places)
