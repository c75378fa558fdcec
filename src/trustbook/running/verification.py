"""Rerunning a chapter, where a difference from the published result is a failure."""

import importlib.util
import shutil
import subprocess
import sys
import tempfile

from trustbook.errors import TrustbookError
from trustbook.evidence.result import Result
from trustbook.notebook.chapter import Chapter
from trustbook.running.execution import kernel_environment
from trustbook.running.recording import record_experiments
from trustbook.running.rendering import draw


class OutOfTime(TrustbookError):
    """The notebook was stopped before it could agree or differ."""


def verify_chapter(chapter: Chapter, profile: str, timeout: float | None = None) -> None:
    if importlib.util.find_spec("nbval") is None:
        raise TrustbookError("Verifying needs pytest and nbval: run `pip install pytest nbval`.")
    _published(chapter, profile)
    options = ["--nbval-lax", "--nbval-current-env", "--exitfirst", "--quiet"]
    # A copy in an empty folder meets nobody's conftest.py, and leaves no cache behind.
    # Windows cannot delete it while a stopped run's kernel is still exiting.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shutil.copy(chapter.notebook, folder)
        try:
            pytest = subprocess.run(
                [sys.executable, "-m", "pytest", *options, chapter.notebook.name],
                cwd=folder,
                env=kernel_environment(TRUSTBOOK_STRICT="1", TRUSTBOOK_PROFILE=profile),
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise OutOfTime(f"{chapter.name} did not finish in {timeout:.0f} s.") from None
    if pytest.returncode:
        raise TrustbookError(f"{chapter.name} did not reproduce its published {profile} result.")


def verify_first_seed(chapter: Chapter, profile: str, timeout: float | None = None) -> None:
    """Puts a rerun of each first seed in place of the published one, and compares as usual."""
    record = _published(chapter, profile)
    try:
        fresh = record_experiments(
            chapter, profile, record.experiments, first_seed_only=True, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        raise OutOfTime(f"{chapter.name} did not finish in {timeout:.0f} s.") from None
    for name, how in record.experiments.items():
        later = [row for row in record.rows[name] if row["seed"] != how.seeds[0]]
        how.infinities = fresh.experiments[name].infinities + [
            (row - len(record.rows[name]) + len(later) + len(fresh.rows[name]), column, sign)
            for row, column, sign in how.infinities
            if record.rows[name][row]["seed"] != how.seeds[0]
        ]
        record.rows[name], record.exhibits[name] = fresh.rows[name] + later, fresh.exhibits[name]
    draw(chapter, profile, record, {"TRUSTBOOK_STRICT": "1"})


def _published(chapter: Chapter, profile: str) -> Result:
    if (result := chapter.published(profile)) is None:
        raise TrustbookError(f"{chapter.name} has no published {profile} result to verify against.")
    return result
