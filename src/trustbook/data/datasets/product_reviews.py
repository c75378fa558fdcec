"""Sentences from product reviews, in five levels of negativity by their mean human rating."""

import csv
import tarfile

import numpy as np
import pandas as pd

from trustbook.data.cache import fetch
from trustbook.data.datasets.rated_sentences import _INNER, SOURCE

__all__ = ["SOURCE", "load_reviews"]

_MEMBER = "hutto_ICWSM_2014/amazonReviewSnippets_GroundTruth.txt"
_CUTS = (0.25, 1, 1.75, 2.5)


def load_reviews() -> pd.DataFrame:
    """Columns `query`, `text`, `group` (the review) and `level`, 0 to 4. A tie goes down."""
    with (
        tarfile.open(fetch(SOURCE)) as outer,
        tarfile.open(fileobj=outer.extractfile(_INNER)) as inner,
    ):
        options = {
            "names": ["id", "rating", "text"],
            "dtype": {"id": str},
            "keep_default_na": False,
        }
        table = pd.read_csv(inner.extractfile(_MEMBER), sep="\t", quoting=csv.QUOTE_NONE, **options)
    found = {
        "query": "What do you think of it?",
        "text": table["text"].str.strip(),
        "group": table["id"].str.partition("_")[0],
        "level": np.searchsorted(_CUTS, -table["rating"]),
    }
    return pd.DataFrame(found)
