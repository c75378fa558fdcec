"""`trustbook course release`: writing the students' notebooks."""

from collections.abc import Sequence
from pathlib import Path

import nbformat

from trustbook.course.assignment import Assignment
from trustbook.course.backups import write_keeping
from trustbook.course.handout import student_notebook
from trustbook.errors import UsageError


def release(assignments: Sequence[Assignment], out: Path) -> dict[Path, Path | None]:
    """Each file, and where what it replaced is kept. Nothing is written unless all can be."""
    notebooks = {out / f"{own.name}.ipynb": student_notebook(own) for own in assignments}
    for file in notebooks:
        if file.is_file() and b"BEGIN SOLUTION" in file.read_bytes():
            raise UsageError(f"{file} holds solutions, and would be lost. Choose another --out.")
    return {
        file: write_keeping(file, nbformat.writes(notebook).encode() + b"\n")
        for file, notebook in notebooks.items()
    }
