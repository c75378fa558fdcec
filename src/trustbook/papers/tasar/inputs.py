"""The clips, with every seed's networks once they have been trained."""

from dataclasses import dataclass, field

import torch

from trustbook.data.datasets.generated_motion import generate_motions
from trustbook.data.datasets.motion_capture import Clips, load_capture
from trustbook.measuring.experiment import Prepared
from trustbook.papers.tasar.arena import Arena
from trustbook.papers.tasar.config import Config


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    clips: Clips
    # Kept so that trying another attack trains no recogniser.
    _arenas: dict[int, Arena] = field(default_factory=dict)

    def arena(self, seed: int) -> Arena:
        if seed not in self._arenas:
            self._arenas[seed] = Arena(self.clips, self.config, seed, self.device)
        return self._arenas[seed]


def prepare(config: Config, device: torch.device) -> Inputs:
    clips = generate_motions() if config.packaged else load_capture()
    return Inputs(config=config, device=device, data=clips.records, clips=clips)
