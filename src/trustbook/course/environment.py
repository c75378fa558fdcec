"""The Python that students' code runs in, and making one like Colab's from conda-forge.

Usage: python -m trustbook.course.environment FOLDER
"""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from trustbook.errors import TrustbookError, UsageError

PYTHON, NUMPY = "3.13", "2.1"
# What students import, and the package that holds it at Colab's version.
LIBRARIES = {
    "ipykernel": "ipykernel",
    "numpy": f"numpy {NUMPY}.*",
    "scipy.stats": "scipy 1.16.*",
    "sklearn.datasets": "scikit-learn 1.6.*",
    "pandas": "pandas 2.2.*",
    "matplotlib.pyplot": "matplotlib-base 3.10.*",
    "seaborn": "seaborn-base 0.13.*",
    "statsmodels.api": "statsmodels",
    "sympy": "sympy",
    "networkx": "networkx",
    "numba": "numba",
    "torch": "pytorch-cpu",
    "plotly": "plotly",
    "tabulate": "tabulate",
    "tqdm": "tqdm",
    "ipywidgets": "ipywidgets",
    "pytest": "pytest",
}
_PACKAGES = [f"python {PYTHON}.*", "pip", *LIBRARIES.values()]
FOLDER_NAME = f"colab-{hashlib.sha256(str(_PACKAGES).encode()).hexdigest()[:8]}"
_FINISHED = ".finished"
_PROBE = """import importlib.metadata as m, platform
print(platform.python_version(), m.version("numpy"), m.version("ipykernel"))
print(sorted(f"{own.name} {own.version}" for own in m.distributions()))"""


@dataclass(frozen=True)
class Interpreter:
    path: str
    python: str
    numpy: str
    libraries: str  # a digest, so that installing one has the class graded again

    @property
    def like_colab(self) -> bool:
        return self.python.startswith(f"{PYTHON}.") and self.numpy.startswith(f"{NUMPY}.")

    def __str__(self) -> str:
        return f"Python {self.python} with NumPy {self.numpy}"


def variables_for(python: str) -> dict[str, str]:
    """Another Python must not find this one's packages."""
    if python == sys.executable:
        return dict(os.environ)
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    return kept | {"PYTHONNOUSERSITE": "1"}


def inspect_python(python: str) -> Interpreter:
    path = str(Path(shutil.which(python) or python).absolute())  # resolving would leave a venv
    try:
        found = _output([path, "-c", _PROBE], variables_for(path))
        version, numpy, _, libraries = found.split(maxsplit=3)
    except (TrustbookError, ValueError) as error:
        raise UsageError(f"{python} is no Python with NumPy and ipykernel: {error}") from None
    return Interpreter(path, version, numpy, hashlib.sha256(libraries.encode()).hexdigest())


def installed_in(folder: Path) -> str | None:
    return _python_in(folder) if (folder / _FINISHED).exists() else None


def set_up(folder: Path) -> str:
    """In a process of its own, so that the installer's threads end with it."""
    _output([sys.executable, "-m", __name__, str(folder)], dict(os.environ))
    return _python_in(folder)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()


def _python_in(folder: Path) -> str:
    return str(folder / ("python.exe" if sys.platform == "win32" else "bin/python"))


def _output(command: list[str], variables: dict[str, str]) -> str:
    try:
        done = subprocess.run(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise TrustbookError(error.strerror) from None
    if done.returncode:
        raise TrustbookError(last_line(done.stderr))
    return done.stdout


async def _install(folder: Path) -> None:
    import rattler

    downloads = folder / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        _PACKAGES,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, folder, cache_dir=downloads / "packages", show_progress=False)
    shutil.rmtree(downloads, ignore_errors=True)
    # Importing also compiles, which would otherwise come out of a student's time.
    python = _python_in(folder)
    _output([python, "-c", f"import {', '.join(LIBRARIES)}"], variables_for(python))
    (folder / _FINISHED).touch()


if __name__ == "__main__":
    try:
        asyncio.run(_install(Path(sys.argv[1]).absolute()))
    except Exception as error:  # the installer has a class for each way of failing
        sys.exit(" ".join(str(error).split()))
