"""The model and the preferences that all of this chapter's seeds share."""

from dataclasses import replace

import torch

from trustbook.data.datasets import rated_sentences
from trustbook.data.datasets.preferences import HELPFUL_DIALOGUES
from trustbook.measuring.alignment.task import Inputs, prepare_task
from trustbook.papers.trust_region.config import Config


def prepare(config: Config, device: torch.device) -> Inputs[Config]:
    return with_sentences(prepare_task(config, device, HELPFUL_DIALOGUES))


def with_sentences(inputs: Inputs[Config]) -> Inputs[Config]:
    """The small model reads the rated sentences, whatever the pretrained one reads."""
    if (record := rated_sentences.SOURCE.record) in inputs.data:
        return inputs
    listed = replace(inputs, data=(*inputs.data, record))
    vars(listed)["loaded"] = inputs.loaded  # so that the models are not loaded again
    return listed
