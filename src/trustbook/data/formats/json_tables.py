"""The ways in which JSON holds a table. `tables.py` is the way in."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from trustbook.data.formats.headings import Wanted
from trustbook.data.formats.reading import excerpt, listed
from trustbook.data.formats.rows import (
    MOST_COLUMNS,
    MOST_LEVELS,
    Fault,
    Numeral,
    Rows,
    cell_of,
    require_size,
    require_within,
)
from trustbook.errors import UsageError

_RECORD_BREAKS = (r"\n", r"\n(?=\{)")  # one on each line, or each spread over several


def json_rows(path: Path, text: str, wanted: Wanted) -> Rows:
    """A list of records, a record on each line, or columns."""
    if not text.strip():
        return Rows("JSON", [])
    try:
        value = _loaded(path, text)
    except UsageError:
        raise
    except ValueError as error:
        return record_rows(path, "JSON Lines", _records_by_line(path, text, error))
    key = _key_of_the_table(path, value, wanted)
    records = _records(path, value if key is None else value[key], wanted)
    rows = record_rows(path, "JSON", dict(enumerate(records, start=1)))
    if key is not None and len(value) > 1:
        rows.skipped.append(f"all that is outside {excerpt(key)}")
    return rows


def record_rows(path: Path, kind: str, records: Mapping[int, Any]) -> Rows:
    """Nested keys are joined by dots."""
    rows, flat, headings = Rows(kind, []), {}, dict[str, Any]()
    for row, record in records.items():
        if isinstance(record, dict):
            flat[row] = dict(_flattened(record))
            headings |= flat[row]
            require_size(path, len(records), len(headings))
        elif isinstance(record, Fault):
            rows.faults[row] = record
        else:
            rows.faults[row] = Fault("it should be a record", 'as in {"name": "Ada"}')
    if rows.faults and not flat:
        row, fault = next(iter(rows.faults.items()))
        raise UsageError(f"{path}, row {row}: {fault}.")
    rows.headings = [own.strip() for own in headings]
    for row, record in flat.items():
        if any(cells := [cell_of(record.get(own, "")) for own in headings]):
            rows.cells[row] = cells
    return rows


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {excerpt(key)} is given twice")
    return record


# Numbers stay as they were written.
_DECODER = json.JSONDecoder(
    parse_float=Numeral, parse_int=Numeral, object_pairs_hook=_without_repeats, strict=False
)


def _loaded(path: Path, text: str) -> Any:
    try:
        value = _DECODER.decode(text)
        depth = _depth(value)
    except RecursionError:
        depth = sys.getrecursionlimit()
    require_within(path, depth, MOST_LEVELS, "levels of nesting")
    return value


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [own for own in level if isinstance(own, list | dict)]:
        level = [x for own in level for x in (own.values() if isinstance(own, dict) else own)]
        depth += 1
    return depth


def _records_by_line(path: Path, text: str, as_a_whole: ValueError) -> dict[int, Any]:
    """`as_a_whole` is why the text is not one value: the fault, if it is not lines either."""
    require_size(path, text.count("\n"), 0)
    attempts = []
    for record_break in () if text.lstrip().startswith("[") else _RECORD_BREAKS:
        records, line = {}, 1
        for piece in re.split(record_break, text):
            if piece.strip():
                records[line] = _record_or_fault(path, piece.lstrip("\ufeff"))
            line += piece.count("\n") + 1
        if 2 * sum(isinstance(own, dict) for own in records.values()) > len(records):
            return records
        attempts.append(records)
    if attempts and getattr(as_a_whole, "msg", "") == "Extra data":
        return attempts[0]
    raise UsageError(f"{path} is not valid JSON for a table: {as_a_whole}.")


def _record_or_fault(path: Path, text: str) -> Any:
    try:
        return _loaded(path, text)
    except UsageError:
        raise
    except ValueError as error:
        return Fault("it is not valid JSON", getattr(error, "msg", str(error)))


def _key_of_the_table(path: Path, value: Any, wanted: Wanted) -> str | None:
    """Where the records are in a list under a key, as in {"version": 1, "data": [...]}."""
    if not isinstance(value, dict) or (len(value) > 1 and wanted.found_in(value)):
        return None
    found = {
        key: wanted.found_in(dict(_flattened(own[0])))
        for key, own in value.items()
        if _holds_records(own)
    }
    most = max(found.values(), default=0)
    if len(best := [key for key in found if found[key] == most]) > 1 and most:
        raise UsageError(f"{path} has a table under each of {listed(best)}. Keep one.")
    return best[0] if len(best) == 1 else None


def _records(path: Path, value: Any, wanted: Wanted) -> list[Any]:
    if isinstance(value, list):
        return value
    # A list of records in a column would be one conversation, so such an object is one row.
    if not isinstance(value, dict) or not all(
        isinstance(own, list | dict) and not _holds_records(own) for own in value.values()
    ):
        return [value]
    if not wanted.found_in(value):
        names, data = value.get("columns"), value.get("data", [None])
        if isinstance(names, list) and all(
            isinstance(own, list) and len(own) == len(names) for own in data
        ):
            return [dict(zip(map(str, names), own, strict=True)) for own in data]
        first = next(iter(value.values()), None)
        if isinstance(first, dict) and wanted.found_in(dict(_flattened(first))):
            return list(value.values())
    return _by_column(path, value)


def _by_column(path: Path, columns: dict[str, Any]) -> list[Any]:
    require_within(path, len(columns), MOST_COLUMNS, "columns")
    shapes = {name: len(own) if isinstance(own, list) else None for name, own in columns.items()}
    if len(unlike := {shape: name for name, shape in shapes.items()}) > 1:
        raise UsageError(f"{path}: the columns {listed(unlike.values())} differ in length.")
    records: dict[Any, dict[str, Any]] = {}
    for name, cells in columns.items():
        for row, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            records.setdefault(row, {})[name] = cell
    return list(records.values())


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
