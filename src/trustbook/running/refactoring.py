"""`trustbook refresh --same-as`: showing that a change to measuring code changed no row.

Both versions run the first seed on this machine, on one thread each, and must agree in every bit.
"""

import io
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from trustbook import locations
from trustbook.errors import UsageError
from trustbook.measuring.arrays import exhibits_from_text
from trustbook.measuring.record import Record
from trustbook.notebook.chapter import CODE_CHANGED, REPLICATION, Chapter
from trustbook.running import recording
from trustbook.running.execution import thread_limits
from trustbook.running.rendering import require_checkout

CLOCKED = "milliseconds"  # the name for a column of times, which no two runs share


@contextmanager
def package_at(commit: str) -> Iterator[Path]:
    """The package's folder in a temporary copy of that commit."""
    require_checkout()
    command = ["git", "archive", "--format=zip", "--end-of-options", commit]
    git = subprocess.run(command, cwd=locations.checkout(), capture_output=True)
    if git.returncode:
        raise UsageError(f"git cannot read {commit!r}: {git.stderr.decode(errors='replace')}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        zipfile.ZipFile(io.BytesIO(git.stdout)).extractall(folder)
        package = Path(folder, "src", locations.PACKAGE.name)
        if not (package / Path(recording.__file__).relative_to(locations.PACKAGE)).is_file():
            raise UsageError(
                f"{commit} is too old to compare with: it has no running/recording.py."
            )
        yield package


def confirm_unchanged(chapter: Chapter, run: str, earlier: Path) -> dict[str, str | None]:
    """For each experiment whose code has changed: None if it is current again, or else why not."""
    names = [name for name, why in chapter.stale_experiments(run).items() if why == CODE_CHANGED]
    if not names or (published := chapter.published(run)) is None:
        return {}

    def first_seed(package: Path) -> Record:
        return recording.record_experiments(
            chapter, run, names, first_seed_only=True, package=package, environment=thread_limits(1)
        )

    with ThreadPoolExecutor(2) as pool:
        old, new = pool.map(first_seed, (earlier, locations.PACKAGE))
    problems = {name: _problem(name, published, old, new) for name in names}
    for own in (run, REPLICATION) if run == "book" else (run,):
        if record := chapter.published(own):
            for name, how in record.experiments.items():
                if problems.get(name, "") is None and how.code == old.experiments[name].code:
                    how.measured_with = how.measured_with or how.code
                    how.code = new.experiments[name].code
            record.save(chapter.published_file(own))
    return problems


def _problem(name: str, published: Record, old: Record, new: Record) -> str | None:
    if old.experiments[name].code != published.experiments[name].code:
        return "the record does not come from that commit's code"
    if len(old.rows[name]) != len(new.rows[name]):
        return f"it gave {len(old.rows[name])} rows, and now gives {len(new.rows[name])}"
    for number, (was, now) in enumerate(zip(old.rows[name], new.rows[name], strict=True), start=1):
        columns = (own for own in was | now if own != CLOCKED)
        if column := next((k for k in columns if was.get(k, ...) != now.get(k, ...)), None):
            return f"{column} in row {number} was {was.get(column)}, and is now {now.get(column)}"
    if old.experiments[name].infinities != new.experiments[name].infinities:
        return "its infinite values differ"
    before, after = (exhibits_from_text(own.exhibits[name]) for own in (old, new))
    for label in before | after:
        a, b = before.get(label), after.get(label)
        if a is None or b is None or not np.array_equal(a, b, equal_nan=a.dtype.kind == "f"):
            return f"its exhibit {label!r} differs"
    return None
