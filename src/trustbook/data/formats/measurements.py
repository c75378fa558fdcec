"""A table with an outcome to predict, and features to predict it from."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from trustbook.data.formats.columns import Columns
from trustbook.data.formats.reading import Reading, counted, excerpt, record_of, tally
from trustbook.errors import UsageError

MOST_CATEGORIES, MOST_COLUMNS = 20, 500
_ALIASES = {"outcome": ["target", "label", "y"], "group": ["sensitive"]}
_ROW_NUMBERS = re.compile(r"id|index|unnamed: \d+|.*[ _]id", re.IGNORECASE)
_NUMBER_LIKE = r"[-+−$€£]?[\d.,\s']*\d[.,]?([eE][-+]?\d+)?\s?[%€]?"


@dataclass(frozen=True)
class Measurements:
    features: pd.DataFrame  # numbers, with a column of 0 and 1 for each category but the first
    outcome: pd.Series
    groups: pd.Series | None


def read_measurements(path: Path, *, grouped: bool = False) -> Reading[Measurements]:
    named = ["group", "outcome"] if grouped else ["outcome"]
    table = Columns(path, named, aliases=_ALIASES)
    if len(table.cells.columns) > MOST_COLUMNS:
        raise UsageError(f"{path} is over the limit of {MOST_COLUMNS} columns.")
    encoded = {name: _encoded(table, name) for name in table.cells.columns if name not in named}
    used = {name: own for name, own in encoded.items() if not own.empty}
    if not used:
        raise UsageError(f"{path} has no feature: a column of numbers or categories that varies.")
    if (outcome := _encoded(table, "outcome")).shape[1] != 1:
        raise UsageError(f"{path}: 'outcome' must vary, and hold numbers or two categories.")
    groups, y = table.categories("group") if grouped else None, outcome.iloc[:, 0]
    features = pd.concat(used.values(), axis=1)
    summary = [
        f"{counted(len(features), 'row')}. Features: {', '.join(map(excerpt, features.columns))}.",
        f"Outcome: {excerpt(str(y.name))}, from {y.min():g} to {y.max():g}, mean {y.mean():.4g}.",
    ]
    if groups is not None:
        summary.append(f"Groups: {tally(groups.value_counts().to_dict())}.")
    if unused := [excerpt(name) for name in encoded if name not in used]:
        summary.append(f"Left out as constant, an id or free text: {', '.join(unused)}.")
    return Reading(Measurements(features, y, groups), record_of(path), summary)


def _encoded(table: Columns, name: str) -> pd.DataFrame:
    cells = table.text(name, optional=True)
    if _ROW_NUMBERS.fullmatch(name) or cells.nunique() == 1:
        return pd.DataFrame()
    # A few cells of "NA" among numbers are gaps to report, and make no category.
    if cells.str.fullmatch(_NUMBER_LIKE).sum() > (cells != "").sum() / 2:
        values = table.numbers(name)
        return values.to_frame(name) if values.nunique() > 1 else pd.DataFrame()
    if cells.nunique() > MOST_CATEGORIES:
        return pd.DataFrame()
    return pd.get_dummies(table.categories(name), name, " = ", drop_first=True, dtype=float)
