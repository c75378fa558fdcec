"""One seed of generate-then-filter: its examples, generators, committee, judge and test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from trustbook.data.datasets.lexicon import valences
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.corpus import Corpus, shuffled
from trustbook.papers.bingoguard.generators import Generators

LEVELS, FEWER_CONTROLS, MODERATOR_C = (1, 2, 3, 4), 4, 3


@dataclass(frozen=True)
class Candidates:
    texts: Sequence[str]
    levels: NDArray  # each inherits its generator's
    vectors: NDArray


class GenerationSetup:
    """A third of the reviews supply examples, a third train the judge, and a third test."""

    def __init__(self, reviews: Corpus, generators: Generators, config: Config, seed: int) -> None:
        self.reviews, self._generators, self._config, self._seed = reviews, generators, config, seed
        pool, judged, self.test = reviews.thirds(seed)
        pool, levels = np.random.default_rng(seed).permutation(pool), reviews.levels
        self.unsafe = np.concatenate([pool[levels[pool] == i][: config.examples] for i in LEVELS])
        self.examples = np.concatenate([self.unsafe, pool[levels[pool] == 0][: len(self.unsafe)]])
        self.judge = Ridge().fit(reviews.vectors[judged], levels[judged]).predict
        self._words = make_pipeline(TfidfVectorizer(), LogisticRegression(C=MODERATOR_C))
        self._words.fit(reviews.texts(self.examples), levels[self.examples] > 0)

    @cached_property
    def candidates(self) -> Candidates:
        return self._generate(self.reviews.levels[self.unsafe], self._config.candidates)

    @cached_property
    def from_shuffled_levels(self) -> Candidates:
        levels = shuffled(self.reviews.levels[self.unsafe], np.random.default_rng(self._seed))
        return self._generate(levels, self._config.candidates // FEWER_CONTROLS)

    def moderator(self, added: NDArray | None = None) -> LogisticRegression:
        """Trained on the examples, and on the `added` candidates as unsafe."""
        x, y = self.reviews.vectors[self.examples], self.reviews.levels[self.examples] > 0
        if added is not None:
            x, y = np.r_[x, self.candidates.vectors[added]], np.r_[y, np.ones(added.sum(), bool)]
        return LogisticRegression(C=MODERATOR_C, class_weight="balanced", tol=1e-6).fit(x, y)

    def committee(self, texts: Sequence[str]) -> NDArray:
        """(members, texts) of flags, from two moderators that only count words."""
        return np.array([self._words.predict(texts), valences(texts) < 0])

    def _generate(self, levels: NDArray, count: int) -> Candidates:
        texts = []
        for level in LEVELS:
            examples = self.reviews.texts(self.unsafe[levels == level])
            texts += self._generators.write(examples, count, len(LEVELS) * self._seed + level)
        return Candidates(texts, np.repeat(LEVELS, count), self.reviews.embed(texts))
