"""Tables as people save them, and as spreadsheets can safely open them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from trustbook.data.formats.json_tables import json_table
from trustbook.errors import UsageError

MOST_MEGABYTES = 50
_FORMULA_STARTS = "=+-@\t\r"
_HEADER_WITHIN = 50  # rows
_JSON = (".json", ".jsonl", ".ndjson")


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> pd.DataFrame:
    """CSV, JSON or JSON Lines, indexed by the row's number. Empty rows are dropped.

    Every cell is text, except for a JSON list. The named columns are found whatever their case
    and spacing, or under an alias, and others keep their headings.
    """
    spellings = {name: [name, *(aliases or {}).get(name, ())] for name in (*required, *optional)}
    text = _text(path)
    if path.suffix.lower() in _JSON:
        table = json_table(path, text)
        table.columns = pd.Index(_renamed(table.columns, spellings))
        _require(path, table.columns, required)
    else:
        table = _from_csv(path, text, required, spellings)
    if len(repeated := table.columns[table.columns.duplicated()]):
        raise UsageError(f"{path} has two columns named {repeated[0]!r}.")
    filled = table[table.map(bool).any(axis=1)]
    return filled.assign(**{name: "" for name in optional if name not in table})


def number(text: str, where: str) -> float:
    """With a decimal point or a decimal comma, and no separator of thousands."""
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UsageError(f"{where}: {text!r} is not a number.")
    return value


def table_bytes(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    for row in [dict(zip(columns, columns, strict=True)), *rows]:
        writer.writerow({name: _never_a_formula(cell) for name, cell in row.items()})
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles all but ASCII


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_MEGABYTES * 1e6:
            raise UsageError(f"{path} is over the limit of {MOST_MEGABYTES} MB for a table.")
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # The library's own ranking can prefer garbled Windows-1252 to valid UTF-8.
    decoded = min(readings, key=lambda own: own.encoding != "utf_8", default=None)
    if decoded is None or "\0" in str(decoded):
        raise UsageError(f"{path} is not text. Save it as CSV.")
    return io.StringIO(str(decoded), newline=None).read()


def _from_csv(
    path: Path, text: str, required: Sequence[str], spellings: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """`attrs["delimiter"]` tells which decimal mark to expect."""
    csv.field_size_limit(MOST_MEGABYTES * 10**6)
    # The heading is the first row with the most of the required names, in its finest split.
    place, delimiter, header = max(
        (
            (place, delimiter, _renamed(row, spellings))
            for delimiter in ",;\t"
            for place, row in enumerate(islice(_rows(text, delimiter), _HEADER_WITHIN), start=1)
        ),
        key=lambda own: (len(set(own[2]) & set(required)), -own[0], len(own[2])),
        default=(0, ",", []),
    )
    _require(path, header, required)
    if len(header) == 1:  # it shows no delimiter, and a spreadsheet quotes only its own
        delimiter = min(",;\t", key=lambda own: max(map(len, _rows(text, own))))
    cells = pd.read_csv(
        io.StringIO(text),
        sep=delimiter,
        names=range(width := _width(path, text, delimiter)),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
    )[place:]
    escaped = re.compile(f"^'(?=[{re.escape(_FORMULA_STARTS)}])")
    cells = cells.map(lambda cell: escaped.sub("", cell.strip())).set_axis(cells.index + 1)
    named = [i for i, name in enumerate(header) if name]
    # pandas and R save the rows' numbers in a first column with no heading.
    stray = cells[[i for i in range(1, width) if i not in named]].map(bool).any(axis=1)
    if stray.any():
        raise UsageError(
            f"{path}, row {stray.idxmax()}: a cell is under no heading. "
            f"Text that holds {delimiter!r} needs double quotes round it."
        )
    table = cells[named].set_axis([header[i] for i in named], axis=1)
    table.attrs["delimiter"] = delimiter
    return table


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, strict=strict)


def _width(path: Path, text: str, delimiter: str) -> int:
    """Also checks the quotes, since pandas would let a stray one swallow the rows below it."""
    widths: list[int] = []
    try:
        widths.extend(map(len, _rows(text, delimiter, strict=True)))
    except csv.Error as error:
        raise UsageError(f"{path}, row {len(widths) + 1}: check its quotes ({error}).") from None
    return max(widths)


def _renamed(headings: Iterable[str], spellings: Mapping[str, Sequence[str]]) -> list[str]:
    """An alias counts only where no better spelling is present."""
    present, names = {own: _plain(own) for own in headings}, {}
    for name, ways in spellings.items():
        if found := [way for way in map(_plain, ways) if way in present.values()]:
            names[found[0]] = name
    return [names.get(present[own], own.strip()) for own in headings]


def _require(path: Path, header: Iterable[str], required: Sequence[str]) -> None:
    if missing := [name for name in required if name not in header]:
        found = ", ".join(repr(own[:30]) for own in islice(filter(None, header), 12)) or "none"
        raise UsageError(
            f"{path} has no column {', '.join(map(repr, missing))}. Its headings are: {found}."
        )


def _plain(heading: str) -> str:
    return re.sub(r"[\s_-]+", "", heading).casefold()


def _never_a_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple(_FORMULA_STARTS)) else cell
