"""Set up .venv, then do one thing with it. Needs Python 3.11 or newer, and nothing else.

python start.py            rerun chapter 01, build the book, print where to open it
python start.py test       lint, type-check, unit tests, notebooks at `smoke`, book build
    test --quick           lint, types and the fast tests
    test CHAPTER...        lint, types and all that concerns those chapters
python start.py lab        open the notebooks in JupyterLab
python start.py COMMAND    any trustbook command, such as `run 2 --profile smoke`
"""

import hashlib
import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

FIRST_RUN = [["trustbook", "run", "01"], ["trustbook", "build"]]
# Compiled first, since the tests start hundreds of processes.
STATIC = [["compileall", "-q", "src"], ["ruff", "check", "."], ["ruff", "format", "--check", "."]]
STATIC += [["mypy"]]
ONLY_IN_FULL = [["mypy", "--platform", "win32", "--cache-dir", ".mypy_cache/win32"]]
PYTEST = ["pytest", "--nbval-lax", "--nbval-current-env", "--quiet", "tests", "notebooks"]
WORKERS = 2


def call(arguments: list[str], cwd: Path = ROOT) -> None:
    """Run a module of the environment, and stop with its exit code if it fails."""
    code = subprocess.call([str(PYTHON), "-m", *arguments], cwd=cwd)
    if code:
        sys.exit(code)


def set_up() -> None:
    """Install, unless the last finished install was of these requirements in this folder."""
    requirements = b"".join((ROOT / f).read_bytes() for f in ("pyproject.toml", "constraints.txt"))
    wanted = hashlib.sha256(requirements + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / "installed.txt"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {VENV}. The first time, this takes a few minutes.", flush=True)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    call(
        [
            "pip",
            "install",
            "--constraint",
            "constraints.txt",
            "--editable",
            ".[book,cluster,course,full,test,trl]",
        ]
    )
    stamp.write_text(wanted)


def announce_and_call(step: list[str]) -> None:
    print(f"\n> {' '.join(step)}", flush=True)
    call(step)


def test(options: list[str]) -> None:
    if unknown := [own for own in options if own.startswith("-") and own != "--quick"]:
        sys.exit(f"test takes --quick and chapters, and not {unknown[0]}.")
    os.environ.update({f"{own}_NUM_THREADS": "1" for own in ("OMP", "MKL", "OPENBLAS")})
    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(announce_and_call, STATIC if options else STATIC + ONLY_IN_FULL))
    chosen = [own if own == "--quick" else f"--chapter={own}" for own in options]
    announce_and_call([*PYTEST, f"--numprocesses={WORKERS}", "--dist=loadgroup", *chosen])


def main(arguments: list[str]) -> None:
    if arguments in (["-h"], ["--help"]):
        print(__doc__)
        return
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"The book needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    set_up()
    if not arguments:
        for step in FIRST_RUN:
            announce_and_call(step)
    elif arguments[0] == "test":
        test(arguments[1:])
    elif arguments[0] == "lab":
        call(["jupyterlab", "notebooks", *arguments[1:]])
    else:
        call(["trustbook", *arguments], cwd=Path.cwd())


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
