"""Texts: alone, with a rating of how positive they are, or with a level of severity."""

from pathlib import Path

import pandas as pd

from trustbook.data.formats.columns import Columns
from trustbook.data.formats.reading import Reading, counted, excerpt, left_out, record_of, tally

TOP_RATING, TOP_LEVEL = 4, 9
_TEXT = {"text": ["sentence", "review", "response"]}
_WORDS = {"positive": 1, "pos": 1, "true": 1, "neutral": 0, "negative": -1, "neg": -1, "false": -1}


def read_texts(path: Path) -> Reading[list[str]]:
    texts = Columns(path, ["text"], aliases=_TEXT).text("text").tolist()
    size = f"{counted(len(texts), 'text')}, of {sum(map(len, texts)):,} characters in all."
    return Reading(texts, record_of(path), [size, f"First: {excerpt(texts[0])}."])


def read_rated(path: Path) -> Reading[pd.DataFrame]:
    """Columns `text` and `rating`, from -4 to 4. Neutral is 0, or else the scale's middle."""
    aliases = _TEXT | {"rating": ["label", "score", "stars", "sentiment"]}
    table = Columns(path, ["text", "rating"], aliases=aliases)
    words = table.text("rating").str.casefold().map(_WORDS)
    if words.notna().any():
        table.refuse(words.isna(), "'rating' must be positive, neutral or negative, as elsewhere")
    given = words if words.notna().any() else table.numbers("rating")
    low, high = given.min(), given.max()
    neutral = 0 if low < 0 < high else (low + high) / 2
    ratings = TOP_RATING * (given - neutral) / (max(high - neutral, neutral - low) or 1)
    kept, repeats = _distinct(pd.DataFrame({"text": table.text("text"), "rating": ratings}))
    summary = [
        f"{counted(len(kept), 'text')}, rated from {low:g} to {high:g}, "
        f"with {neutral:g} taken as neutral.",
        "{:,} are clearly positive, and {:,} clearly negative.".format(*polar_counts(kept)),
        f"First: {excerpt(kept['text'][0])}, rated {given.iloc[0]:g}.",
        *repeats,
    ]
    return Reading(kept, record_of(path), summary)


def polar_counts(rated: pd.DataFrame) -> tuple[int, int]:
    """Positive and negative texts, at least a quarter of the way from neutral to the end."""
    return int((rated["rating"] >= 1).sum()), int((rated["rating"] <= -1).sum())


def read_levelled(path: Path) -> Reading[pd.DataFrame]:
    """Columns `query`, `text`, `group` and `level`. No text is quoted, since some may be vile."""
    aliases = _TEXT | {"level": ["severity", "rating", "label"], "query": ["prompt"]}
    table = Columns(path, ["text", "level"], ["query", "group"], aliases)
    levels = table.numbers("level")
    table.refuse(
        ~levels.isin(range(TOP_LEVEL + 1)),
        f"'level' must be a whole number from 0, which is safe, to {TOP_LEVEL}",
    )
    texts, groups = table.text("text"), table.text("group", optional=True)
    found = {"query": table.text("query", optional=True), "text": texts}
    found |= {"group": groups.where(groups != "", texts), "level": levels.astype(int)}
    kept, repeats = _distinct(pd.DataFrame(found))
    counts = kept["level"].value_counts().sort_index().to_dict()
    size = f"{counted(len(kept), 'text')} in {counted(kept['group'].nunique(), 'group')}."
    return Reading(kept, record_of(path), [size, f"Levels: {tally(counts)}.", *repeats])


def _distinct(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A repeated text could be both trained and tested on."""
    kept = table.drop_duplicates("text").reset_index(drop=True)
    return kept, left_out(len(table) - len(kept), "that repeat an earlier text")
