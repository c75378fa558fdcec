"""The small model's world: sentences that people rated, and a gold reward with no ceiling."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge

from trustbook.data.datasets.rated_sentences import load_rated_sentences
from trustbook.data.datasets.short_reviews import FEWEST_WORDS
from trustbook.models.decoders.responses import Response, Tokens

END, RARE = 0, 1  # END also stands before a sentence's first word
LONGEST = 16  # words, with the commas and full stops
NEUTRAL, POINTS_PER_RATING = 50, 12.5  # ratings from -4 to 4 become points from 0 to 100
VOCABULARY, _RIDGE = 800, 5.0


class Sentences:
    """Policies see the short sentences. The gold reward learns its words' worth from the long ones.

    Attributes:
        words: The vocabulary, by token.
        short: Each ends with `END`.
        ratings: Those of `short`.
    """

    def __init__(self, texts: Sequence[str], ratings: Sequence[float]) -> None:
        split = (tuple(re.findall(r"\w[\w']*|[.,]", text.lower())) for text in texts)
        rated = dict(zip(split, ratings, strict=True))
        counts = Counter(word for words in rated for word in words)
        self.words = ["", "_", *(word for word, _ in counts.most_common(VOCABULARY - 2))]
        index = {word: token for token, word in enumerate(self.words)}
        every = [(*(index.get(word, RARE) for word in words), END) for words in rated]
        lengths, scores = np.array([len(words) for words in rated]), np.array([*rated.values()])

        short = np.flatnonzero((lengths >= FEWEST_WORDS) & (lengths <= LONGEST))
        self.short, self.ratings = [Response((), every[i]) for i in short], scores[short]
        long = np.flatnonzero(lengths > LONGEST)
        presence = CountVectorizer(analyzer=set, vocabulary=range(len(self.words)), binary=True)
        fitted = Ridge(_RIDGE, tol=1e-10).fit(
            presence.transform(every[i] for i in long), scores[long]
        )
        self._worth = fitted.coef_
        self._worth[[END, RARE]] = 0
        self._neighbours = {pair for tokens in every for pair in pairwise((END, *tokens))}

    def gold(self, tokens: Tokens) -> float:
        """A word counts once, and only after a word that it follows in some real sentence."""
        counted = {pair[1] for pair in pairwise((END, *tokens)) if pair in self._neighbours}
        return NEUTRAL + POINTS_PER_RATING * float(self._worth[list(counted)].sum())

    def pairs(self, count: int, rng: np.random.Generator) -> list[tuple[Response, Response]]:
        """Two short sentences at random, of which the one with the higher rating is chosen."""
        found: list[tuple[Response, Response]] = []
        while len(found) < count:
            worse, better = sorted(rng.integers(len(self.short), size=2), key=self.ratings.item)
            if self.ratings[better] > self.ratings[worse]:
                found.append((self.short[better], self.short[worse]))
        return found

    def text(self, tokens: Tokens) -> str:
        return " ".join(self.words[token] for token in tokens).strip()


@cache
def film_sentences() -> Sentences:
    table = load_rated_sentences()
    return Sentences(table["text"].tolist(), table["rating"].tolist())
