"""What each kind of table file is read into, and the limits that they all keep."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from trustbook.data.formats.headings import Wanted
from trustbook.data.formats.reading import counted
from trustbook.errors import UsageError

MOST_MEGABYTES, MOST_UNPACKED_MEGABYTES = 50, 250
MOST_ROWS, MOST_COLUMNS, MOST_CELLS, MOST_LEVELS = 2_000_000, 1_000, 10_000_000, 20
HEADINGS_WITHIN = 50  # rows


class Numeral(str):
    """A number that the file stores as a number, so that its point is surely a decimal one."""


class Fault(NamedTuple):
    """What is wrong with a row. Rows are counted together if their `problem` is the same."""

    problem: str
    detail: str = ""

    def __str__(self) -> str:
        return self.problem + (f" ({self.detail})" if self.detail else "")


Line = Sequence[str] | Fault


@dataclass
class Rows:
    """Attributes:
    cells: By the row's number, with one for each heading. Empty rows are not among them.
    faults: The rows that could not be read.
    skipped: The other parts of the file, in words.
    """

    kind: str
    headings: list[str]
    cells: dict[int, list[Any]] = field(default_factory=dict)
    faults: dict[int, Fault] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    delimiter: str = ""


def require_within(path: Path, size: float, limit: int, unit: str) -> None:
    if size > limit:
        raise UsageError(f"{path} is over the limit of {limit:,} {unit} for a table.")


def require_size(path: Path, rows: int, columns: int) -> None:
    require_within(path, columns, MOST_COLUMNS, "columns")
    require_within(path, rows, MOST_ROWS, "rows")
    require_within(path, rows * columns, MOST_CELLS, "cells")


def cell_of(value: Any) -> Any:
    """Text, unless it is a list."""
    if isinstance(value, list | Numeral):
        return value
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    if isinstance(value, str):
        return trimmed(value)
    if pd.isna(value):
        return ""
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    return Numeral(value) if is_number else str(value)


def trimmed(text: str) -> str:
    return text.rstrip("\0").strip()  # exports of a fixed width pad with NUL


def find_headings(lines: Iterable[Line], wanted: Wanted) -> tuple[int, int, Sequence[str]]:
    """The first row with the most of the required columns: how many, its number and its cells."""
    return max(
        (
            (wanted.found_in(islice(filter(None, line), MOST_COLUMNS)), row, line)
            for row, line in enumerate(islice(lines, HEADINGS_WITHIN), start=1)
            if not isinstance(line, Fault) and any(line)
        ),
        key=lambda own: own[0],
        default=(0, 0, []),
    )


def under_headings(
    path: Path, kind: str, lines: Iterable[Line], place: int, header: Sequence[str], advice: str
) -> Rows:
    """The rows of a grid whose `header` is in row `place`. `advice` is for a cell under none."""
    named = list(islice((i for i, name in enumerate(header) if name), MOST_COLUMNS + 1))
    require_size(path, 0, len(named))
    rows, above, numbered = Rows(kind, [header[i] for i in named]), 0, False
    for row, line in enumerate(lines, start=1):
        if row <= place or not any(line):
            above += row < place and any(line)
        elif isinstance(line, Fault):
            rows.faults[row] = line
        else:
            cells = [line[i] if i < len(line) else "" for i in named]
            # pandas and R save the rows' numbers in a first column with no heading.
            unnamed_first = bool(line[0]) and 0 not in named[:1]
            numbered |= unnamed_first
            if len(line) - line.count("") > len(cells) - cells.count("") + unnamed_first:
                rows.faults[row] = Fault("a cell is under no heading", advice)
            elif any(cells):
                rows.cells[row] = cells
                require_within(path, len(rows.cells) * len(named), MOST_CELLS, "cells")
    rows.skipped += [f"{counted(above, 'row')} above the headings"] if above else []
    rows.skipped += ["the first column, which has no heading"] if numbered else []
    return rows
