"""What a kernel runs for one submission: the notebook as written, and then the source's tests.

Tests run in a copy of the notebook's names. Restoring the given cells there protects the tests,
and takes nothing from the student's functions, which keep the names that they had in Colab.
"""

import ast
from dataclasses import dataclass
from enum import Enum, auto

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from nbgrader.utils import is_solution

from trustbook.course.assignment import (
    ID_CELL,
    Assignment,
    is_for_marker,
    is_hidden,
    is_skipped,
    is_test,
    name_of,
    points_of,
)
from trustbook.course.submission import Submission

# Students name variables `max` or `sum`, and the tests need the built-in ones.
_COPY = """import builtins as _builtins
_shadowed = [_k for _k in globals() if _k in _builtins.__dict__ and _k[0] != "_"]
_names = {_k: _v for _k, _v in globals().items() if _k not in _shadowed}"""
_UNSHADOW = "for _k in _shadowed: del globals()[_k]"


class Role(Enum):
    CELL = auto()  # of the notebook, or a given one: its error is told to the student
    TEST = auto()
    TEST_WITH_NOTHING_RESTORED = auto()
    TEST_WITH_EVERYTHING_RESTORED = auto()
    FOR_MARKER = auto()
    UNREPORTED = auto()


@dataclass(frozen=True)
class Step:
    source: str
    role: Role = Role.UNREPORTED
    about: str = ""  # a test's name, or a cell's text


def program(
    assignment: Assignment, submission: Submission, stubs: dict[str, str], student_id: str
) -> list[Step]:
    """No error is reported once a hidden test has run, so that none can quote one."""
    originals = {name_of(c): c for c in assignment.cells if c.cell_type == "code"}
    given = {
        name: f"STUDENT_ID = {student_id!r}" if name == ID_CELL else cell.source
        for name, cell in originals.items()
        if name == ID_CELL
        or not (is_solution(cell) or is_test(cell) or is_skipped(cell) or is_for_marker(cell))
    }
    tests = sorted(filter(is_test, originals.values()), key=is_hidden)
    return [
        *_as_written(submission, originals, given, stubs),
        Step(f"_failed = []\n{_COPY}"),
        *(Step(_in_copy(source), Role.CELL, source) for source in given.values()),
        *map(_first_try, tests),
        *_retries(tests, Role.TEST_WITH_NOTHING_RESTORED),
        Step(_UNSHADOW),
        *map(Step, given.values()),
        *(Step(c.source, Role.FOR_MARKER) for c in originals.values() if is_for_marker(c)),
        *_retries(tests, Role.TEST_WITH_EVERYTHING_RESTORED),
    ]


def same_code(source: str, original: str) -> bool:
    """Editors reformat code."""
    try:
        return source == original or ast.dump(ast.parse(source)) == ast.dump(ast.parse(original))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return source.split() == original.split()


def _as_written(
    submission: Submission,
    originals: dict[str, NotebookNode],
    given: dict[str, str],
    stubs: dict[str, str],
) -> list[Step]:
    """A given cell runs before the student's version of it, or where it was deleted."""
    order, waiting, sources = list(originals), list(given), list[tuple[str, str]]()
    for name, source, is_code, _ in submission.cells:
        if not is_code or (name and name not in originals):
            continue
        due = [own for own in waiting if name and order.index(own) <= order.index(name)]
        waiting = waiting[len(due) :]
        sources += [(given[own], given[own]) for own in due]
        original = originals.get(name)
        is_own = not original or is_solution(original) or not same_code(source, original.source)
        if name in stubs and same_code(source, stubs[name]):
            # An untouched cell must not replace an answer that was written above it.
            sources.append((f"_kept = {{**globals()}}\n{source}\nglobals().update(_kept)", source))
        elif is_own or (name in given and name not in due):
            sources.append((source, source))
        if name == ID_CELL:
            sources.append((given[name], given[name]))
    return [Step(source, Role.CELL, about) for source, about in sources]


def _in_copy(source: str) -> str:
    return f"exec({TransformerManager().transform_cell(source)!r}, _names)"


def _first_try(test: NotebookNode) -> Step:
    name, run = name_of(test), _in_copy(test.source)
    if not points_of(test):
        return Step(run)
    return Step(f"_failed.append({name!r})\n{run}\n_failed.pop()", Role.TEST, name)


def _retries(tests: list[NotebookNode], role: Role) -> list[Step]:
    """Only of tests that raised an error. One worth nothing prepares for those after it."""
    steps = [Step(_COPY)]
    for place, test in enumerate(tests):
        name, run = name_of(test), _in_copy(test.source)
        if points_of(test):
            steps.append(Step(f"if {name!r} in _failed: {run}", role, name))
        else:
            later = [name_of(own) for own in tests[place:]]
            steps.append(Step(f"if {{*_failed}} & {{*{later!r}}}: {run}"))
    return steps
