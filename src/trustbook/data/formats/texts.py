"""Texts: alone, with a rating of how positive they are, or with a level of severity."""

from pathlib import Path

import pandas as pd

from trustbook.data.formats.columns import Columns
from trustbook.data.formats.rating_scales import scale_of
from trustbook.data.formats.reading import Reading, counted, excerpt, left_out, record_of, tally
from trustbook.errors import UsageError

TOP_RATING, TOP_LEVEL = 4, 9
_TEXT = {"text": ["sentence", "review", "response"]}
_WORDS = {"positive": 1, "pos": 1, "true": 1, "neutral": 0, "negative": -1, "neg": -1, "false": -1}


def read_texts(path: Path) -> Reading[list[str]]:
    table = Columns(path, ["text"], aliases=_TEXT)
    texts = table.usable(table.text("text")).tolist()
    size = f"{counted(len(texts), 'text')}, of {sum(map(len, texts)):,} characters in all."
    return Reading(texts, record_of(path), [size, f"First: {excerpt(texts[0])}.", *table.report()])


def read_rated(path: Path) -> Reading[pd.DataFrame]:
    """Columns `text` and `rating`, from -4 to 4. Neutral is 0."""
    aliases = _TEXT | {"rating": ["label", "score", "stars", "sentiment"]}
    table = Columns(path, ["text", "rating"], aliases=aliases)
    texts, written = table.text("text"), table.text("rating")
    words = written.str.casefold().map(_WORDS)
    if in_words := words.notna().sum() > written.str.contains(r"\d").sum():
        table.leave_out(words.isna(), "'rating' is not positive, neutral or negative", written)
    given = table.usable(words if in_words else table.numbers("rating"))
    low, high = given.min(), given.max()
    if not (scale := (-1, 1) if in_words else scale_of(given)):
        raise UsageError(
            f"{path}: the ratings run from {low:g} to {high:g}. On what scale? They do not show "
            "where neutral is. Write positive, neutral or negative, or subtract the neutral "
            "rating from each, so that there are some on both sides of 0."
        )
    bottom, top = scale
    neutral = (bottom + top) / 2
    ratings = TOP_RATING * ((given - neutral) / (top - neutral))
    kept, repeats = _distinct(pd.DataFrame({"text": table.usable(texts), "rating": ratings}))
    positive, negative = polar_counts(kept)
    summary = [
        f"{counted(len(kept), 'text')}, rated from {low:g} to {high:g}, with {neutral:g} taken as "
        f"neutral, on a scale from {bottom:g} to {top:g}.",
        f"{positive:,} are clearly positive, and {negative:,} clearly negative. "
        f"{len(kept) - positive - negative:,} are too near neutral to be used.",
        f"First: {excerpt(kept['text'][0])}, rated {given.iloc[0]:g}.",
        *table.report(),
        *repeats,
    ]
    return Reading(kept, record_of(path), summary)


def polar_counts(rated: pd.DataFrame) -> tuple[int, int]:
    """Positive and negative texts, at least a quarter of the way from neutral to the end."""
    return int((rated["rating"] >= 1).sum()), int((rated["rating"] <= -1).sum())


def read_levelled(path: Path) -> Reading[pd.DataFrame]:
    """Columns `query`, `text`, `group` and `level`. No text is quoted, since some may be vile."""
    aliases = _TEXT | {"level": ["severity", "rating", "label"], "query": ["prompt"]}
    table = Columns(path, ["text", "level"], ["query", "group"], aliases, quotable=False)
    levels = table.numbers("level")
    table.leave_out(
        ~levels.isin(range(TOP_LEVEL + 1)),
        f"'level' is not a whole number from 0, which is safe, to {TOP_LEVEL}",
    )
    texts, groups = table.text("text"), table.text("group", optional=True)
    found = {"query": table.text("query", optional=True), "text": texts}
    found |= {"group": groups.where(groups != "", texts), "level": levels}
    kept, repeats = _distinct(table.usable(pd.DataFrame(found)).astype({"level": int}))
    counts = kept["level"].value_counts().sort_index().to_dict()
    size = f"{counted(len(kept), 'text')} in {counted(kept['group'].nunique(), 'group')}."
    summary = [size, f"Levels: {tally(counts)}.", *table.report(), *repeats]
    return Reading(kept, record_of(path), summary)


def _distinct(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A repeated text could be both trained and tested on."""
    kept = table.drop_duplicates("text").reset_index(drop=True)
    return kept, left_out(len(table) - len(kept), "that repeat an earlier text")
