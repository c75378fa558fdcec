"""A sweep's folder, in which a finished point is kept for good."""

import csv
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from trustbook.errors import TrustbookError
from trustbook.evidence.result import Result
from trustbook.files import Earlier
from trustbook.running.execution import NOTEBOOK, PARTIAL_NOTEBOOK, RESULT
from trustbook.sweeps.grid import Point

FORMAT = 1
TABLE, PLOTS, POINTS, _DESCRIPTION = "sweep.csv", "plots", "points", "sweep.json"


class SweepFolder:
    """Any file in it may have been edited, so one that is replaced is kept by `earlier`."""

    def __init__(self, path: Path, earlier: Earlier | None = None) -> None:
        self.path, self._earlier = path, earlier or Earlier(path)

    def claim_for(self, chapter: str, **request: Any) -> None:
        """Refuses a folder in which this sweep would overwrite something else."""
        description = self.path / _DESCRIPTION
        if description.exists():
            self._require_same(chapter, description)
        elif taken := [name for name in (TABLE, PLOTS, POINTS) if (self.path / name).exists()]:
            raise TrustbookError(
                f"{self.path / taken[0]} is there already, and is not from a sweep. "
                "Choose another --out."
            )
        content = {"format": FORMAT, "chapter": chapter, **request}
        self._earlier.replace(_DESCRIPTION, json.dumps(content, indent=1).encode() + b"\n")

    def result(self, point: Point) -> Result | None:
        """None for a point that is absent or damaged, which is then run."""
        try:
            return Result.load(self.of(point) / RESULT)
        except TrustbookError:
            return None

    def keep(self, point: Point, files: Mapping[str, bytes]) -> None:
        """The result goes last, since it marks the point as finished."""
        place = self.of(point).relative_to(self.path)
        self._earlier.keep(place / PARTIAL_NOTEBOOK)
        for name in (PARTIAL_NOTEBOOK, NOTEBOOK, RESULT):
            if name in files:
                self._earlier.replace(place / name, files[name])

    def of(self, point: Point) -> Path:
        return self.path / POINTS / point.key

    def summarise(self, table: bytes, plots: Mapping[str, bytes]) -> None:
        outdated = self._tabled_claims() - plots.keys()
        self._earlier.replace(TABLE, table)
        for plot in sorted((self.path / PLOTS).glob("*.png")):
            if plot.stem in outdated:
                self._earlier.keep(plot.relative_to(self.path))
        for claim, png in plots.items():
            self._earlier.replace(f"{PLOTS}/{claim}.png", png)

    def _tabled_claims(self) -> set[str]:
        """Those that the last sweep plotted. Any other picture is the reader's."""
        with suppress(FileNotFoundError, csv.Error):
            lines = (self.path / TABLE).read_text("utf-8-sig", "replace").splitlines()
            return {row.get("claim", "") for row in csv.DictReader(lines)}
        return set()

    def _require_same(self, chapter: str, description: Path) -> None:
        try:
            earlier = json.loads(description.read_bytes())
            version, theirs = earlier["format"], earlier["chapter"]
        except (ValueError, KeyError, TypeError):
            raise TrustbookError(
                f"{description} does not describe a sweep. Choose another --out."
            ) from None
        if version != FORMAT:
            raise TrustbookError(
                f"{description} has format {version!r}, and this trustbook reads format {FORMAT}. "
                "Upgrade trustbook."
            )
        if theirs != chapter:
            raise TrustbookError(f"{self.path} holds a sweep of {theirs}. Choose another --out.")
