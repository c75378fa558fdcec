"""Running a chapter's notebook through papermill, without ever spoiling an earlier result."""

import asyncio
import os
import re
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import papermill
from filelock import FileLock, Timeout
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from trustbook.errors import TrustbookError
from trustbook.evidence.result import Result
from trustbook.files import Earlier
from trustbook.measuring.memory import what_to_lower
from trustbook.measuring.resolving import Resolved, handed_over
from trustbook.notebook.chapter import Chapter
from trustbook.running.portable import portable

NOTEBOOK, RESULT = "notebook.ipynb", "result.json"
PARTIAL_NOTEBOOK, _PARTIAL_RESULT = "notebook.partial.ipynb", "result.partial.json"
_AT_START = "import trustbook.garbage; trustbook.garbage.collect_less_often()"


class NotebookFailed(TrustbookError):
    def __init__(self, chapter: Chapter, problem: str, folder: Path) -> None:
        so_far = folder / PARTIAL_NOTEBOOK
        super().__init__(f"{chapter.name} failed: {problem}\nThe notebook so far is {so_far}")
        self.problem = problem


class KernelKilled(NotebookFailed):
    """Unlike an error in a cell, this need not happen again."""


class _ThisPython(AsyncKernelManager):
    """Starts this interpreter, whatever a `python3` kernel installed elsewhere points at."""

    def _kernel_spec_manager_default(self) -> KernelSpecManager:
        return KernelSpecManager(kernel_dirs=[])

    def __init__(self, **options: Any) -> None:
        if os.name == "posix":  # a private socket file, where the default is an open port
            socket = Path(tempfile.gettempdir()) / f"trustbook-{uuid.uuid4().hex[:8]}"
            options |= {"transport": "ipc", "ip": str(socket)}
        super().__init__(**options)

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        """This begins with an interrupt, which a kernel still ending its last cell complains of."""
        await asyncio.sleep(0.2)
        await super().shutdown_kernel(now, restart)


def run_chapter(
    chapter: Chapter,
    resolved: Resolved,
    out: Path,
    on_section: Callable[[str], None] = lambda heading: None,
    environment: Mapping[str, str] | None = None,
    quiet: bool = False,
    earlier: Earlier | None = None,
) -> Result:
    """Write `out/NN-slug/notebook.ipynb` and `result.json`, but only once every cell has run.

    The files that they replace are kept by `earlier`. A `quiet` run shows no progress, on the
    terminal or in its partial notebook.
    """
    injected = portable(resolved.config, resolved.given) | {"result_file": _PARTIAL_RESULT}

    folder = (out / chapter.name).resolve()
    earlier = earlier or Earlier(folder)
    with (
        exclusive(folder),
        handed_over(chapter, resolved, injected) as handover,
        _environment(kernel_environment(**handover, **(environment or {}))),
    ):
        earlier.keep(PARTIAL_NOTEBOOK, _PARTIAL_RESULT)
        try:
            problem = _execute(chapter, injected, folder, on_section, quiet)
        except DeadKernelError:
            advice = what_to_lower(chapter, resolved.config)
            problem = f"its kernel was killed, which usually means that memory ran out. {advice}."
            raise KernelKilled(chapter, problem, folder) from None
        if not problem and not (folder / _PARTIAL_RESULT).is_file():
            problem = "the notebook stopped before its last cell"
        if problem:
            raise NotebookFailed(chapter, problem, folder)
        result = Result.load(folder / _PARTIAL_RESULT)
        earlier.keep(NOTEBOOK, RESULT)
        (folder / PARTIAL_NOTEBOOK).replace(folder / NOTEBOOK)
        (folder / _PARTIAL_RESULT).replace(folder / RESULT)
    return result


def _execute(
    chapter: Chapter,
    injected: dict[str, Any],
    folder: Path,
    on_section: Callable[[str], None],
    quiet: bool,
) -> str | None:
    """Returns what went wrong, if anything did."""

    def announce(cell: Any, cell_index: int) -> None:
        if cell.cell_type == "markdown":
            for heading in re.findall(r"^## (.+)$", cell.source, re.MULTILINE):
                on_section(heading)

    try:
        papermill.execute_notebook(
            chapter.notebook,
            folder / PARTIAL_NOTEBOOK,
            parameters=injected,
            kernel_name="python3",
            kernel_manager_class=_ThisPython,
            extra_arguments=[f"--IPKernelApp.exec_lines={_AT_START}"],
            cwd=folder,
            progress_bar=False,
            stderr_file=None if quiet else sys.stderr,
            request_save_on_cell_execute=not quiet,
            coalesce_streams=True,
            on_cell_start=announce,
        )
    except papermill.PapermillExecutionError as error:
        return f"{error.ename}: {error.evalue}"
    return None


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise TrustbookError(f"Another run is writing to {folder}. Choose another --out.") from None
    except OSError as error:
        raise TrustbookError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


def thread_limits(threads: int) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}


def kernel_environment(**changes: str) -> dict[str, str]:
    """Variables for a kernel, which starts in another folder and so needs absolute paths."""
    folders = {
        name: str(Path(os.environ[name]).expanduser().resolve())
        for name in ("TRUSTBOOK_DATA", "TRUSTBOOK_CACHE")
        if os.environ.get(name)
    }
    return {**os.environ, **folders, **changes}


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """papermill has no way to pass variables but to let the kernel inherit them."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
