"""A reader's table, with columns that are checked to be text or numbers, row by row."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from trustbook.data.formats.tables import number, read_table
from trustbook.errors import UsageError

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class Columns:
    def __init__(
        self,
        path: Path,
        required: Sequence[str],
        optional: Sequence[str] = (),
        aliases: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        if path.is_dir():
            raise UsageError(
                f"{path} is a folder. Give a CSV, JSON or JSON Lines file with the columns "
                f"{', '.join(required)}."
            )
        self.path, self.cells = path, read_table(path, required, optional, aliases)
        if self.cells.empty:
            raise UsageError(f"{path} has headings, and no rows.")
        first, *others = map(str, self.cells.iloc[-1])
        if _TOTAL.fullmatch(first) and any(re.fullmatch(r"[-−]?[\d.,]+", own) for own in others):
            raise UsageError(f"{path}, row {self.cells.index[-1]}: delete this row of totals.")

    def refuse(self, bad: pd.Series, problem: str) -> None:
        """If any row is bad, name the first."""
        if count := bad.sum():
            others = f" The same goes for {count - 1:,} more." if count > 1 else ""
            raise UsageError(f"{self.path}, row {bad.idxmax()}: {problem}.{others}")

    def has(self, name: str) -> bool:
        return bool(self.cells[name].map(bool).any())

    def text(self, name: str, *, optional: bool = False) -> pd.Series:
        cells = self.cells[name]
        self.refuse(cells.map(lambda own: isinstance(own, list)), f"{name!r} is a list, not text")
        if not optional:
            self.refuse(cells == "", f"{name!r} is empty")
        return cells

    def categories(self, name: str, *, optional: bool = False) -> pd.Series:
        """Those that differ only in case take the first one's spelling."""
        cells = self.text(name, optional=optional)
        return cells.groupby(cells.str.casefold()).transform("first")

    def texts(self, name: str) -> pd.Series:
        """A tuple for each row, from one text or from a JSON list of them."""
        found = self.cells[name].map(lambda own: tuple(own) if isinstance(own, list) else (own,))
        usable = found.map(lambda own: bool(own) and all(x and isinstance(x, str) for x in own))
        self.refuse(~usable, f"{name!r} should be a text, or a list of texts")
        return found

    def numbers(self, name: str) -> pd.Series:
        cells = self.text(name)
        values = [number(x, f"{self.path}, row {row}, {name!r}") for row, x in cells.items()]
        marked = {mark: cells.str.contains(mark, regex=False) for mark in ",."}
        if marked["."].any() and marked[","].any():
            rarer = min(marked.values(), key=sum)
            self.refuse(rarer, f"{name!r} mixes decimal commas and points. Keep to one")
        # Where semicolons part the cells, the comma is the decimal mark.
        mark = "." if self.cells.attrs.get("delimiter") == ";" else ","
        if "delimiter" in self.cells.attrs:
            grouped = cells.str.fullmatch(rf"[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")
            if grouped.sum() == marked[mark].sum():
                self.refuse(
                    grouped,
                    f"in {name!r}, the {mark!r} of {cells[grouped.idxmax()]!r} could mark "
                    "decimals or thousands. Save the numbers without a separator of thousands, "
                    "or with a fourth decimal",
                )
        return pd.Series(values, cells.index)
