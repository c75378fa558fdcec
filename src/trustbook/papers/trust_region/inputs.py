"""The model and the preferences that all of this chapter's seeds share."""

import torch

from trustbook.data.datasets.preferences import HELPFUL_DIALOGUES
from trustbook.measuring.alignment.task import Inputs, prepare_task
from trustbook.papers.trust_region.config import Config


def prepare(config: Config, device: torch.device) -> Inputs[Config]:
    return prepare_task(config, device, HELPFUL_DIALOGUES)
