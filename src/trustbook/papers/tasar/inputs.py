"""The clips, with every seed's networks once they have been trained."""

from dataclasses import dataclass, field

import torch

from trustbook.data.datasets.generated_motion import generate_motions
from trustbook.data.datasets.motion_capture import Clips, load_capture
from trustbook.measuring.experiment import Prepared
from trustbook.papers.tasar.attack_setup import AttackSetup
from trustbook.papers.tasar.config import Config


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    clips: Clips
    # Kept so that trying another attack trains no recogniser.
    _setups: dict[int, AttackSetup] = field(default_factory=dict)

    def setup(self, seed: int) -> AttackSetup:
        if seed not in self._setups:
            self._setups[seed] = AttackSetup(self.clips, self.config, seed, self.device)
        return self._setups[seed]


def prepare(config: Config, device: torch.device) -> Inputs:
    clips = generate_motions() if config.packaged else load_capture()
    return Inputs(config=config, device=device, data=clips.records, clips=clips)
