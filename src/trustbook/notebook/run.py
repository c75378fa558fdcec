"""One run of one chapter: the object that a notebook's cells talk to."""

import importlib
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd
import torch
from IPython.display import Image, display
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.errors import UsageError
from trustbook.evidence.claims import Claim
from trustbook.evidence.comparison import Series
from trustbook.evidence.environment import describe_environment, peak_memory_mb
from trustbook.evidence.fingerprint import fingerprint
from trustbook.evidence.result import ClaimResult, Result
from trustbook.models.devices import choose_device
from trustbook.notebook import methods, side_by_side, tables
from trustbook.notebook.allocator import keep_freed_memory
from trustbook.notebook.chapter import Chapter
from trustbook.notebook.checking import check_against, strict
from trustbook.notebook.drive import require_mounted
from trustbook.notebook.experiment import Prepared
from trustbook.notebook.memory import advising_on_memory
from trustbook.notebook.own_data import settle
from trustbook.notebook.prose import plain, say
from trustbook.notebook.resume import SavedSeeds, resume_key
from trustbook.notebook.seeds import Experiment, Measured, run_seeds
from trustbook.notebook.stages import stages_beside
from trustbook.notebook.variants import Variant, is_unwritten
from trustbook.plotting.series import plotted_numbers
from trustbook.plotting.theme import to_png

# The code on disk when each chapter was first imported, which is the code that is running.
_code_at_import: dict[str, str] = {}


@dataclass(frozen=True)
class _Finished:
    measured: Measured
    seeds: range
    method: Mapping[str, Any]
    edited: list[str]


class Run:
    """Runs a chapter's experiments, and collects their rows, figures and verdicts.

    Args:
        chapter: The `CHAPTER` of a paper's folder.
        namespace: Holds the parameters, as a notebook's `globals()` does. Other names are ignored.
    """

    def __init__(self, chapter: Chapter, namespace: Mapping[str, Any]) -> None:
        started = time.perf_counter()
        self._chapter = chapter
        _code_at_import.setdefault(chapter.name, self._code_on_disk())
        given = {name: namespace.get(name) for name in chapter.config.model_fields}
        config, self._own_data = settle(chapter, given)
        self.config: Any = config
        require_mounted(self.config.resume_dir, self.config.result_file)
        device = choose_device("cpu" if strict() else self.config.device)
        if device.type == "cpu":
            keep_freed_memory()
        with advising_on_memory(chapter, self.config):
            self.prepared: Prepared = self._prepare(device)
        self._claims: tuple[Claim, ...] = self._module("claims").CLAIMS
        self._finished: dict[str, _Finished] = {}
        self._variants: dict[str, tuple[ClaimResult, pd.DataFrame]] = {}
        self._figures: dict[str, dict[str, Series]] = {}
        self._seconds, self._extra_memory_mb = time.perf_counter() - started, 0.0

    def cost(self) -> None:
        """Show what the published run took."""
        say(tables.cost_text(self._chapter.published("book")))

    def check_method(self, **steps: Any) -> None:
        """Say whether each step of the `method` cell agrees with the package's."""
        packaged = self._module("method")
        sentences = [
            methods.agreement(step, getattr(packaged, name), packaged.PROBES[name])
            for name, step in steps.items()
        ]
        say("\n\n".join(sentences))

    def experiment(
        self, experiment: Experiment, /, n_seeds: int | None = None, **method: Any
    ) -> pd.DataFrame:
        """Run every seed with the given steps of the method, and return the rows."""
        edited = methods.edited_steps(experiment, method)
        if not experiment.__module__.startswith(self._chapter.package):
            edited.append(experiment.__name__)
        seeds = range(self.config.seed, self.config.seed + (n_seeds or self.config.n_seeds))
        self._forget(experiment.__name__)
        measured = self._measure(
            experiment, seeds, method, None if edited else self._saved(experiment)
        )
        self._finished[experiment.__name__] = _Finished(measured, seeds, method, edited)
        if edited:
            say(f"**Your results:** these use your version of {plain(', '.join(edited))}.")
        if measured.reused:
            say(f"Reused {measured.reused} of {len(seeds)} seeds from `resume_dir`.")
        return measured.rows.copy()

    def exhibits(self, experiment: Experiment) -> dict[str, NDArray]:
        """What the experiment's first seed left to look at."""
        return self._outcome_of(experiment).measured.exhibits

    def variant(
        self,
        name: str,
        experiment: Experiment,
        *,
        metric: str,
        threshold: float,
        where: Mapping[str, Any] | None = None,
        lower_is_better: bool = False,
        **method: Any,
    ) -> None:
        """Rerun an experiment's seeds with other steps, and judge them against the first run.

        The claim is that `metric`, averaged over the rows that match `where`, improves by more
        than `threshold`.
        """
        original = self._outcome_of(experiment)
        methods.edited_steps(experiment, method)
        variant = Variant(name, metric, threshold, where or {}, lower_is_better)
        claim = variant.claim(experiment.__name__, original.measured.rows, bool(original.edited))
        measured = None
        if not any(map(is_unwritten, method.values())):
            with suppress(NotImplementedError):
                measured = self._measure(experiment, original.seeds, {**original.method, **method})
        if measured is None:
            say("**Not attempted yet.**")
            return
        rows = variant.side_by_side(original.measured.rows, measured.rows)
        judged = claim.judge({claim.experiment: rows}, self.config.parameters)
        self._variants[claim.experiment] = (judged, rows)
        say(tables.verdict_box(judged, "Your claim."))

    def show(self, name: str, figure: Figure, *, alt: str, caption: str) -> None:
        """Display a figure, and keep its numbers for the comparison with the published run."""
        self._figures[name] = plotted_numbers(figure)
        # The `alt` argument of Image is newer than Colab's IPython.
        display(Image(to_png(figure), metadata={"alt": alt}))
        yours = " Drawn while your edited method was in use." if self._edited() else ""
        say(f"**Figure {list(self._figures).index(name) + 1}.** {caption}{yours}")

    def verdict(self, *claim_ids: str) -> None:
        """Show the verdicts on some of the chapter's claims."""
        numbers = {claim.id: number for number, claim in enumerate(self._claims, start=1)}
        for claim_id in claim_ids:
            judged = self._judge(self._claims[numbers[claim_id] - 1])
            say(tables.verdict_box(judged, f"Claim {numbers[claim_id]}."))

    def verdict_table(self) -> None:
        basis = "a reconstruction" if self._chapter.reconstruction else "our own implementation"
        whose = f" Your edits: {plain(', '.join(self._edited()))}." if self._edited() else ""
        if self._own_data:
            whose += " This run used your data, though a row may name ours."
        say(
            f"These verdicts come from the `{self.config.profile}` profile, from seed "
            f"{self.config.seed}, and from {basis} of the method. They are about that set-up, and "
            f"are no ruling on the paper. Brackets hold 95% intervals, and an empirical claim "
            f"holds when its whole interval is above its threshold.{whose}\n\n"
            + tables.verdict_table(self._verdicts())
        )

    def result(self) -> Result:
        rows = {**self._rows(), **{name: rows for name, (_, rows) in self._variants.items()}}
        profile = self.config.profile
        return Result(
            chapter=self._chapter.name,
            profile=profile,
            parameters=self.config.parameters,
            environment=describe_environment(self.prepared.device),
            fingerprint=self._chapter.fingerprint(),
            edited=self._edited(),
            data=list(self.prepared.data),
            models=list(self.prepared.models),
            seconds=round(self._seconds, 1),
            reused_seeds=sum(done.measured.reused for done in self._finished.values()),
            peak_memory_mb=round(peak_memory_mb() + self._extra_memory_mb),
            claims=self._verdicts(),
            rows={name: frame.to_dict("records") for name, frame in rows.items()},
            figures=self._figure_numbers(lambda series: series.values),
            tolerances=self._figure_numbers(lambda series: series.tolerance(profile)),
        )

    def save(self, path: str | Path = "result.json") -> None:
        require_mounted(path)
        self.result().save(Path(path).expanduser())

    def finish(self) -> None:
        """Save the result if `result_file` is set, and compare it with the published one."""
        if self.config.result_file:
            self.save(self.config.result_file)
        check_against(self.result(), self._chapter.published(self.config.profile))

    def _prepare(self, device: torch.device) -> Prepared:
        if not (own := self._own_data):
            return self._module("inputs").prepare(self.config, device)
        prepared = own.module.prepare(self.config, device, own.reading)
        remarks = own.module.remarks(prepared) if hasattr(own.module, "remarks") else []
        say(tables.own_data_box(own.reading.record.name, [*own.lines, *remarks]))
        return prepared

    def _measure(
        self,
        experiment: Experiment,
        seeds: range,
        method: Mapping[str, Any],
        saved: SavedSeeds | None = None,
    ) -> Measured:
        started, listed = time.perf_counter(), experiment.__name__ in self._chapter.side_by_side
        if listed and len(seeds) > 1 and side_by_side.suits(self.prepared):
            done = [seed for seed in seeds if saved and saved.load(seed)]
            experiment = side_by_side.SideBySide(experiment, seeds, done)
        with advising_on_memory(self._chapter, self.config), stages_beside(saved):
            measured = run_seeds(experiment, self.prepared, seeds, method, saved)
        self._seconds += time.perf_counter() - started
        if isinstance(experiment, side_by_side.SideBySide):
            self._extra_memory_mb = max(self._extra_memory_mb, experiment.extra_memory_mb)
        return measured

    def _forget(self, name: str) -> None:
        """Neither earlier rows, nor variants paired with them, may outlast a rerun."""
        self._finished.pop(name, None)
        self._variants = {k: v for k, v in self._variants.items() if not k.startswith(f"{name}/")}

    def _module(self, name: str) -> ModuleType:
        return importlib.import_module(f"{self._chapter.package}.{name}")

    def _code_on_disk(self) -> str:
        return fingerprint(f"{self._chapter.package}.{own}" for own in ("experiments", "own_data"))

    def _saved(self, experiment: Experiment) -> SavedSeeds | None:
        if not self.config.resume_dir:
            return None
        code = self._code_on_disk()
        if code != _code_at_import[self._chapter.name]:
            say("The package changed after it was imported. Restart the kernel to resume seeds.")
            return None
        folder = Path(self.config.resume_dir).expanduser() / self._chapter.name
        return SavedSeeds(folder / f"{experiment.__name__}-{resume_key(code, self.prepared)}")

    def _outcome_of(self, experiment: Experiment) -> _Finished:
        if experiment.__name__ not in self._finished:
            raise UsageError(f"Run the cell with the experiment {experiment.__name__} first.")
        return self._finished[experiment.__name__]

    def _rows(self) -> dict[str, pd.DataFrame]:
        return {name: done.measured.rows for name, done in self._finished.items()}

    def _edited(self) -> list[str]:
        return sorted({step for done in self._finished.values() for step in done.edited})

    def _judge(self, claim: Claim) -> ClaimResult:
        judged = claim.judge(self._rows(), self.config.parameters)
        done = self._finished.get(claim.experiment)
        if done and done.edited:
            yours = f"the reader's own result, with an edited {', '.join(done.edited)}"
            judged.note = "; ".join(filter(None, [judged.note, yours]))
        return judged

    def _verdicts(self) -> list[ClaimResult]:
        variants = [judged for judged, _ in self._variants.values()]
        return [*map(self._judge, self._claims), *variants]

    def _figure_numbers(self, numbers: Callable[[Series], NDArray]) -> dict[str, dict[str, Any]]:
        return {
            figure: {name: [float(f"{x:.7g}") for x in numbers(s)] for name, s in series.items()}
            for figure, series in self._figures.items()
        }
