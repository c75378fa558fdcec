"""The first seed of some experiments, measured without a notebook, in a process of its own.

`trustbook refresh --same-as` calls this module in older commits too, so keep its arguments.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from trustbook.errors import TrustbookError
from trustbook.locations import PACKAGE
from trustbook.measuring.record import Record
from trustbook.notebook.chapter import Chapter
from trustbook.running.execution import kernel_environment, thread_limits


def measure_first_seed(
    chapter: Chapter,
    run: str,
    experiments: Sequence[str],
    *,
    package: Path = PACKAGE,
    threads: int | None = None,
    timeout: float | None = None,
) -> Record:
    """With the settings of a published run, and the code in the folder `package`."""
    search = os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")]))
    variables = kernel_environment(PYTHONPATH=search, **(thread_limits(threads) if threads else {}))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "record.json"
        process = subprocess.run(
            [sys.executable, "-Xutf8", "-m", __name__, chapter.name, run, out, *experiments],
            cwd=folder,
            env=variables,
            timeout=timeout,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if process.returncode:
            raise TrustbookError(f"Measuring {chapter.name} failed:\n{process.stderr[-2000:]}")
        return Record.load(out)


def _measure(name: str, run: str, out: str, *experiments: str) -> None:
    from trustbook.measuring.environment import describe_environment
    from trustbook.measuring.experiment import seeds_of
    from trustbook.measuring.measurement import record_fields
    from trustbook.measuring.measurer import Measurer
    from trustbook.measuring.resolving import Resolved
    from trustbook.models.devices import choose_device
    from trustbook.papers import find_chapter

    chapter = find_chapter(name)
    config, module = chapter.published_config(run), chapter.module("experiments")
    measurer = Measurer(chapter, Resolved(config, frozenset()), choose_device(config.device))
    found = {
        own.__name__: measurer.measure(own, seeds_of(own, config.seed, 1), {})
        for own in (getattr(module, experiment) for experiment in experiments)
    }
    Record(
        chapter=chapter.name,
        profile=config.profile,
        parameters=config.parameters,
        environment=describe_environment(measurer.prepared.device),
        data=list(measurer.prepared.data),
        models=list(measurer.prepared.models),
        **record_fields(found),
    ).save(Path(out))


if __name__ == "__main__":
    _measure(*sys.argv[1:])
