"""The model and the preferences that all of this chapter's seeds share."""

import torch

from trustbook.data.datasets.preferences import ULTRAFEEDBACK
from trustbook.measuring.alignment.task import Inputs, prepare_task
from trustbook.papers.power_dl.config import Config


def prepare(config: Config, device: torch.device) -> Inputs[Config]:
    return prepare_task(config, device, ULTRAFEEDBACK)
