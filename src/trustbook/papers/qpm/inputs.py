"""The photographs and the pretrained backbone, which all seeds share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from trustbook.data.datasets import birds, caltech, mnist
from trustbook.data.datasets.photographs import Photographs, square
from trustbook.measuring.experiment import Prepared
from trustbook.models.catalogue import locate
from trustbook.papers.qpm.backbones import Backbone, LastLayer, WholeNetwork, load_resnet
from trustbook.papers.qpm.config import Config

TEST_EVERY = 4
RELATED_DIGITS = ((4, 9), (3, 5), (3, 8), (1, 7), (0, 6))  # model-labelled


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    photographs: Photographs

    @cached_property
    def backbone(self) -> Backbone:
        """Train copies of it, from `only`."""
        whole = WholeNetwork(load_resnet(self.models[0], self.device), self.photographs.images)
        return (
            LastLayer.of(whole, len(self.labels)) if self.config.tuning == "last layer" else whole
        )

    @cached_property
    def labels(self) -> Tensor:
        return torch.tensor(self.photographs.labels, device=self.device)

    def split(self, seed: int) -> tuple[Tensor, Tensor]:
        """Rows to train on, and a quarter of each class to test on."""
        shuffled = np.random.default_rng(seed).permutation(len(self.labels))
        rows = torch.tensor(shuffled[self.photographs.labels[shuffled].argsort(stable=True)])
        tested = torch.arange(len(rows)) % TEST_EVERY == 0
        return rows[~tested], rows[tested]


def _digits() -> Photographs:
    digits = mnist.load_digits()
    images, related = (255 * digits.images).astype(np.uint8), dict.fromkeys(RELATED_DIGITS, 1)
    return Photographs(images, digits.labels, list("0123456789"), related, digits.records)


def prepare(config: Config, device: torch.device) -> Inputs:
    loaders = {
        "digits": _digits,
        "caltech": caltech.load_photographs,
        "birds": lambda: birds.load_birds(config.side),
    }
    found = loaders[config.collection]()
    classes = [np.flatnonzero(found.labels == label) for label in range(len(found.names))]
    rows = np.concatenate([own[: config.images] for own in classes])
    images = np.stack([square(Image.fromarray(found.images[row]), config.side) for row in rows])
    return Inputs(
        config=config,
        device=device,
        data=found.records,
        models=(locate(config.model),),
        photographs=replace(found, images=images, labels=found.labels[rows]),
    )
