"""`trustbook refresh`: putting new measurements into a chapter's published record."""

from collections.abc import Collection, Iterator
from typing import Any

from trustbook.errors import TrustbookError, UsageError
from trustbook.evidence.comparison import widen_for_drift
from trustbook.evidence.result import Result
from trustbook.measuring.experiment import seeds_of
from trustbook.measuring.record import Record, recorded_precision
from trustbook.notebook.cells import Cells
from trustbook.notebook.chapter import REPLICATION, Chapter
from trustbook.running.claim_pins import pin_claims, require_pinned_claims, retire_dropped_claims
from trustbook.running.execution import thread_limits
from trustbook.running.recording import record_experiments
from trustbook.running.rendering import draw, render_chapter, require_checkout

_ONE_THREAD = thread_limits(1)
# Stand-ins for other people's processors.
OTHER_ARITHMETIC = (
    _ONE_THREAD,
    {"ATEN_CPU_CAPABILITY": "default"},
    {
        "ATEN_CPU_CAPABILITY": "avx2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "MKL_CBWR": "COMPATIBLE",
        **_ONE_THREAD,
    },
)


def refresh_chapter(chapter: Chapter, run: str, experiments: list[str]) -> Result:
    """Measures these experiments, keeps the others, and renders the run."""
    _require_publishable(chapter, experiments if run == "book" else ())
    fresh = record_experiments(chapter, run, experiments) if experiments else None
    result = _published(chapter, run, fresh)
    if fresh and run == "smoke":
        others = (
            record_experiments(chapter, run, experiments, environment=arithmetic)
            for arithmetic in OTHER_ARITHMETIC
        )
        moved = (own for own in others if (own.rows, own.exhibits) != (fresh.rows, fresh.exhibits))
        reruns = [draw(chapter, run, _updated(chapter, run, result, own))[0] for own in moved]
        result.tolerances = widen_for_drift(result, reruns)
        result.save(chapter.published_file(run))
    return result


def publish_result(chapter: Chapter, run: str, result: Result) -> Result:
    """One that was measured elsewhere, if it is what `refresh` would have measured."""
    _require_publishable(chapter, result.rows.keys() if run == "book" else ())
    if result.chapter != chapter.name:
        raise UsageError(f"That is a result of {result.chapter}, and not of {chapter.name}.")
    if run == "smoke":
        raise UsageError("smoke's tolerances have to be measured, so refresh it without --from.")
    if reasons := list(_departures(chapter, run, result)):
        raise UsageError("\n- ".join([f"That cannot be published as the {run} run:", *reasons]))
    measured = Record(**dict(result))  # without its verdicts and figures, which are drawn again
    measured.stored = []
    return _published(chapter, run, measured)


def _departures(chapter: Chapter, run: str, result: Result) -> Iterator[str]:
    config = chapter.published_config(run)
    if differences := config.differences(result.parameters):
        for name, (ours, theirs) in differences.items():
            yield f"{name} is {theirs!r}, where {ours!r} is published."
        return
    stale = chapter.stale_experiments(run, result)
    for name, count in Cells(chapter.notebook).seed_counts(config).items():
        if (how := result.experiments.get(name)) is None:
            yield f"It has no record of how {name} was measured."
            continue
        seeds = seeds_of(getattr(chapter.module("experiments"), name), config.seed, count)
        ran_on = {(own["hardware"]["device"], recorded_precision(own)) for own in how.environments}
        if how.edited:
            yield f"{name} ran with an edited {', '.join(how.edited)}."
        elif name in stale:
            yield f"{name} is stale: {stale[name]}."
        elif how.seeds != seeds:
            yield f"{name} has the seeds {how.seeds}, and needs {seeds[0]} to {seeds[-1]}."
        elif config.device == "cpu" and ran_on != {("cpu", "float32")}:
            yield f"{name} did not run on a CPU in float32."


def _require_publishable(chapter: Chapter, remeasured: Collection[str]) -> None:
    require_checkout()
    require_pinned_claims(chapter, remeasured)
    retire_dropped_claims(chapter)
    if not chapter.method_cell_is_packaged():
        raise TrustbookError(
            f"The method cell of {chapter.name} differs from method.py. "
            "Make them agree before publishing."
        )
    if names := chapter.parameters_unlike_config():
        raise TrustbookError(
            f"The parameters cell of {chapter.name} differs from config.py in {', '.join(names)}. "
            "Make them agree before publishing."
        )


def _published(chapter: Chapter, run: str, fresh: Record | None) -> Result:
    # Saved before anything is judged or drawn, so that a slip there loses no measurement.
    _updated(chapter, run, chapter.published(run), fresh).save(chapter.published_file(run))
    if fresh and run == "book":
        pin_claims(chapter, again=True)
    shown_in_notebook = run == REPLICATION and chapter.second_run()
    render_chapter(chapter, (run, "book") if shown_in_notebook else (run,))
    return Result.load(chapter.published_file(run))


def _updated(chapter: Chapter, run: str, old: Result | None, fresh: Record | None) -> Result:
    """The experiments that the notebook runs, in its order, each from `fresh` if it is there."""
    fields: dict[str, Any] = {"claims": [], "figures": {}, **dict(old or {}), **dict(fresh or {})}
    names = Cells(chapter.notebook).experiments
    for part in ("experiments", "rows", "exhibits"):
        known = getattr(old, part, {}) | getattr(fresh, part, {})
        fields[part] = {name: known[name] for name in names if name in known}
    if run == REPLICATION:
        fields["exhibits"] = {}
    fields["parameters"] = chapter.published_config(run).parameters
    return Result(**fields | Record.totals(fields["experiments"].values()))
