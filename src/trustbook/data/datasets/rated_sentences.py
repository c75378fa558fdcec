"""Film review sentences, each with the mean of its human sentiment ratings, from -4 to 4."""

import csv
import tarfile

import pandas as pd

from trustbook.data.cache import fetch
from trustbook.data.sources import Packaged

SOURCE = Packaged(
    name="vader",
    requirement="vaderSentiment==3.3.2",
    filename="vaderSentiment-3.3.2.tar.gz",
    sha256="5d7c06e027fc8b99238edb0d53d970cf97066ef97654009890b83703849632f9",
    megabytes=2.5,
    licence="MIT",
    credit="C. J. Hutto and Eric Gilbert (2014), on reviews collected by Pang and Lee",
)
_INNER = "vaderSentiment-3.3.2/additional_resources/hutto_ICWSM_2014.tar.gz"
_MEMBER = "hutto_ICWSM_2014/movieReviewSnippets_GroundTruth.txt"


def load_rated_sentences() -> pd.DataFrame:
    """Columns `id`, `rating` and `text`, in file order: shuffle before splitting."""
    with (
        tarfile.open(fetch(SOURCE)) as outer,
        tarfile.open(fileobj=outer.extractfile(_INNER)) as inner,
    ):
        return pd.read_csv(
            inner.extractfile(_MEMBER),
            sep="\t",
            names=["id", "rating", "text"],
            dtype={"id": str},
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
        )
