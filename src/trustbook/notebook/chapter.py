"""A chapter: its paper, its files, and which of its published experiments are out of date."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from trustbook import locations
from trustbook.evidence.result import Result
from trustbook.evidence.retirement import RETIRED_CLAIMS, Retired
from trustbook.measuring.defaults import chosen
from trustbook.measuring.fingerprint import Code, digest
from trustbook.measuring.paper import Paper
from trustbook.measuring.parameters import PROFILES, ChapterConfig
from trustbook.models.pins import PINNED
from trustbook.notebook.cells import Cells

REQUIRED_PROFILES = ("smoke", "book")
# A second `book` run, on seeds that played no part in choosing or wording the claims.
REPLICATION, REPLICATION_SEED = "replication", 1000
PUBLISHED_RUNS = (*REQUIRED_PROFILES, REPLICATION, "full")
RETIRED = "retired"
CODE_CHANGED = "its code has changed"


@dataclass(frozen=True, kw_only=True)
class Chapter(Paper):
    """Declared as `CHAPTER` in the `__init__.py` of a paper's folder.

    Attributes:
        paper: The paper's own title.
        reconstruction: True when we could check our method against neither the paper's text nor
            its authors' code.
        follows_text: True when it was checked against the paper's text.
        second_run_seeds: The counts of seeds in the replication, by parameter. They are fixed
            beforehand, from the first run's spread.
    """

    title: str
    paper: str
    authors: tuple[str, ...]
    arxiv: str
    reconstruction: bool
    venue: str = "ICLR 2025"
    follows_text: bool = False
    second_run_seeds: Mapping[str, int] = field(default_factory=dict, hash=False)

    @property
    def folder(self) -> Path:
        return locations.PACKAGE.joinpath(*self.package.split(".")[1:])

    @property
    def notebook(self) -> Path:
        return locations.notebooks() / f"{self.name}.ipynb"

    @property
    def in_book(self) -> bool:
        """Whether `_toc.yml` lists it. A chapter that is still being written is not listed."""
        root = locations.checkout()
        return not root or f"notebooks/{self.name}" in (root / "_toc.yml").read_text("utf-8")

    @property
    def has_findings(self) -> bool:
        return (self.folder / "findings.py").is_file()

    def published_file(self, run: str) -> Path:
        return self.folder / "published" / f"{run}.json"

    def published(self, run: str) -> Result | None:
        path = self.published_file(run)
        return Result.load(path) if path.is_file() else None

    def retired_claims(self) -> dict[str, Retired]:
        file = self.published_file(RETIRED)
        return RETIRED_CLAIMS.validate_json(file.read_bytes()) if file.is_file() else {}

    def second_run(self) -> Result | None:
        """The replication, if it was sized to decide the claims and ran the first run's code."""
        if not self.second_run_seeds:
            return None
        first, second = self.published("book"), self.published(REPLICATION)
        return second if first and second and _code(first) == _code(second) else None

    def published_settings(self, run: str) -> dict[str, str | int]:
        if run == REPLICATION:
            first = self.published_config("book")
            # Each is named, since `n_seeds` alone would set them all.
            counts = {name: getattr(first, name) for name in first.seed_counts()}
            seeds = {**counts, **self.second_run_seeds, "seed": REPLICATION_SEED}
            return self.published_settings("book") | seeds
        return {"profile": run, "device": "auto" if run == "full" else "cpu"}

    def published_config(self, run: str) -> ChapterConfig:
        return self.config.resolve(**self.published_settings(run))

    def fingerprint(self, own_data: bool = False) -> str:
        """One hash of all the code behind this chapter's rows, the notebook's share included."""
        code, cells = Code(), Cells(self.notebook)
        names = sorted(cells.experiments)
        return digest([*(self.code_of(n, code, own_data).digest for n in names), *cells.measuring])

    def stale_experiments(self, run: str, result: Result | None = None) -> dict[str, str]:
        """Each experiment whose rows this code might not give, with the reason.

        Args:
            result: One that is to be published as `run`, in place of the one that is.
        """
        config, result, code = self.published_config(run), result or self.published(run), Code()
        counts = Cells(self.notebook).seed_counts(config)
        if result is None:
            return dict.fromkeys(counts, "it is not published")
        differing = config.differences(result.parameters).keys() - set(config.seed_counts())
        repinned = [
            own.name
            for own in result.models
            if PINNED.get(own.name, vars(own))["revision"] != own.revision
        ]
        stale = {}
        for name, count in counts.items():
            now, then = self.code_of(name, code), result.experiments.get(name)
            if then is None:
                stale[name] = "it is not published"
            elif then.code != now.digest:
                stale[name] = CODE_CHANGED
            elif len(then.seeds) != count:
                stale[name] = "its number of seeds has changed"
            elif changed := [*sorted(differing & {"seed", *now.words}), *repinned]:
                stale[name] = f"{', '.join(changed)} changed"
        return stale

    def method_cell_is_packaged(self) -> bool:
        return Cells(self.notebook).method_is_in((self.folder / "method.py").read_text("utf-8"))

    def parameters_unlike_config(self) -> list[str]:
        """Those for which the notebook's cell shows another value than `config.py` gives."""
        cell = Cells(self.notebook).parameters
        each = (chosen(self.config, cell | {"profile": own}) for own in PROFILES)
        return sorted({name for values in each for name in values} - {"profile"})

    def is_stale(self) -> bool:
        """Whether running the notebook at `smoke` or `book` might give other rows than ours."""
        stale = map(self.stale_experiments, REQUIRED_PROFILES)
        return any(stale) or not self.method_cell_is_packaged()


def _code(result: Result) -> dict[str, str]:
    return {name: how.code for name, how in result.experiments.items()}
