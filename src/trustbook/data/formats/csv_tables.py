"""Tables whose cells are parted by a delimiter. `tables.py` is the way in."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from trustbook.data.formats.headings import Wanted
from trustbook.data.formats.rows import (
    MOST_MEGABYTES,
    Fault,
    Line,
    Rows,
    find_headings,
    require_size,
    trimmed,
    under_headings,
)

FORMULA_STARTS = tuple("=+-@\t\r")
_ESCAPED_FORMULAS = tuple(f"'{own}" for own in FORMULA_STARTS)
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_BAD_QUOTES = Fault("its quotes do not pair up")
_MOST_REREADS = 20  # each may run to the end of the file


def csv_rows(path: Path, text: str, wanted: Wanted) -> Rows:
    require_size(path, text.count("\n"), 0)
    csv.field_size_limit(MOST_MEGABYTES * 10**6)
    lines = io.StringIO(text).readlines()
    # The delimiter is the one that shows the most required headings, soonest, in the finest split.
    delimiter, (_, place, header) = max(
        ((own, find_headings(_parsed(lines, own), wanted)) for own in _DELIMITERS),
        key=lambda own: (own[1][0], -own[1][1], len(own[1][2])),
    )
    kind = f"CSV with {_DELIMITERS[delimiter]}"
    if len(header) <= 1:  # it shows no delimiter, and a spreadsheet quotes only its own
        kind = "CSV of one column"
        delimiter = min(_DELIMITERS, key=lambda own: sum(len(x) > 1 for x in _parsed(lines, own)))
    advice = f"text that holds {delimiter!r} needs double quotes round it"
    rows = under_headings(path, kind, _parsed(lines, delimiter), place, header, advice)
    rows.delimiter = delimiter
    return rows


def _parsed(lines: Sequence[str], delimiter: str) -> Iterator[Line]:
    """A stray quote spoils its own row. The lines that it swallowed are read again."""
    start = rereads = 0
    while start < len(lines):
        rest = (lines[i] for i in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        finished = 0
        try:
            for cells in reader:
                finished = reader.line_num
                yield [_unescaped(trimmed(cell)) if cell else cell for cell in cells]
            return
        except csv.Error:
            swallowed = reader.line_num - finished
        rereads += swallowed > 1
        spoiled = 1 if rereads <= _MOST_REREADS else swallowed
        yield from [_BAD_QUOTES] * spoiled
        start += finished + spoiled


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith(_ESCAPED_FORMULAS) else cell
