"""The ways in which JSON holds a table. `tables.read_table` is the way in."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from trustbook.errors import UsageError

_NOT_BLANK = re.compile(r"\S")


def json_table(path: Path, text: str) -> pd.DataFrame:
    """A list of records, a record on each line, or columns. Nested keys are joined by dots."""
    try:
        records = dict(_values_by_line(text))
        if len(records) == 1:
            records = dict(enumerate(_records(*records.values()), start=1))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON for a table: {error}.") from None
    for row, record in records.items():
        if not isinstance(record, dict):
            raise UsageError(f'{path}, row {row}: it should be a record, as in {{"name": "Ada"}}.')
    table = pd.json_normalize(list(records.values())).astype(object).map(_json_cell)
    return table.set_axis(list(records))


def _values_by_line(text: str) -> Iterator[tuple[int, Any]]:
    """Numbers stay as they were written."""
    decoder, line, start, end = json.JSONDecoder(parse_float=str, parse_int=str), 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        if (passed := text.count("\n", start, found.start())) == 0 and end:
            raise json.JSONDecodeError("Extra data", text, found.start())
        line, start = line + passed, found.start()
        value, end = decoder.raw_decode(text, start)
        yield line, value


def _records(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not all(isinstance(v, list | dict) for v in value.values()):
        return [value]
    if len(value) == 1 and isinstance(inner := next(iter(value.values())), list):
        return inner if all(isinstance(own, dict) for own in inner) else _by_column(value)
    return _by_column(value)


def _by_column(columns: dict[str, Any]) -> list[Any]:
    return pd.DataFrame(columns, dtype=object).to_dict("records")


def _json_cell(cell: Any) -> Any:
    return cell if isinstance(cell, list) else "" if pd.isna(cell) else str(cell).strip()
