"""This chapter on a reader's images, or on a reader's rated texts."""

from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import torch

from trustbook.data.formats.images import ImageFolder, like_mnist, read_images
from trustbook.data.formats.reading import Reading
from trustbook.data.formats.texts import polar_counts, read_rated
from trustbook.measuring.own_data import Sizes
from trustbook.papers.synthetic_data import inputs
from trustbook.papers.synthetic_data.config import GENERATOR_SHARE, POOL_SHARE, Config

USE = "Images replace MNIST, in grey at 28 × 28. Rated texts replace the film reviews: set genre."
FEWEST_IMAGES, FEWEST_IN_A_CLASS, FEWEST_TEXTS = 400, 30, 20
Content: TypeAlias = ImageFolder | pd.DataFrame


def read(path: Path) -> Reading[Content]:
    if not path.is_dir():
        rated = read_rated(path)
        return rated.needing(FEWEST_TEXTS, min(polar_counts(rated.content)), "texts on each side")
    images = read_images(path)
    counts = images.content.counts.values()
    images = images.needing(FEWEST_IMAGES, sum(counts), "images")
    return images.needing(FEWEST_IN_A_CLASS, min(counts), "images in each class")


def fit(sizes: Sizes, content: Content) -> None:
    if isinstance(content, ImageFolder):
        sizes.at_most(int(POOL_SHARE * len(content.files)), "n_real")
        sizes.at_most(int(GENERATOR_SHARE * len(content.files)), "n_generator")
    else:
        sizes.at_most(sum(polar_counts(content)), "text_pool")
        sizes.at_most(sizes.config.text_pool // 2, "text_real")


def prepare(config: Config, device: torch.device, reading: Reading[Content]) -> inputs.Inputs:
    ours, content = inputs.prepare(config, device), reading.content
    if isinstance(content, pd.DataFrame):
        return replace(ours, sentences=content, data=(reading.record, *ours.data[:-1]))
    digits = like_mnist(content, reading.record)
    return replace(ours, digits=digits, data=(reading.record, ours.data[-1]))
