"""Running students' cells under limits of time and memory. This is not a sandbox."""

import contextlib
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import v4
from nbgrader.preprocessors import Execute

from trustbook.course.environment import Interpreter, last_line, variables_for
from trustbook.errors import TrustbookError

Status = Literal["ok", "error", "time", "memory", "crash", "not run"]
FATAL = ("time", "memory", "crash")
_LIMITS_IN_ALL = 12  # a whole submission gets this many times one cell's seconds
_MOST_TEXT, _WATCH_EVERY = 500, 0.05
_QUIET = logging.Logger(__name__, logging.CRITICAL)

# Printing is thrown away at its source. Installing, shell commands and Colab's module do nothing.
_PRELUDE = """
def _prepare(shell):
    import os, sys
    from unittest.mock import MagicMock
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8", errors="replace")
    shell.system = shell.getoutput = lambda *_, **__: None
    shell.InteractiveTB.set_mode("Minimal")
    for name in ("pip", "uv", "conda", "mamba", "micromamba"):
        shell.register_magic_function(lambda line: None, "line", name)
    sys.modules["google.colab"] = MagicMock()
    sys.modules.setdefault("google", MagicMock())
_prepare(get_ipython())
"""


@dataclass(frozen=True)
class Limits:
    seconds: int  # for one cell
    megabytes: int
    user: str = ""  # to run as, which needs root
    interpreter: Interpreter | None = None  # by default, this one

    @property
    def python(self) -> str:
        return self.interpreter.path if self.interpreter else sys.executable

    @property
    def total_seconds(self) -> int:
        return _LIMITS_IN_ALL * self.seconds


@dataclass(frozen=True)
class Ran:
    status: Status
    text: str = ""  # the error, or else the cell's value


def require_python_starts(limits: Limits) -> None:
    """A kernel that cannot start dies without saying why."""
    with tempfile.TemporaryDirectory() as folder:
        tried = subprocess.run(
            _confined([limits.python, "-c", "import ipykernel"], limits),
            cwd=folder,
            env=variables_for(limits.python),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if tried.returncode:
        raise TrustbookError(
            f"Students' code runs as the user {limits.user}, who cannot start {limits.python} "
            f"({last_line(tried.stderr)}). Run the autograder as root, with a Python that every "
            "user can read: not one under /root."
        )


def run_cells(sources: Sequence[str], limits: Limits) -> list[Ran]:
    """When a cell costs the kernel its life, a new kernel runs the others without it."""
    done: dict[int, Ran] = {}
    deadline = time.monotonic() + limits.total_seconds
    while len(done) < len(sources) and time.monotonic() < deadline:
        with _kernel(limits) as run:
            for place, source in enumerate(sources):
                if time.monotonic() > deadline:
                    break
                if place in done and done[place].status in FATAL:
                    continue
                if (ran := run(source)).status in FATAL:
                    done[place] = ran
                    break
                done.setdefault(place, ran)
    return [done.get(place, Ran("not run")) for place in range(len(sources))]


@contextlib.contextmanager
def _kernel(limits: Limits) -> Iterator[Callable[[str], Ran]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        client = _Client(timeout=None, shutdown_kernel="immediate", log=_QUIET)
        client.km = manager = _Manager(limits, Path(folder))
        client.nb = v4.new_notebook(cells=[v4.new_code_cell()])
        threads = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")}
        variables = variables_for(limits.python) | threads
        variables |= {"MPLBACKEND": "Agg", "IPYTHONDIR": folder}
        with (
            Path(os.devnull).open("wb") as nowhere,
            client.setup_kernel(
                cwd=folder, env=variables, stdout=nowhere, stderr=nowhere, cleanup_kc=True
            ),
        ):
            process = psutil.Process(manager.provisioner.pid)  # type: ignore[union-attr]
            try:
                _run(client, process, _PRELUDE, limits)
                yield lambda source: _run(client, process, source, limits)
            finally:
                _kill(process)


def _run(client: Execute, process: psutil.Process, source: str, limits: Limits) -> Ran:
    cell, finished, exceeded = v4.new_code_cell(source), threading.Event(), list[Status]()

    def watch() -> None:
        deadline = time.monotonic() + limits.seconds
        while not exceeded and not finished.wait(_WATCH_EVERY):
            if time.monotonic() > deadline:
                exceeded.append("time")
            elif _resident_bytes(process) > limits.megabytes * 2**20:
                exceeded.append("memory")
        if exceeded:
            _kill(process)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        client.execute_cell(cell, 0, store_history=False)
        died = False
    except (DeadKernelError, TimeoutError):
        died = True
    finally:
        finished.set()
        watcher.join()
    if died or exceeded:
        return Ran(exceeded[0] if exceeded else "crash")
    for error in (output for output in cell.outputs if output.output_type == "error"):
        if error.ename.endswith("MemoryError"):
            return Ran("memory")
        return Ran("error", f"{error.ename}: {error.evalue}".removesuffix(": ")[:_MOST_TEXT])
    return Ran("ok", "".join(o.data.get("text/plain", "") for o in cell.outputs)[:_MOST_TEXT])


def _family(process: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def _resident_bytes(process: psutil.Process) -> int:
    total = 0
    for member in _family(process):
        with contextlib.suppress(psutil.Error):
            total += member.memory_info().rss
    return total


def _kill(process: psutil.Process) -> None:
    for member in _family(process):
        with contextlib.suppress(psutil.Error):
            member.kill()


class _Client(Execute):
    """Keeps a cell's value and no other output. `Execute` adds the error from the reply."""

    def process_message(self, msg: Any, cell: Any, cell_index: int) -> Any:
        if msg["msg_type"] in ("status", "execute_result"):
            return super().process_message(msg, cell, cell_index)
        return None


class _Manager(AsyncKernelManager):
    """A kernel that is reached through files in its own folder where the system allows."""

    def __init__(self, limits: Limits, folder: Path) -> None:
        sockets = {"transport": "ipc", "ip": str(folder / "k")} if os.name == "posix" else {}
        super().__init__(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(folder / "kernel.json"),
            log=_QUIET,
            **sockets,
        )
        self._limits = limits

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        launch = [self._limits.python, "-m", "ipykernel_launcher", "-f", self.connection_file]
        return _confined([*launch, *(extra_arguments or [])], self._limits)


def _confined(command: list[str], limits: Limits) -> list[str]:
    if os.name != "posix":
        return command
    confine = [sys.executable, "-I", str(Path(__file__).with_name("confine.py"))]
    return [*confine, str(limits.megabytes), str(limits.total_seconds), limits.user, *command]
