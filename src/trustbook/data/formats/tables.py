"""Tables as people save them, and as spreadsheets can safely open them."""

import csv
import io
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from trustbook.data.formats.csv_tables import FORMULA_STARTS, csv_rows
from trustbook.data.formats.decoding import Decoded, decoded
from trustbook.data.formats.headings import Wanted
from trustbook.data.formats.json_tables import json_rows
from trustbook.data.formats.packed_tables import parquet_rows, workbook_rows
from trustbook.data.formats.reading import excerpt, listed
from trustbook.data.formats.rows import MOST_MEGABYTES, Fault, Rows, require_within
from trustbook.errors import UsageError

_JSON, _WORKBOOK, _PARQUET = (".json", ".jsonl", ".ndjson"), (".xlsx", ".xlsm"), (".parquet", ".pq")
_NOT_READ = (".gz", ".bz2", ".xz", ".zst", ".zip", ".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class Table:
    """Attributes:
    cells: Indexed by the row's number. A row with a fault is there, and is blank.
    headings: As the file spells them.
    candidates: For each wanted column that the file has, the headings that could be it.
    notes: On how the file was read.
    """

    cells: pd.DataFrame
    headings: list[str]
    candidates: dict[str, list[str]]
    faults: dict[int, Fault]
    notes: list[str]


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> pd.DataFrame:
    """Every row, or an error. It is indexed by the row's number, and empty rows are dropped.

    Every cell is text, except for a list in JSON or Parquet. The named columns are found whatever
    their case and spacing, or under an alias, and others keep their headings. `attrs` holds any
    `doubts` about the encoding, and a CSV file's `delimiter`.
    """
    table = load_table(path, required, optional, aliases)
    if table.faults:
        raise UsageError(f"{path}, row {min(table.faults)}: {table.faults[min(table.faults)]}.")
    return table.cells


def load_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    *,
    quotable: bool = True,
) -> Table:
    """As `read_table`, but a row that cannot be read is the caller's to deal with."""
    wanted = Wanted(required, optional, aliases)
    rows, text = _rows(path, wanted)
    notes = [f"Read as {rows.kind}" + (f", in the encoding {text.encoding}." if text else ".")]
    notes += (sample := text.sample(quotable=quotable) if text else [])
    notes += [f"Skipped: {'; '.join(rows.skipped)}."] if rows.skipped else []
    headings = [own.encode(errors="replace").decode() for own in rows.headings]
    candidates = wanted.candidates(path, headings)
    if missing := [name for name in required if name not in candidates]:
        raise UsageError(
            f"{path} has no column {listed(missing)}. Its headings are: "
            f"{listed(headings) or 'none'}. {notes[0]}"
        )
    names = {found[0]: name for name, found in candidates.items()}
    absent = [name for name in optional if name not in candidates]
    columns = [*(names.get(own, own) for own in headings), *absent]
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise UsageError(f"{path} has two columns named {excerpt(repeated[0])}.")
    index, blank = sorted([*rows.cells, *rows.faults]), [""] * len(headings)
    lines = [rows.cells.get(row, blank) + [""] * len(absent) for row in index]
    cells = pd.DataFrame(lines, index, columns, dtype=object)
    cells.attrs = {"delimiter": rows.delimiter} if rows.delimiter else {}
    cells.attrs["doubts"] = [notes[0], *sample] if sample else []
    return Table(cells, headings, candidates, rows.faults, notes)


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


def _rows(path: Path, wanted: Wanted) -> tuple[Rows, Decoded | None]:
    try:
        require_within(path, path.stat().st_size / 1e6, MOST_MEGABYTES, "MB")
        if not path.is_file():  # a pipe or a device, which may never end
            raise UsageError(f"{path} is not a file.")
        content, suffix = path.read_bytes(), path.suffix.lower()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if suffix in _NOT_READ:
        raise UsageError(f"{path}: unpack a {suffix} file first, or save it as .xlsx or CSV.")
    if suffix in _WORKBOOK:
        return workbook_rows(path, content, wanted), None
    if suffix in _PARQUET:
        return parquet_rows(path, content), None
    text = decoded(path, content)
    return (json_rows if suffix in _JSON else csv_rows)(path, text.text, wanted), text


def _never_a_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
