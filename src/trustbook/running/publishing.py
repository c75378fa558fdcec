"""`trustbook refresh`: measuring a chapter's stale experiments into its published record."""

from typing import Any

from trustbook.errors import TrustbookError
from trustbook.evidence.comparison import widen_for_drift
from trustbook.evidence.result import Result
from trustbook.measuring.record import Record
from trustbook.notebook.cells import Cells
from trustbook.notebook.chapter import REPLICATION, Chapter
from trustbook.running.claim_pins import pin_claims, require_pinned_claims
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
    require_checkout()
    require_pinned_claims(chapter)
    if not chapter.method_cell_is_packaged():
        raise TrustbookError(
            f"The method cell of {chapter.name} differs from method.py. "
            "Make them agree before publishing."
        )
    fresh = record_experiments(chapter, run, experiments) if experiments else None
    result = _updated(chapter, run, chapter.published(run), fresh)
    # Before anything is judged or drawn, so that a slip there loses no measurement.
    result.save(chapter.published_file(run))
    if fresh and run == "book":
        pin_claims(chapter, again=True)
    render_chapter(chapter, (run,))
    result = Result.load(chapter.published_file(run))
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
