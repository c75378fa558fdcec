"""Columns that say which row this is, and nothing about it."""

import re

import pandas as pd

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")
_ALWAYS = {"id", "ids", "uid", "uuid", "guid", "identifier"}
_WHOLE_NAME = re.compile(
    r"index|idx|#|unnamed: [\d.]+|row([ _.]?(num(ber)?|no|nr|index|names?))?\.?", re.IGNORECASE
)
# These can be measurements too, as in `shoe number` and `body mass index`.
_IF_DISTINCT = {"number", "num", "no", "nr", "code", "key", "index", "idx", "ref", "serial"}
_NO_ID = re.compile(r".*(paid|acid|lipid|fluid|liquid|solid|valid)|aid|bid|grid")
_TIME = {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "time", "age"}
_FEWEST_ROWS = 20  # in fewer, numbers can be distinct or consecutive by chance


def is_named_as_an_id(name: str) -> bool:
    words = _words(name)
    return bool(_WHOLE_NAME.fullmatch(name) or _ALWAYS & {*words[:1], *words[-1:]})


def is_a_numbered_id(name: str, whole_numbers: pd.Series) -> bool:
    """A number of its own for each row, under a name such as `CustomerNo` or `userid`."""
    last = "".join(_words(name)[-1:])
    ends_in_id = last.endswith("id") and not _NO_ID.fullmatch(last)
    return _is_distinct(whole_numbers) and (last in _IF_DISTINCT or ends_in_id)


def counts_the_rows(name: str, whole_numbers: pd.Series) -> bool:
    """In any order, and with a few deleted. A series' years or days are a measurement."""
    span = whole_numbers.max() - whole_numbers.min()
    consecutive = _is_distinct(whole_numbers) and span < 1.1 * len(whole_numbers)
    return consecutive and not _TIME & {word.removesuffix("s") for word in _words(name)}


def _is_distinct(whole_numbers: pd.Series) -> bool:
    return len(whole_numbers) >= _FEWEST_ROWS and whole_numbers.is_unique


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
