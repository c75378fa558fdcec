"""A chapter: its paper, its files, and whether its published results are current."""

import importlib
import json
from dataclasses import dataclass
from pathlib import Path

from trustbook import locations
from trustbook.evidence.fingerprint import fingerprint
from trustbook.evidence.result import Result
from trustbook.notebook.config import ChapterConfig

REQUIRED_PROFILES = ("smoke", "book")
# A second `book` run, on seeds that played no part in choosing or wording the claims.
REPLICATION, REPLICATION_SEED = "replication", 1000
_MODULES_THAT_CHANGE_NO_RESULT = {"__init__", "exercises", "own_data"}
_CELLS_THAT_CHANGE_NO_RESULT = {"setup", "exercise"}


@dataclass(frozen=True, kw_only=True)
class Chapter:
    """Declared as `CHAPTER` in the `__init__.py` of a paper's folder.

    Attributes:
        paper: The paper's own title.
        reconstruction: True when we could not check our method against the authors' code.
        memory_parameters: What a reader should lower when memory runs out.
        side_by_side: The experiments that are quicker with one seed on each of a CPU's cores.
    """

    number: int
    slug: str
    title: str
    paper: str
    authors: tuple[str, ...]
    arxiv: str
    reconstruction: bool
    memory_parameters: tuple[str, ...]
    side_by_side: tuple[str, ...] = ()
    venue: str = "ICLR 2025"

    @property
    def name(self) -> str:
        return f"{self.number:02d}-{self.slug}"

    @property
    def package(self) -> str:
        return f"trustbook.papers.{self._folder.name}"

    @property
    def _folder(self) -> Path:
        return locations.PACKAGE / "papers" / self.slug.replace("-", "_")

    @property
    def notebook(self) -> Path:
        return locations.notebooks() / f"{self.name}.ipynb"

    @property
    def config(self) -> type[ChapterConfig]:
        return importlib.import_module(f"{self.package}.config").Config

    def published_file(self, profile: str) -> Path:
        return self._folder / "published" / f"{profile}.json"

    def published(self, profile: str) -> Result | None:
        path = self.published_file(profile)
        return Result.load(path) if path.is_file() else None

    def fingerprint(self) -> str:
        """A hash of the code behind this chapter's numbers."""
        stems = {path.stem for path in self._folder.glob("*.py")} - _MODULES_THAT_CHANGE_NO_RESULT
        modules = ["trustbook.notebook.seeds", *(f"{self.package}.{stem}" for stem in stems)]
        cells = [
            "".join(cell["source"])
            for cell in json.loads(self.notebook.read_bytes())["cells"]
            if cell["cell_type"] == "code"
            and not _CELLS_THAT_CHANGE_NO_RESULT & set(cell["metadata"].get("tags", []))
        ]
        return fingerprint(modules, cells)

    def is_stale(self) -> bool:
        """Whether the `smoke` or `book` result is missing, or came from other code."""
        current = self.fingerprint()
        results = map(self.published, REQUIRED_PROFILES)
        return any(result is None or result.fingerprint != current for result in results)
