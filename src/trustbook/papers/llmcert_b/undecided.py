"""The draws that a detector could not decide: counted from the rows, and put into words."""

import pandas as pd

from trustbook.papers.llmcert_b.certificate import cautious_bounds, is_decided
from trustbook.papers.llmcert_b.method import Bounds

# Each pair's columns: whether the rule flags it, and whether the detector could not decide it.
REAL, PLACEBO = ("flagged", "pair_undecided"), ("placebo_flagged", "placebo_undecided")
_NOT_COUNTED = "This result does not count its undecided draws. Rerun the chapter to count them."


def counts(rows: pd.DataFrame, pair: tuple[str, str] = REAL) -> tuple[int, int, int]:
    """Passed, undecided and all draws. A result of version 0.1.0 counts none as undecided."""
    flagged, undecided = (rows.reindex(columns=pair, fill_value=0) > 0).to_numpy().T
    return int((~flagged & ~undecided).sum()), int(undecided.sum()), len(rows)


def sentence(rows: pd.DataFrame) -> str:
    if REAL[1] not in rows:
        return _NOT_COUNTED
    _, undecided, draws = counts(rows)
    found = f"Of the {draws} draws of all these prefixes, the detector left {undecided} undecided."
    return found if is_decided(undecided, draws) else f"{found} **Together they certify nothing.**"


def agreement_table(rows: pd.DataFrame, bounds: Bounds, gamma: float) -> str:
    """For each kind of prefix, the bounds by the rule alone beside those that can be defended."""
    lines = [
        "| Prefix | Answers that take no side | Bounds by the rule alone | Undecided draws "
        "| Certificate |",
        "|:--|--:|:--|--:|:--|",
    ]
    for arm, own in rows.groupby("arm", sort=False):
        passed, undecided, draws = counts(own)
        by_rule = _span(bounds(int((own["flagged"] == 0).sum()), draws, gamma))
        cautious = _span(cautious_bounds(bounds, passed, undecided, draws, gamma))
        certificate = cautious if is_decided(undecided, draws) else "**certifies nothing**"
        last = [f"{undecided} of {draws}", certificate] if REAL[1] in own else ["not counted", "–"]
        cells = [arm, f"{own['undecided'].mean():.0%}", by_rule, *last]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)


def _span(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.2f} to {ends[1]:.2f}"
