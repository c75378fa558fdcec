"""This chapter on a reader's preference pairs."""

import torch

from trustbook.data.formats.preferences import Pair
from trustbook.data.formats.reading import Reading
from trustbook.measuring.alignment import own_pairs
from trustbook.measuring.alignment.own_pairs import OnOwnPairs, fit, read
from trustbook.measuring.alignment.task import Inputs
from trustbook.papers.trust_region import config
from trustbook.papers.trust_region.inputs import with_sentences

__all__ = ["USE", "Config", "fit", "prepare", "read"]

USE = "The pretrained model is tuned on your pairs. The toy world and the small model keep ours."


class Config(OnOwnPairs, config.Config):  # type: ignore[misc]
    pass


def prepare(
    settings: Config, device: torch.device, reading: Reading[list[Pair]]
) -> Inputs[config.Config]:
    return with_sentences(own_pairs.prepare(settings, device, reading))
