import os
import subprocess
import sys

import nbformat
import pytest
from hypothesis import settings
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from trustbook.evidence.result import Result
from trustbook.papers import find_chapter

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def make_result():
    def make(**fields):
        empty = {"parameters": {}, "environment": {}, "rows": {}, "figures": {}}
        empty |= {"data": [], "models": [], "claims": [], "seconds": 0, "peak_memory_mb": 0}
        return Result(**{"chapter": "00-toy", "profile": "book", **empty, **fields})

    return make


@pytest.fixture(scope="session")
def trustbook():
    """Runs the command as a reader does: in its own process, and not in strict mode."""

    def run(*arguments, cwd=None, **variables):
        return subprocess.run(
            [sys.executable, "-m", "trustbook", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, "TRUSTBOOK_STRICT": "0", "PYTHONUTF8": "1", **variables},
            capture_output=True,
            encoding="utf-8",
        )

    return run


class OpenNotebook:
    """A chapter's cells, run by hand in an IPython shell, in any order and with edits."""

    def __init__(self, shell, chapter, parameters):
        self.shell, self.names = shell, shell.user_ns
        self.cells = nbformat.read(find_chapter(chapter).notebook, as_version=4).cells
        self.run(self.tagged("parameters"))
        self.names.update({"profile": "smoke", **parameters})
        self.run(self.containing("Run(CHAPTER"))

    def tagged(self, tag):
        return next(cell.source for cell in self.cells if tag in cell.metadata.get("tags", []))

    def containing(self, text):
        """The first code cell with this text, however the formatter has wrapped it."""
        code = [cell.source for cell in self.cells if cell.cell_type == "code"]
        return next(c for c in code if "".join(text.split()) in "".join(c.split()))

    def run(self, source):
        """Returns the text that the cell showed."""
        with capture_output() as shown:
            outcome = self.shell.run_cell(source)
        outcome.raise_error()
        return "\n".join([shown.stdout, *(o.data.get("text/markdown", "") for o in shown.outputs)])

    def run_method(self, old="", new=""):
        assert old in self.tagged("method")
        self.run(self.tagged("method").replace(old, new))
        return self.run(self.containing("run.check_method"))


@pytest.fixture
def open_notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))

    def open_afresh(chapter, **parameters):
        shell.reset()
        return OpenNotebook(shell, chapter, parameters)

    yield open_afresh
    shell.reset()
    InteractiveShell.clear_instance()
