"""What the collections of labelled photographs have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trustbook.data.record import DataRecord


@dataclass(frozen=True)
class Photographs:
    images: NDArray  # (count, side, side, 3), uint8
    labels: NDArray
    names: Sequence[str]
    related: Mapping[tuple[int, int], float]  # pairs of similar classes, and how similar, up to 1
    records: tuple[DataRecord, ...]


def square(image: Image.Image, side: int) -> NDArray:
    """In colour, and stretched to fit."""
    return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BICUBIC))
