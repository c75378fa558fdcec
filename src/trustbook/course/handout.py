"""The notebook that the whole class receives."""

import copy
import pprint
import re
import textwrap
from pathlib import Path

from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.utils import is_solution

from trustbook.course import last_check
from trustbook.course.assignment import Assignment, is_hidden, is_skipped, label_of, name_of
from trustbook.errors import UsageError

# A cell of blanks to fill in has its solution at the top level, and needs no stub.
_TOP_LEVEL_STUB = "\n# YOUR CODE HERE\nraise NotImplementedError()"
_MISTYPED = re.compile(
    r"^[#= \t]+(begin|end)\W+(solution|hidden|mark)", re.IGNORECASE | re.MULTILINE
)
_CHECK = "_check_the_written_answers"
_ADDED_CHECK = re.compile(rf"^def {_CHECK}\(\):.*?^{_CHECK}\(\)", re.DOTALL | re.MULTILINE)


def student_notebook(assignment: Assignment) -> NotebookNode:
    notebook = copy.deepcopy(assignment.notebook)
    hidden = {label_of(cell) for cell in notebook.cells if is_hidden(cell)}
    steps = [
        preprocessors.LockCells(),
        preprocessors.ClearSolutions(),
        preprocessors.ClearHiddenTests(),
        preprocessors.ClearMarkScheme(enforce_metadata=False),
    ]
    try:
        for step in steps:
            notebook, _ = step.preprocess(notebook, {})
    except RuntimeError as error:
        raise UsageError(f"{assignment.name} cannot be released: {error}") from None
    notebook.cells = [cell for cell in notebook.cells if cell.source.strip() not in hidden]
    for cell in notebook.cells:
        cell.source = cell.source.replace(_TOP_LEVEL_STUB, "").rstrip()
        if _MISTYPED.search(cell.source):
            raise UsageError(
                f"{assignment.name} cannot be released: the cell that starts {label_of(cell)!r} "
                "has a delimiter that nbgrader does not know. They are written in capitals."
            )
    _add_check(notebook, layout_of(assignment))
    return notebook


def layout_of(assignment: Assignment) -> last_check.Layout:
    """Students get this, so it leaves the hidden tests out."""
    cells = [cell for cell in assignment.notebook.cells if not is_hidden(cell)]
    names = [name_of(cell) or cell.get("id", f"text-{i}") for i, cell in enumerate(cells)]
    named = dict(zip(names, cells, strict=True))
    return last_check.Layout(
        labels={name: label_of(cell) for name, cell in named.items() if name_of(cell)},
        prose={
            n: label_of(cell) for n, cell in named.items() if label_of(cell) and not name_of(cell)
        },
        tasks=[n for n, cell in named.items() if is_solution(cell) and cell.cell_type == "code"],
        questions={own.name: names[names.index(own.name) - 1] for own in assignment.questions},
    )


def without_check(source: str) -> str:
    """The last cell as it is in the source, with whatever the student typed into it."""
    return _ADDED_CHECK.sub("", source)


def _add_check(notebook: NotebookNode, layout: last_check.Layout) -> None:
    """Students install nothing, so the last cell carries the grader's own code, folded away."""
    last = [cell for cell in notebook.cells if cell.cell_type == "code"][-1]
    if not is_skipped(last):
        return
    given = {
        name_of(cell): last_check.digest_of(cell.source)
        for cell in notebook.cells
        if cell.cell_type == "code" and not (is_solution(cell) or is_skipped(cell))
    }
    body = [
        Path(last_check.__file__).read_text(encoding="utf-8"),
        f"layout = Layout(**{pprint.pformat(layout._asdict(), width=96, sort_dicts=False)})",
        f"look_over(layout, {pprint.pformat(given, sort_dicts=False)})",
    ]
    indented = textwrap.indent("\n".join(body), "    ")
    last.source += f"\n\n\ndef {_CHECK}():\n{indented}\n\n\n{_CHECK}()"
    last.metadata.update(cellView="form", jupyter={"source_hidden": True})
