"""Finding a notebook's cells and written answers. The grader and the last check both use this."""

import ast
import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple


class Layout(NamedTuple):
    labels: dict[str, str]  # the first line of each graded cell, by its name
    prose: dict[str, str]  # and of each other cell
    tasks: list[str]  # the cells for the student's code
    questions: dict[str, str]  # for each written answer, the cell that asks for it


class Cell(NamedTuple):
    name: str  # of the assignment's cell, or empty for one that the student added
    source: str
    is_code: bool
    has_metadata: bool


def read_cell(cell: Any, layout: Layout) -> Cell:
    metadata, is_code = cell.get("metadata") or {}, cell["cell_type"] == "code"
    ids = [(metadata.get("nbgrader") or {}).get("grade_id"), cell.get("id"), metadata.get("id")]
    source = "".join(cell["source"]).replace("\r\n", "\n").encode(errors="replace").decode()
    lines = [line.strip() for line in source.splitlines()]
    names = [k for line in lines for k, label in layout.labels.items() if line.startswith(label)]
    names += [name for name in layout.labels if name in ids]
    if not is_code:
        names += [name for name, label in layout.prose.items() if label in lines or name in ids]
    name = next(iter(names), "")
    return Cell(name, source, is_code, name in ids)


def is_text(cell: Cell) -> bool:
    """Words are also typed into code cells, bare or as comments."""
    try:
        statements = ast.parse(cell.source).body if cell.is_code else []
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
    return all(isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant) for s in statements)


def answer_cells(cells: list[Cell], layout: Layout) -> dict[str, list[Cell]]:
    """Each answer's own cell, and the text added between its question and the next task."""
    found: dict[str, list[Cell]] = {name: [] for name in layout.questions}
    starts = {own: name for name, asks in layout.questions.items() for own in (name, asks)}
    current = ""
    for cell in cells:
        current = "" if cell.name in layout.tasks else starts.get(cell.name, current)
        if current and (cell.name == current or (not cell.name and is_text(cell))):
            found[current].append(cell)
    return found


def answer_in(cells: list[Cell], label: str) -> str:
    parts = [cell.source.replace(label, "").replace("YOUR ANSWER HERE", "") for cell in cells]
    return "\n\n".join(filter(None, map(str.strip, parts)))


def digest_of(source: str) -> str:
    return hashlib.sha256("".join(source.split()).encode()).hexdigest()[:6]


def open_notebook(layout: Layout) -> list[Cell]:
    """Colab gives what is on the screen. Elsewhere, there is only the saved file."""
    try:
        from google.colab import _message

        notebook = _message.blocking_request("get_ipynb", timeout_sec=30)["ipynb"]
    except ImportError:
        named = globals().get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
        (file,) = [Path(named)] if Path(named).is_file() else Path().glob("*.ipynb")
        print(f"Reading {file.name}, as you last saved it.")
        notebook = json.loads(file.read_bytes())
    return [read_cell(cell, layout) for cell in notebook["cells"]]


def look_over(layout: Layout, given: dict[str, str]) -> None:
    try:
        cells = open_notebook(layout)
    except Exception:
        print("Written answers: NOT CHECKED, since this notebook's file could not be read.")
        return
    for name, own in answer_cells(cells, layout).items():
        label = layout.labels[name]
        words = answer_in(own, label).split()
        found = f"{len(words)} words, which end “{' '.join(words[-5:])}”"
        print(f"{label.strip('*')}: {found if words else 'NOT FOUND. Write it in its cell.'}")
    for name, label in layout.labels.items():
        digests = {digest_of(cell.source) for cell in cells if cell.name == name}
        if not digests and name in (*layout.tasks, *layout.questions):
            print(f"MISSING: the cell that starts “{label}”. Put that line back.")
        elif name in given and digests - {given[name]}:
            print(f"EDITED: the cell that starts “{label}”. The tests use the original.")
