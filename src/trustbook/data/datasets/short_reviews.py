"""The short ones among the rated film review sentences, as material for preferences."""

import pandas as pd

from trustbook.data.datasets.rated_sentences import load_rated_sentences

FEWEST_WORDS = 4


def load_short_reviews(*, words: int, strength: float = 0) -> pd.DataFrame:
    """Distinct sentences of up to `words` words, rated at least `strength` from neutral.

    Columns `text` and `rating`, in an order that is shuffled and always the same.
    """
    table = load_rated_sentences()
    split = table["text"].str.split()
    wanted = split.str.len().between(FEWEST_WORDS, words) & (table["rating"].abs() >= strength)
    tidy = table.assign(text=split.str.join(" "))[wanted].drop_duplicates("text")
    return tidy.sample(frac=1, random_state=0)[["text", "rating"]].reset_index(drop=True)
