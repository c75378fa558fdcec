"""The result file: what one run measured, with everything needed to interpret it."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from trustbook.errors import TrustbookError
from trustbook.files import write_atomically

FORMAT = 1

Verdict = Literal["holds", "fails", "inconclusive", "untested"]
Origin = Literal["paper", "ours", "reader"]
FigureNumbers = dict[str, dict[str, list[float | None]]]


class DataRecord(BaseModel):
    name: str
    sha256: str
    megabytes: float = 0


class ModelRecord(BaseModel):
    name: str
    revision: str
    megabytes: float = 0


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


class Result(BaseModel):
    format: int = FORMAT
    chapter: str
    profile: str
    parameters: dict[str, Any]
    environment: dict[str, Any]
    fingerprint: str = ""
    edited: list[str] = []
    data: list[DataRecord]
    models: list[ModelRecord]
    seconds: float
    reused_seeds: int = 0
    peak_memory_mb: float
    claims: list[ClaimResult]
    rows: dict[str, list[dict[str, Any]]]
    figures: FigureNumbers
    tolerances: FigureNumbers = {}

    def save(self, path: Path) -> None:
        """Write strict JSON, in which NaN and infinity become null."""
        write_atomically(path, self.model_dump_json(indent=1).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> "Result":
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise TrustbookError(f"Cannot read {path} as a result file: {error}") from error
        version = content.get("format") if isinstance(content, dict) else None
        if version is None:
            raise TrustbookError(f"{path} is not a result file: it states no format.")
        if version != FORMAT:
            raise TrustbookError(
                f"{path} has format {version!r}, and this trustbook reads format {FORMAT}. "
                "Upgrade trustbook."
            )
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise TrustbookError(f"{path} is a damaged result file: {error}") from error
