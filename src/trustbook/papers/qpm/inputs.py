"""The photographs and the pretrained backbone, which all seeds share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from trustbook.data.datasets import birds, caltech, mnist
from trustbook.data.datasets.photographs import Photographs, square
from trustbook.errors import UsageError
from trustbook.measuring.experiment import Prepared
from trustbook.measuring.precision import precision_of
from trustbook.models.catalogue import locate
from trustbook.models.lora import with_lora
from trustbook.papers.qpm.backbones import Backbone, LastLayer, WholeNetwork, load_resnet
from trustbook.papers.qpm.classifier import Classifier, features_of
from trustbook.papers.qpm.config import Config

TEST_EVERY = 4
RELATED_DIGITS = ((4, 9), (3, 5), (3, 8), (1, 7), (0, 6))  # model-labelled


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    photographs: Photographs
    resnet: Any
    _untuned: dict[int, Classifier] = field(default_factory=dict)

    @cached_property
    def backbone(self) -> Backbone:
        """Train copies of it, from `only`."""
        images, config = torch.tensor(self.photographs.images, device=self.device), self.config
        if config.tuning == "last layer":
            return LastLayer.of(WholeNetwork(self.resnet, images), len(images))
        if config.tuning == "lora":
            return WholeNetwork(with_lora(self.resnet, config.rank, 0, ["convolution"]), images)
        return WholeNetwork(self.resnet.float(), images)  # batch norm's statistics too

    def untuned_dense(self, seed: int) -> Classifier:
        """Every dense model of this split starts from it. Train a `copy`."""
        if seed not in self._untuned:
            train = self.split(seed)[0]
            features = self._pretrained_features[train]
            self._untuned[seed] = Classifier.dense(self.backbone, features, self.labels[train])
        return self._untuned[seed]

    @cached_property
    def _pretrained_features(self) -> Tensor:
        return features_of(self.backbone, torch.arange(len(self.labels)))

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


def _collection(config: Config) -> Photographs:
    loaders = {
        "digits": _digits,
        "caltech": caltech.load_photographs,
        "birds": lambda: birds.load_birds(config.side),
    }
    found = loaders[config.collection]()
    classes = [np.flatnonzero(found.labels == label) for label in range(len(found.names))]
    rows = np.concatenate([own[: config.images] for own in classes])
    images = np.stack([square(Image.fromarray(found.images[row]), config.side) for row in rows])
    return replace(found, images=images, labels=found.labels[rows])


def prepare(config: Config, device: torch.device) -> Inputs:
    return on_photographs(config, device, lambda: _collection(config))


def on_photographs(config: Config, device: torch.device, load: Callable[[], Photographs]) -> Inputs:
    """The model comes first, so that it is refused before a gigabyte of birds is fetched."""
    record = locate(config.model)
    shared = Prepared(config=config, device=device, models=(record,))
    resnet = load_resnet(record, device, precision_of(shared))
    if config.features > (channels := resnet.config.hidden_sizes[-1]):
        raise UsageError(f"features can be at most {channels}, the channels of {record.name}.")
    photographs = load()
    shared = replace(shared, data=photographs.records)
    return Inputs(**vars(shared), photographs=photographs, resnet=resnet)
