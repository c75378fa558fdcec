"""A table with an outcome to predict, and features to predict it from."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from trustbook.data.formats import identifiers
from trustbook.data.formats.columns import Columns
from trustbook.data.formats.numerals import marks_of
from trustbook.data.formats.reading import Reading, counted, excerpt, listed, record_of, tally
from trustbook.data.formats.rows import require_within
from trustbook.errors import UsageError

MOST_CATEGORIES, MOST_COLUMNS = 20, 500
_ALIASES = {"outcome": ["target", "label", "y"], "group": ["sensitive"]}
# Among numbers these are gaps. Among categories they are words.
_GAPS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "?", "-", ".")
_AROUND_A_NUMBER = "$€£¥%()-−+ \u00a0\u202f"
_ID, _CONSTANT = "an id", "constant"


@dataclass(frozen=True)
class Measurements:
    features: pd.DataFrame  # numbers, with a column of 0 and 1 for each category but the first
    outcome: pd.Series
    groups: pd.Series | None


def read_measurements(path: Path, *, grouped: bool = False) -> Reading[Measurements]:
    table = Columns(path, ["group", "outcome"] if grouped else ["outcome"], aliases=_ALIASES)
    require_within(path, len(table.cells.columns), MOST_COLUMNS, "columns")
    outcome, groups = _outcome(table), table.categories("group") if grouped else None
    used, unused = _features(table)
    outcome = table.usable(outcome)
    if outcome.nunique() < 2 or (outcome.dtype != float and outcome.nunique() > 2):
        raise UsageError(
            f"{path}: 'outcome' must vary, and hold numbers or two categories. It holds "
            f"{tally(outcome.value_counts().to_dict())}."
        )
    reasons = [
        f"Left out as {why}: {listed([own for own in unused if unused[own] == why], len(unused))}."
        for why in dict.fromkeys(unused.values())
    ]
    if not used:
        problem = f"{path} has no feature: a column of numbers or categories that varies."
        raise UsageError(" ".join([problem, *reasons]))
    features = pd.concat([_encoded(*own) for own in used.items()], axis=1)
    y = _encoded("outcome", outcome).iloc[:, 0]
    summary = [
        f"{counted(len(features), 'row')}. Features: {', '.join(map(excerpt, features.columns))}.",
        f"Outcome: {excerpt(str(y.name))}, from {y.min():g} to {y.max():g}, mean {y.mean():.4g}.",
    ]
    if groups is not None:
        groups = table.usable(groups)
        summary.append(f"Groups: {tally(groups.value_counts().to_dict())}.")
    summary += [*table.report(also_used=used), *reasons]
    return Reading(Measurements(features, y, groups), record_of(path), summary)


def _outcome(table: Columns) -> pd.Series:
    if _holds_numbers(_without_gaps(table.written("outcome"))):
        return table.numbers("outcome")
    found = table.categories("outcome")
    if _without_gaps(found).nunique() == 2:
        table.leave_out(found.str.casefold().isin(_GAPS), "'outcome' is missing", found)
    return found


def _features(table: Columns) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """Those to use, and why not each of the others. A gap in one of those costs no row."""
    numeric, categorical, unused, counters = [], [], {}, []
    for name in table.others:
        cells = table.written(name)
        filled = _without_gaps(cells)
        is_numeric, whole = _holds_numbers(filled), _whole_numbers(filled)
        if identifiers.is_named_as_an_id(name) or identifiers.is_a_numbered_id(name, whole):
            unused[name] = _ID
        elif 2 * (len(filled) if is_numeric else (cells != "").sum()) <= len(cells):
            unused[name] = "mostly empty"
        elif (filled if is_numeric else cells[cells != ""]).nunique() == 1:
            unused[name] = _CONSTANT
        elif identifiers.counts_the_rows(name, whole):
            counters.append(name)
        elif is_numeric:
            numeric.append(name)
        elif cells[cells != ""].str.casefold().nunique() > MOST_CATEGORIES:
            unused[name] = f"text with over {MOST_CATEGORIES} values"
        else:
            categorical.append(name)
    if numeric or categorical:
        unused |= dict.fromkeys(counters, "a count of the rows")
    found = {
        name: table.categories(name) if name in categorical else table.numbers(name)
        for name in table.others
        if name not in unused
    }
    found = {name: table.usable(values) for name, values in found.items()}
    unused |= {name: _CONSTANT for name, values in found.items() if values.nunique() == 1}
    return {name: values for name, values in found.items() if name not in unused}, unused


def _without_gaps(cells: pd.Series) -> pd.Series:
    return cells[~cells.str.casefold().isin(_GAPS)]


def _holds_numbers(filled: pd.Series) -> bool:
    """Prices and percentages count, so that they are refused and not taken for free text."""
    return 2 * sum(bool(marks_of(own.strip(_AROUND_A_NUMBER))) for own in filled) > len(filled)


def _whole_numbers(filled: pd.Series) -> pd.Series:
    """Empty, unless that is all that the column holds."""
    is_whole = all(own.removesuffix(".0").isdecimal() for own in filled)
    return pd.Series(list(map(float, filled)) if is_whole else [], dtype=float)


def _encoded(name: str, values: pd.Series) -> pd.DataFrame:
    if values.dtype != float:
        return pd.get_dummies(values, name, " = ", drop_first=True, dtype=float)
    return values.to_frame(name)
