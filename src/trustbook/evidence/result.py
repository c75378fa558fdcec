"""The result file: what one run measured, with everything needed to interpret it."""

from typing import Literal

from pydantic import BaseModel, Field

from trustbook.measuring.record import Record

Verdict = Literal["holds", "fails", "inconclusive", "untested"]
Origin = Literal["paper", "ours", "reader"]
FigureNumbers = dict[str, dict[str, list[float | None]]]


class Comparison(BaseModel):
    name: str
    estimate: float | None
    interval: tuple[float, float] | None
    n: int
    verdict: Verdict
    note: str = ""


class ClaimResult(BaseModel):
    """A judged claim. Its estimate and interval are those of the comparison that decided it."""

    id: str
    statement: str
    kind: Literal["exact", "empirical"]
    origin: Origin
    control: str
    estimate: float | None = None
    interval: tuple[float, float] | None = None
    threshold: float
    n: int = 0
    unit: str
    verdict: Verdict
    note: str = ""
    quantity: str = ""
    scale: str = ""
    paper_result: str = ""
    comparisons: list[Comparison] = []


class Result(Record):
    """A record, with the verdicts and the plotted numbers that were drawn from it.

    Attributes:
        terms: How a reader's data is described, and what guessing would score on it.
    """

    terms: dict[str, str | float] = Field(default_factory=dict)
    claims: list[ClaimResult]
    figures: FigureNumbers
    tolerances: FigureNumbers = Field(default_factory=dict)
