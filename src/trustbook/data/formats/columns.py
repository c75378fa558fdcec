"""A reader's table, whose irregular rows are left out, and the report on how it was read."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from trustbook.data.formats import numerals
from trustbook.data.formats.reading import counted, excerpt, listed
from trustbook.data.formats.rows import Fault, Numeral
from trustbook.data.formats.tables import load_table
from trustbook.errors import UsageError

Found = TypeVar("Found", pd.Series, pd.DataFrame)
BROKEN = "holds half a character, such as an emoji that was cut"
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_LIST_AS_TEXT = re.compile(r"""\[\s*["'].*\]""", re.DOTALL)
_MOST_PROBLEMS, _MOST_EXAMPLES = 10, 3  # in the report
_RARE = 20  # one row in so many


class Columns:
    """Reading a column notes the rows that do not fit it. `usable` then drops them all."""

    def __init__(
        self,
        path: Path,
        required: Sequence[str],
        optional: Sequence[str] = (),
        aliases: Mapping[str, Sequence[str]] | None = None,
        *,
        quotable: bool = True,
    ) -> None:
        """Unless the file is `quotable`, no message holds its texts."""
        if path.is_dir():
            raise UsageError(
                f"{path} is a folder. Give a CSV, Excel, JSON or Parquet file with the columns "
                f"{', '.join(required)}."
            )
        self._table = load_table(path, required, optional, aliases, quotable=quotable)
        self.path, self.cells, self._quotable = path, self._table.cells, quotable
        if self.cells.empty:
            raise UsageError(f"{path} has headings, and no rows.")
        self.others = [own for own in self.cells if own not in (*required, *optional)]
        self._faults, self._decimal_commas = dict(self._table.faults), list[str]()
        self._blank_headings_and_totals()

    def leave_out(self, bad: pd.Series, problem: str, details: pd.Series | None = None) -> None:
        for row in bad.index[bad]:
            detail = excerpt(details[row], 30) if details is not None and self._quotable else ""
            self.leave_out_row(row, problem, detail)

    def leave_out_row(self, row: int, problem: str, detail: str = "") -> None:
        self._faults.setdefault(row, Fault(problem, detail))

    def usable(self, found: Found) -> Found:
        """Without the rows left out so far. If those are half of the file, it is refused."""
        if 2 * len(self._faults) >= len(self.cells):
            rows = next(iter(self._problems().values()))
            raise UsageError(
                f"{self.path}, row {rows[0]}: {self._faults[rows[0]]}.{_and_more(len(rows))} "
                f"Too few rows are left to go on without them: "
                f"{len(self.cells) - len(self._faults):,} of {len(self.cells):,}."
            )
        return found[~found.index.isin(list(self._faults))]

    def refuse(self, bad: pd.Series, problem: str) -> None:
        """If any row is bad, name the first."""
        if count := bad.sum():
            fault = self._faults.get(row := bad.idxmax(), problem)
            raise UsageError(f"{self.path}, row {row}: {fault}.{_and_more(count)}")

    def report(self, also_used: Collection[str] = ()) -> list[str]:
        """The encoding, the columns, and the rows left out. `also_used` are among `others`."""
        candidates = self._table.candidates
        used = [
            excerpt(own) + ("" if own.casefold() == name.casefold() else f" as {name!r}")
            for name, (own, *_) in candidates.items()
        ]
        lines = [
            *self._table.notes,
            f"Columns used: {', '.join([*used, *map(excerpt, also_used)])}.",
        ]
        if ignored := [own for own in self.others if own not in also_used]:
            lines.append(f"Columns ignored: {listed(ignored, len(ignored))}.")
        lines += [
            f"{listed(rivals)} could be {name!r} too, but {excerpt(own)} has that name."
            for name, (own, *rivals) in candidates.items()
            if rivals
        ]
        if self._decimal_commas:
            lines.append(f"A comma marks decimals in {listed(self._decimal_commas)}.")
        problems = list(self._problems().items())
        if rest := sorted(row for _, rows in problems[_MOST_PROBLEMS:] for row in rows):
            problems[_MOST_PROBLEMS:] = [("something else is wrong", rest)]
        return [*lines, *(self._left_out(problem, rows) for problem, rows in problems)]

    def has(self, name: str) -> bool:
        return any(self.cells[name])

    def written(self, name: str) -> pd.Series:
        """The column as text, with no row left out for it. A list, or broken text, is empty."""
        cells = self.cells[name]
        whole = [str(x) if isinstance(x, str) and not is_broken(x) else "" for x in cells.tolist()]
        return pd.Series(whole, cells.index, dtype=object)

    def text(self, name: str, *, optional: bool = False) -> pd.Series:
        cells, texts = self.cells[name], self.written(name)
        for row, cell in cells[texts == ""].items():
            if cell:
                problem = "is a list, not text" if isinstance(cell, list) else BROKEN
                self.leave_out_row(row, f"{excerpt(name)} {problem}")
            elif not optional:
                self.leave_out_row(row, f"{excerpt(name)} is empty")
        return texts

    def categories(self, name: str, *, optional: bool = False) -> pd.Series:
        """Those that differ only in case, spacing, width or a full stop are spelt as the first."""
        cells = self.text(name, optional=optional)
        keys = cells.str.normalize("NFKC").str.casefold().str.split().str.join(" ")
        return cells.groupby(keys.str.rstrip(".")).transform("first")

    def texts(self, name: str) -> pd.Series:
        """A tuple for each row, from one text or from a list of them."""
        found = {}
        for row, cell in self.cells[name].items():
            if isinstance(cell, str) and _LIST_AS_TEXT.fullmatch(cell):
                cell = list_in(cell) or cell
            found[row] = tuple(cell) if isinstance(cell, list) else (cell,)
            if not (found[row] and all(own and isinstance(own, str) for own in found[row])):
                self.leave_out_row(row, f"{name!r} should be a text, or a list of texts")
            elif any(map(is_broken, found[row])):
                self.leave_out_row(row, f"{name!r} {BROKEN}")
        return pd.Series(found, dtype=object)

    def numbers(self, name: str) -> pd.Series:
        """NaN where a row is left out for it."""
        texts = self.text(name)
        cells = self.cells[name].where(texts != "", "")
        try:
            mark = numerals.decimal_mark(cells.tolist(), self._may_part_thousands)
        except numerals.AmbiguousNumber as error:
            raise UsageError(
                f"{self.path}, row {(texts == error.text).idxmax()}: in {excerpt(name)}, {error}. "
                "Save the numbers without a separator of thousands, or with a fourth decimal."
            ) from None
        if mark == ",":
            self._decimal_commas.append(name)
        values = pd.Series([numerals.value_of(own, mark) for own in cells.tolist()], cells.index)
        unread = texts[values.isna()]
        # Several such as (3.5) or 12% are a notation, and dropping them would bias the column.
        if len(odd := unread[unread.str.contains(r"\d")]) > max(1, len(cells) / _RARE):
            example = f" ({excerpt(odd.iloc[0], 30)})" if self._quotable else ""
            raise UsageError(
                f"{self.path}, row {odd.index[0]}: {excerpt(name)} is not a number{example}."
                f"{_and_more(len(odd))} Write them with no unit, a minus sign if they are "
                "negative, and one decimal mark for the whole column."
            )
        self.leave_out(values.isna(), f"{excerpt(name)} is not a number", texts)
        return values

    def _may_part_thousands(self, mark: str) -> bool:
        """Where semicolons part the cells, the comma is the decimal mark."""
        usual = "," if self.cells.attrs.get("delimiter") == ";" else "."
        return mark != usual or numerals.OTHER_MARK[mark] in self._decimal_marks

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """Those that a column of numbers shows."""
        found = set()
        for _, cells in self.cells.items():
            written = [x for x in cells if isinstance(x, str) and not isinstance(x, Numeral)]
            shown = Counter(map(numerals.marks_of, filter(None, written)))
            if 2 * shown[""] < shown.total():
                found |= shown.keys() & numerals.OTHER_MARK.keys()
        return found

    def _blank_headings_and_totals(self) -> None:
        """Files that were joined repeat their headings."""
        headings, lines = self._table.headings, self.cells.to_numpy().tolist()
        for row, line in zip(self.cells.index, lines, strict=True):
            if [str(line[0]).lstrip("\ufeff"), *line[1 : len(headings)]] == headings:
                self.leave_out_row(row, "it repeats the headings")
        first, *others = [str(own) for own in lines[-1] if own] or [""]
        if _TOTAL.fullmatch(first) and any(map(numerals.marks_of, others)):
            self.leave_out_row(self.cells.index[-1], "it holds totals")
        self.cells.loc[list(self._faults)] = ""

    def _problems(self) -> dict[str, list[int]]:
        """Each one's rows, from the commonest."""
        rows: dict[str, list[int]] = {}
        for row in sorted(self._faults):
            rows.setdefault(self._faults[row].problem, []).append(row)
        return dict(sorted(rows.items(), key=lambda own: -len(own[1])))

    def _left_out(self, problem: str, rows: Sequence[int]) -> str:
        detail = self._faults[rows[0]].detail
        places = [f"{rows[0]} ({detail})" if detail else rows[0], *rows[1:_MOST_EXAMPLES]]
        more = f" and {len(rows) - len(places):,} more" if len(rows) > len(places) else ""
        where = f"row{'s' * (len(rows) > 1)} {', '.join(map(str, places))}{more}"
        return f"Left out: {counted(len(rows), 'row')}, because {problem}. See {where}."


def is_broken(text: str) -> bool:
    """JSON can spell half of a character, which no tokenizer or file will take."""
    return not text.isascii() and bool(_HALF_A_CHARACTER.search(text))


def list_in(text: str) -> list[Any] | None:
    """A CSV file or a workbook holds a list as text: in JSON, or as Python prints it."""
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):  # about a stray backslash
                value = parse(text)
        except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            continue
        return value if isinstance(value, list) else None
    return None


def _and_more(count: int) -> str:
    return f" The same goes for {count - 1:,} more." if count > 1 else ""
