"""A student's notebook, read without running it, and matched to the assignment's cells."""

import json
import re
from dataclasses import dataclass

from trustbook.course.assignment import ID_CELL, TERM_LINE, Assignment
from trustbook.course.handout import layout_of, without_check
from trustbook.course.last_check import Cell, read_cell
from trustbook.errors import TrustbookError

MOST_MEGABYTES = 30
_TYPED_ID = re.compile(r"""^[ \t]*STUDENT_ID\s*=[ \t]*["'“”‘’]*([^"'“”‘’#\n]*)""", re.MULTILINE)


class Unreadable(TrustbookError):
    """The message is for the student and the marker alike."""


@dataclass(frozen=True)
class Submission:
    cells: list[Cell]
    recovered: bool  # some answer was known only by its first line

    def sources(self, name: str) -> list[str]:
        """More than one if the student copied the cell."""
        return [cell.source for cell in self.cells if cell.name == name]

    @property
    def typed_id(self) -> str:
        typed = [found.strip() for found in _TYPED_ID.findall(self.code)]
        return next(filter(None, reversed(typed)), "")[:100]

    @property
    def term_lines(self) -> list[str]:
        return [found.strip() for found in TERM_LINE.findall(self.code)]

    @property
    def code(self) -> str:
        return "\n".join(cell.source for cell in self.cells if cell.is_code)


def read_submission(content: bytes, assignment: Assignment) -> Submission:
    if len(content) > MOST_MEGABYTES * 1e6:
        raise Unreadable(f"The file is over {MOST_MEGABYTES} MB. Clear its outputs.")
    layout = layout_of(assignment)
    try:
        # Not nbformat, which refuses notebooks for faults in metadata that we never use.
        found = [read_cell(cell, layout) for cell in json.loads(content)["cells"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Unreadable("The file is not a notebook (.ipynb), or is damaged.") from None
    answers = [cell for cell in found if cell.name in (*layout.tasks, *layout.questions)]
    if all(cell.name == ID_CELL for cell in answers):
        raise Unreadable(f"The notebook has none of the answer cells of {assignment.title}.")
    cells = [cell._replace(source=without_check(cell.source)) for cell in found]
    return Submission(cells, recovered=not all(cell.has_metadata for cell in answers))
