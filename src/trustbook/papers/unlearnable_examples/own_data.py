"""This chapter on a reader's images."""

from pathlib import Path

import torch

from trustbook.data.formats.images import ImageFolder, like_mnist, read_images
from trustbook.data.formats.reading import Reading
from trustbook.measuring.own_data import Sizes
from trustbook.papers.unlearnable_examples.config import Config
from trustbook.papers.unlearnable_examples.inputs import Inputs

USE = "Every experiment uses these images, in grey at 28 × 28, in place of Fashion-MNIST."
FEWEST = 200


def read(path: Path) -> Reading[ImageFolder]:
    reading = read_images(path)
    return reading.needing(FEWEST, len(reading.content.files), "images")


def fit(sizes: Sizes, folder: ImageFolder) -> None:
    sizes.at_most(len(folder.files), "train_images", "test_images")


def prepare(config: Config, device: torch.device, reading: Reading[ImageFolder]) -> Inputs:
    images = like_mnist(reading.content, reading.record)
    return Inputs(config=config, device=device, data=images.records, images=images)
