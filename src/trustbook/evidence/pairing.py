"""Per-seed values and paired differences, read from an experiment's tidy rows."""

from collections.abc import Iterable
from typing import Any

import pandas as pd


def select(rows: pd.DataFrame, **where: Any) -> pd.DataFrame:
    """The rows whose columns have the given values. An empty selection is an error."""
    for column, value in where.items():
        _require_column(rows, column)
        chosen = rows[rows[column] == value]
        if chosen.empty:
            present = ", ".join(map(repr, rows[column].drop_duplicates().tolist()))
            raise ValueError(f"No row has {column}={value!r}. The values are {present}.")
        rows = chosen
    return rows


def at_largest(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows in which `column` has its largest value."""
    return rows[rows[column] == rows[column].max()]


def per_seed(rows: pd.DataFrame, metric: str, **where: Any) -> pd.Series:
    """The mean of `metric` within each seed. One NaN makes that seed NaN."""
    _require_column(rows, metric)
    values = select(rows, **where).groupby("seed")[metric]
    return values.agg(lambda x: x.astype(float).mean(skipna=False))


def paired(rows: pd.DataFrame, metric: str, arm: str, control: str, **where: Any) -> pd.Series:
    """`arm` minus `control`, seed by seed. A seed that only one of them has gives NaN."""
    return per_seed(rows, metric, arm=arm, **where) - per_seed(rows, metric, arm=control, **where)


def by_arm(rows: pd.DataFrame, metric: str, **where: Any) -> dict[str, pd.Series]:
    """`per_seed` for every arm, in the order in which the experiment ran them."""
    chosen = select(rows, **where)
    return {arm: per_seed(chosen, metric, arm=arm) for arm in chosen["arm"].unique()}


def advantages(
    rows: pd.DataFrame, metric: str, arm: str, controls: Iterable[str], **where: Any
) -> dict[str, pd.Series]:
    """`paired` against each control: the usual `measure` of an empirical claim."""
    return {f"against {c}": paired(rows, metric, arm, c, **where) for c in controls}


def _require_column(rows: pd.DataFrame, column: str) -> None:
    if column not in rows:
        raise ValueError(f"No column {column!r}. The columns are {', '.join(rows.columns)}.")
