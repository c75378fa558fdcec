"""VADER's list of words, each with the mean of its human sentiment ratings, from -4 to 4."""

import csv
import re
import tarfile
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trustbook.data.cache import fetch
from trustbook.data.datasets.rated_sentences import SOURCE

__all__ = ["SOURCE", "valences"]

_MEMBER = "vaderSentiment-3.3.2/vaderSentiment/vader_lexicon.txt"


def valences(texts: Sequence[str]) -> NDArray:
    """The sum of each text's words' ratings. Unlike VADER itself, it ignores negation."""
    ratings = _ratings()
    words = (re.findall(r"[a-z']+", text.lower()) for text in texts)
    return np.array([sum(ratings.get(word, 0.0) for word in own) for own in words], dtype=float)


@cache
def _ratings() -> Mapping[str, float]:
    with tarfile.open(fetch(SOURCE)) as archive:
        options = {"header": None, "quoting": csv.QUOTE_NONE, "keep_default_na": False}
        table = pd.read_csv(archive.extractfile(_MEMBER), sep="\t", **options)
    return dict(zip(table[0], table[1], strict=True))
