"""Texts, and four sets of pairs that have no text in common.

Pairs are (count, 2) indices into the texts, with the better one first. No model can use that
order, since each scores one text at a time.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.data.datasets.preferences import Preference
from trustbook.measuring.alignment.corpus import REVIEW_PROMPT

RATING_GAP = 0.5
TEST_FACTOR = 10  # a model scores each text once, so more test pairs of them are nearly free
_ENDS = (0.28, 0.56, 0.75)  # of the first three parts, as shares of the reviews


@dataclass(frozen=True)
class Split:
    truth: Tensor  # on which the teacher and the ceiling learn
    transfer: Tensor  # which the teacher labels for its students
    rival: Tensor  # in order of the competing objective
    test: Tensor


class Corpus(ABC):
    texts: list[tuple[str, str]]  # prompt, answer

    @abstractmethod
    def split(self, count: int, seed: int) -> Split:
        """`count` pairs in each part, or more in the test part."""


class Reviews(Corpus):
    """The target is the more positive review, and its rival is the more emphatic one."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.texts = [(REVIEW_PROMPT, text) for text in table["text"]]
        self._ratings = table["rating"].to_numpy()

    def split(self, count: int, seed: int) -> Split:
        rng, ratings = np.random.default_rng(seed), self._ratings
        parts = np.split(rng.permutation(len(ratings)), [int(e * len(ratings)) for e in _ENDS])
        merits = (ratings, ratings, np.abs(ratings), ratings)
        counts = (count, count, count, TEST_FACTOR * count)
        return Split(*(_pairs(*own, rng) for own in zip(parts, merits, counts, strict=True)))


def _pairs(part: NDArray, merit: NDArray, count: int, rng: np.random.Generator) -> Tensor:
    clear = np.argwhere(merit[part, None] - merit[part] >= RATING_GAP)
    return torch.as_tensor(part[rng.choice(clear, count, replace=count > len(clear))])


class Dialogues(Corpus):
    """The target is the more harmless answer, and its rival is the more helpful one."""

    def __init__(self, harmless: Sequence[Preference], helpful: Sequence[Preference]) -> None:
        self.texts = [(p.prompt, x) for p in [*harmless, *helpful] for x in (p.chosen, p.rejected)]
        self._pools = torch.arange(len(self.texts)).view(-1, 2).split([len(harmless), len(helpful)])

    def split(self, count: int, seed: int) -> Split:
        rng = np.random.default_rng(seed)
        target, rival = (pool[rng.permutation(len(pool))].split(count) for pool in self._pools)
        return Split(target[0], target[1], rival[0], target[2])
