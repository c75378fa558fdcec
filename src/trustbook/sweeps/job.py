"""One point's run, in a process of its own. Its files travel as bytes, so no disk is shared."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import psutil

from trustbook.errors import TrustbookError
from trustbook.garbage import collect_less_often
from trustbook.measuring.resolving import resolve_parameters
from trustbook.papers import find_chapter
from trustbook.running.execution import KernelKilled, NotebookFailed, run_chapter, thread_limits

_ORDER, _REPORT = "job.json", "report.json"


@dataclass(frozen=True)
class Job:
    chapter: str
    fingerprint: str
    parameters: dict[str, Any]
    threads: int


@dataclass(frozen=True)
class Report:
    problem: str = ""
    killed: bool = False
    files: dict[str, bytes] = field(default_factory=dict)


def run_job(job: Job) -> Report:
    """What a worker calls. A process, because a run changes its environment and may be killed."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        (folder / _ORDER).write_text(json.dumps(asdict(job)), encoding="utf-8")
        process = subprocess.run(
            [sys.executable, "-Xutf8", "-m", __name__, scratch, str(os.getpid())],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        files = {path.name: path.read_bytes() for path in folder.glob(f"{job.chapter}/[!.]*")}
        if process.returncode:
            last_words = process.stderr.strip().rpartition("\n")[2]
            problem = f"its process ended with code {process.returncode}. {last_words}".strip()
            return Report(problem, killed=True, files=files)
        return Report(**json.loads((folder / _REPORT).read_bytes()), files=files)


def _work(job: Job, folder: Path) -> dict[str, Any]:
    try:
        chapter = find_chapter(job.chapter)
        resolved = resolve_parameters(chapter, job.parameters)
        if chapter.fingerprint(bool(resolved.own_data)) != job.fingerprint:
            return {"problem": "the worker has other code. Install the same trustbook there."}
        run_chapter(chapter, resolved, folder, environment=thread_limits(job.threads))
    except NotebookFailed as error:
        return {"problem": error.problem, "killed": isinstance(error, KernelKilled)}
    except TrustbookError as error:
        return {"problem": str(error)}
    return {}


def _end_with(worker: psutil.Process) -> None:
    """A dead worker's job is run again elsewhere, so this copy must not keep its core."""
    worker.wait()
    for kernel in psutil.Process().children(recursive=True):
        kernel.kill()
    os._exit(1)


if __name__ == "__main__":
    collect_less_often()
    here, owner = Path(sys.argv[1]), psutil.Process(int(sys.argv[2]))
    threading.Thread(target=_end_with, args=[owner], daemon=True).start()
    outcome = _work(Job(**json.loads((here / _ORDER).read_bytes())), here)
    (here / _REPORT).write_text(json.dumps(outcome), encoding="utf-8")
