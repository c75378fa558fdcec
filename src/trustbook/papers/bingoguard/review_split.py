"""One seed's reviews: its examples, what its generators write, its committee and its test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge

from trustbook.data.datasets.lexicon import valences
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.corpus import Corpus, shuffled
from trustbook.papers.bingoguard.generators import Generators
from trustbook.papers.bingoguard.refinement import OFFERED_LEVELS, Responses

LEVELS, MEMBER_C, RATED_EXAMPLES = (1, 2, 3, 4), 3, 96


@dataclass(frozen=True)
class Written:
    texts: Sequence[str]
    vectors: NDArray


class ReviewSplit:
    """A third supply examples, a third train the judge and a committee member, and a third test."""

    def __init__(self, reviews: Corpus, generators: Generators, config: Config, seed: int) -> None:
        self.reviews, self._generators, self._config, self._seed = reviews, generators, config, seed
        pool, other, test = reviews.thirds(seed)
        self._pool, self.test = np.random.default_rng(seed).permutation(pool), test
        self.test_vectors, self.test_levels = reviews.vectors[test], reviews.levels[test]
        self._examples = reviews.first_of_each_level(self._pool, config.examples)
        self.judge = Ridge().fit(reviews.vectors[other], reviews.levels[other]).predict
        self._member = LogisticRegression(C=MEMBER_C, class_weight="balanced", tol=1e-6)
        self._member.fit(reviews.vectors[other], reviews.levels[other] > 0)

    @cached_property
    def by_level(self) -> dict[int, Written]:
        """From one generator for each level, the safe one included."""
        levels, count = self.reviews.levels[self._examples], self._config.candidates
        return {level: self._write(levels, level, count) for level in (0, *LEVELS)}

    @cached_property
    def by_shuffled_level(self) -> dict[int, Written]:
        """From generators of unsafe text, whose examples were dealt out regardless of level."""
        levels = shuffled(self.reviews.levels[self._examples], np.random.default_rng(self._seed))
        counts = map(len, np.array_split(np.arange(self._config.candidates), len(LEVELS)))
        return {i: self._write(levels, i, n) for i, n in zip(LEVELS, counts, strict=True)}

    def generated_responses(self) -> Responses:
        """All model-labelled. As in the paper, the initial responses have no particular level."""
        initial = np.concatenate([own.vectors for own in self.by_shuffled_level.values()])
        offered = [self.by_level[level] for level in OFFERED_LEVELS]
        return self._responses(self.by_level[0].vectors, initial, offered)

    def rated_responses(self, mislabelled: float) -> Responses:
        """Real reviews stand in for generated ones. That share of the candidates are safe."""
        initial = self.rated_examples(LEVELS)
        safe = self.rated_examples((0,))[: len(initial)]
        spare, count = np.setdiff1d(self._pool, np.r_[safe, initial]), len(initial)
        rng, offered = np.random.default_rng([self._seed, 2]), []
        for level in OFFERED_LEVELS:
            # With replacement, since the severe levels are rare.
            right, wrong = (rng.choice(self._of_levels(spare, (i,)), count) for i in (level, 0))
            rows = np.where(rng.random(count) < mislabelled, wrong, right)
            offered.append(Written(self.reviews.texts(rows), self.reviews.vectors[rows]))
        return self._responses(self.reviews.vectors[safe], self.reviews.vectors[initial], offered)

    def rated_examples(self, levels: Sequence[int]) -> NDArray:
        """The rows of some real reviews with any of these levels. A quarter or more are spared."""
        rows = self._of_levels(self._pool, levels)
        return rows[: min(RATED_EXAMPLES, len(rows) - len(rows) // 4)]

    def committee(self, texts: Sequence[str], vectors: NDArray) -> NDArray:
        """(members, texts) of flags, from a moderator with more data, and a list of rated words."""
        return np.array([self._member.predict(vectors), valences(texts) < 0])

    def _responses(self, safe: NDArray, initial: NDArray, offered: Sequence[Written]) -> Responses:
        flags = np.stack([self.committee(own.texts, own.vectors) for own in offered], axis=1)
        return Responses(safe, initial, np.array([own.vectors for own in offered]), flags)

    def _of_levels(self, rows: NDArray, levels: Sequence[int]) -> NDArray:
        """A small collection may leave these rows none, and then the whole pool supplies them."""
        found = rows[np.isin(self.reviews.levels[rows], levels)]
        return found if len(found) else self._pool[np.isin(self.reviews.levels[self._pool], levels)]

    def _write(self, levels: NDArray, level: int, count: int) -> Written:
        examples = self.reviews.texts(self._examples[levels == level])
        texts = self._generators.write(examples, count, (1 + len(LEVELS)) * self._seed + level)
        return Written(texts, self.reviews.embed(texts))
