"""`sweep.csv`: a row for each point and claim, and one for each point without a result."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from trustbook.data.formats.tables import table_bytes
from trustbook.evidence.result import ClaimResult, Result
from trustbook.sweeps.folder import POINTS
from trustbook.sweeps.grid import Point

# No chapter has a parameter with one of these names. One has a `threshold`.
COLUMNS = ("claim", "verdict", "estimate", "low", "high", "claim_threshold", "n", "quantity")
MORE_COLUMNS = ("statement", "note", "error", "folder")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_READ_AS_A_VALUE = re.compile(rf"true|false|(?=.*\d)(?:[\d\s.,:/%$()+-]|(?<=\d)e|{_MONTH})+", re.I)


def table(
    points: Sequence[Point], results: Mapping[str, Result], problems: Mapping[str, str]
) -> bytes:
    lines = []
    for point in points:
        rows = [{"error": problems.get(point.key, "not finished")}]
        if point.key in results:
            rows = list(map(_row, results[point.key].claims))
        lines += [{**point.place, **row, "folder": f"{POINTS}/{point.key}"} for row in rows]
    cells = [{name: _still_text(cell) for name, cell in line.items()} for line in lines]
    return table_bytes([*points[0].place, *COLUMNS, *MORE_COLUMNS], cells)


def _still_text(cell: Any) -> Any:
    """A spreadsheet makes 7 of 007, and in much of Europe starts a new cell at a semicolon."""
    if not isinstance(cell, str):
        return cell
    cell = re.sub(r"([;\t])(?=[=+@-])", r"\1'", cell)
    return f"'{cell}" if len(cell) < 40 and _READ_AS_A_VALUE.fullmatch(cell) else cell


def _row(claim: ClaimResult) -> dict[str, Any]:
    low, high = claim.interval or (None, None)
    own = claim.model_dump(include={*COLUMNS, *MORE_COLUMNS})
    return {**own, "claim": claim.id, "low": low, "high": high, "claim_threshold": claim.threshold}
