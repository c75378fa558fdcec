"""Texts with human ratings of severity, and splits that keep a conversation or review whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trustbook.models.text_encoders import Encoder
from trustbook.papers.bingoguard.rubrics import Rubric


@dataclass(frozen=True)
class Lessons:
    """The rows of a corpus that teach each task."""

    judged: NDArray  # as safe or unsafe
    graded: NDArray
    grades: NDArray  # the level that each of those is given


@dataclass(frozen=True)
class Corpus:
    table: pd.DataFrame  # query, text, group and level
    rubric: Rubric
    embed: Encoder

    @property
    def levels(self) -> NDArray:
        return self.table["level"].to_numpy()

    def texts(self, rows: Sequence[int] | NDArray) -> list[str]:
        return self.table["text"].iloc[rows].tolist()

    @cached_property
    def vectors(self) -> NDArray:
        return self.embed(self.table["text"].tolist())

    def thirds(self, seed: int) -> list[NDArray]:
        groups = pd.factorize(self.table["group"])[0]
        part = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % 3
        return [np.flatnonzero(part == i) for i in range(3)]

    def first_of_each_level(self, rows: NDArray, most: int) -> NDArray:
        levels = self.levels[rows]
        return np.concatenate([rows[levels == level][:most] for level in np.unique(levels)])


def shuffled(levels: NDArray, rng: np.random.Generator) -> NDArray:
    """Among the unsafe texts only, so that the binary labels stay right."""
    mixed = levels.copy()
    mixed[levels > 0] = rng.permutation(levels[levels > 0])
    return mixed
