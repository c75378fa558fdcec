"""This chapter on a reader's images."""

from pathlib import Path

import torch

from trustbook.data.formats.images import ImageFolder, like_mnist, read_images
from trustbook.data.formats.reading import Reading
from trustbook.measuring.own_data import Sizes
from trustbook.papers.syre.config import Config
from trustbook.papers.syre.inputs import Inputs, from_digits

USE = "The networks learn these images, in grey at image_side pixels, in place of MNIST."
FEWEST = 100


def read(path: Path) -> Reading[ImageFolder]:
    reading = read_images(path)
    return reading.needing(FEWEST, len(reading.content.files), "images")


def fit(sizes: Sizes, folder: ImageFolder) -> None:
    """The splits are shares of the images, so any number suits."""


def prepare(config: Config, device: torch.device, reading: Reading[ImageFolder]) -> Inputs:
    return from_digits(config, device, like_mnist(reading.content, reading.record))
