"""This chapter on a reader's photographs."""

import math
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from trustbook.data.datasets.photographs import Photographs
from trustbook.data.formats.columns import Columns
from trustbook.data.formats.images import ImageFolder, read_images
from trustbook.data.formats.reading import Reading
from trustbook.errors import UsageError
from trustbook.measuring.own_data import Sizes
from trustbook.papers.qpm import config as settings
from trustbook.papers.qpm.inputs import Inputs, on_photographs

USE = "Every classifier learns these photographs, in place of Caltech's."
FEWEST_CLASSES, MOST_CLASSES, FEWEST_IN_A_CLASS, RELATED = 3, 200, 8, "related.csv"


class Config(settings.Config):
    def _enough_sets(self) -> Self:  # type: ignore[override]
        """Replaces the validator. `fit` decides, since it has seen the classes."""
        return self


@dataclass(frozen=True)
class RelatedImages:
    folder: ImageFolder
    related: list[tuple[int, int]]


def read(path: Path) -> Reading[RelatedImages]:
    reading = read_images(path, MOST_CLASSES, beside=[RELATED])
    counts, related = reading.content.counts, []
    said = f"There is no {RELATED}, so grounding cannot be measured."
    if (path / RELATED).is_file():
        related = _related(path / RELATED, list(counts))
        said = f"{RELATED} names {len(related)} pairs of related classes."
    return (
        Reading(RelatedImages(reading.content, related), reading.record, [*reading.summary, said])
        .needing(FEWEST_CLASSES, len(counts), "classes")
        .needing(FEWEST_IN_A_CLASS, min(counts.values()), "images in each class")
    )


def fit(sizes: Sizes, content: RelatedImages) -> None:
    counts, pool = content.folder.counts, sizes.config.small_pool
    while math.comb(pool, sizes.config.per_class) < len(counts) and pool < sizes.config.features:
        pool += 1
    sizes.prefer("small_pool", pool)
    config = sizes.config
    if reason := config.too_few_sets(len(counts)):
        raise UsageError(f"{reason}.")
    if max(counts.values()) > config.images:
        sizes.notes.append(f"Up to images={config.images} of each class are used.")


def prepare(config: Config, device: torch.device, reading: Reading[RelatedImages]) -> Inputs:
    return on_photographs(config, device, lambda: _photographs(config, reading))


def _photographs(config: Config, reading: Reading[RelatedImages]) -> Photographs:
    folder, rng = reading.content.folder, np.random.default_rng(0)
    classes = (np.flatnonzero(folder.labels == label) for label in range(len(folder.counts)))
    rows = np.concatenate([rng.permutation(own)[: config.images] for own in classes])
    images = np.stack([folder.in_colour(row, config.side) for row in rows])
    related = dict.fromkeys(reading.content.related, 1.0) or {(0, 1): np.nan}
    return Photographs(images, folder.labels[rows], list(folder.counts), related, (reading.record,))


def _related(path: Path, classes: list[str]) -> list[tuple[int, int]]:
    table, sides = Columns(path, ["first", "second"]), []
    for side in ("first", "second"):
        names = table.text(side).map(lambda name: unicodedata.normalize("NFC", name))
        table.refuse(~names.isin(classes), f"{side!r} is not the name of a class's folder")
        sides.append(names.map(classes.index))
    table.refuse(sides[0] == sides[1], "a class is paired with itself")
    return list(zip(*sides, strict=True))
