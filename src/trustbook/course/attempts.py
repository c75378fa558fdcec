"""Code that a student wrote for a task, and that the tests never reach."""

import re
from collections.abc import Iterator
from itertools import pairwise

from trustbook.course.last_check import Cell
from trustbook.course.program import same_code
from trustbook.course.submission import Submission

_DEFINITION = re.compile(r"^def (\w+)", re.MULTILINE)


def untested_attempts(submission: Submission, stubs: dict[str, str]) -> Iterator[str]:
    cells = [cell for cell in submission.cells if cell.source.strip()]
    typed = [c for c in cells if not (c.name in stubs and same_code(c.source, stubs[c.name]))]
    for task, stub in stubs.items():
        for function in _DEFINITION.findall(stub):
            attempts = [cell for cell in typed if f"def {function}(" in cell.source]
            if len({cell.source for cell in attempts}) > 1:
                yield f"{function} is written more than once. The last one was tested."
            if not all(cell.is_code for cell in attempts):
                yield f"{function} is written in a text cell, which was not run."
            unfinished = all("raise NotImplementedError()" in cell.source for cell in attempts)
            if unfinished and (attempts or _has_code_beside(task, cells)):
                yield f"{function} still raises NotImplementedError, though code was added."


def _has_code_beside(task: str, cells: list[Cell]) -> bool:
    return any(
        {first.name, second.name} == {task, ""} and first.is_code and second.is_code
        for first, second in pairwise(cells)
    )
