"""An assignment's source: an nbgrader notebook, with its solutions and hidden tests."""

import re
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.utils import is_grade, is_solution

from trustbook.errors import UsageError

ID_CELL = "student-id"
TERM_LINE = re.compile(r"^TERM = (.*)$", re.MULTILINE)
_SCHEME = re.compile(r"^.*BEGIN MARK SCHEME.*\n((?s:.*?))^.*END MARK SCHEME.*$", re.MULTILINE)


def name_of(cell: NotebookNode) -> str:
    return cell.metadata.get("nbgrader", {}).get("grade_id", "")


def label_of(cell: NotebookNode) -> str:
    """The first line, by which a cell is known once its metadata is lost."""
    return cell.source.partition("\n")[0].strip()


def points_of(cell: NotebookNode) -> float:
    return cell.metadata.nbgrader.points


def is_test(cell: NotebookNode) -> bool:
    return is_grade(cell) and not is_solution(cell)


def is_hidden(cell: NotebookNode) -> bool:
    return is_test(cell) and "BEGIN HIDDEN TESTS" in cell.source


def is_skipped(cell: NotebookNode) -> bool:
    return "not-for-grader" in cell.metadata.get("tags", [])


def is_for_marker(cell: NotebookNode) -> bool:
    return "for-marker" in cell.metadata.get("tags", [])


def description_of(test: NotebookNode) -> str:
    """Students are shown this, even for a hidden test."""
    return label_of(test).removeprefix("# ")


@dataclass(frozen=True)
class Question:
    """A written answer, marked by a person. The cell before it holds the question."""

    name: str
    points: float
    text: str
    scheme: str


@dataclass(frozen=True)
class Assignment:
    name: str
    term: str
    notebook: NotebookNode

    @property
    def title(self) -> str:
        return label_of(self.notebook.cells[0]).removeprefix("# ")

    @property
    def cells(self) -> list[NotebookNode]:
        """Those that nbgrader knows, which is all but the prose."""
        return [cell for cell in self.notebook.cells if name_of(cell)]

    @property
    def tests(self) -> list[NotebookNode]:
        """One worth nothing only prepares for the others."""
        return [cell for cell in self.cells if is_test(cell) and points_of(cell)]

    @property
    def questions(self) -> list[Question]:
        cells = self.notebook.cells
        return [
            Question(
                name_of(cell),
                points_of(cell),
                _SCHEME.sub("", before.source).strip(),
                "".join(_SCHEME.findall(before.source)).strip(),
            )
            for before, cell in zip(cells, cells[1:], strict=False)  # noqa: RUF007
            if is_grade(cell) and is_solution(cell)
        ]

    @property
    def points(self) -> dict[str, float]:
        tests = {name_of(test): points_of(test) for test in self.tests}
        return tests | {question.name: question.points for question in self.questions}

    @property
    def out_of(self) -> float:
        return sum(self.points.values())


def source_files(folder: Path) -> list[Path]:
    if not (files := sorted(folder.glob("[!.]*.ipynb"))):
        raise UsageError(f"{folder} holds no notebooks. Give --source a copy of coursework/.")
    return files


def find_source(folder: Path, name: str) -> Path:
    """By its file's name, or the start of that: `a1-foundations`, `a1` or `1`."""
    wanted, files = name.strip().lower().removesuffix(".ipynb"), source_files(folder)
    for file in files:
        short = file.stem.lower().partition("-")[0]
        if wanted in (file.stem.lower(), short, short.removeprefix("a")):
            return file
    choices = ", ".join(file.stem for file in files)
    raise UsageError(f"Unknown assignment {name!r}. Choose from: {choices}.")


def load_assignment(file: Path, term: str) -> Assignment:
    if not (term := " ".join(term.split())):
        raise UsageError("Give the term a name, such as --term 2027-spring.")
    try:
        notebook = nbformat.reads(file.read_text(encoding="utf-8-sig"), as_version=4)
        MetadataValidator().validate_nb(notebook)
    except Exception as error:  # nbformat, jsonschema and nbgrader each have their own
        raise UsageError(f"{file} is not an nbgrader notebook: {str(error)[:300]}") from None
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            cell.source = TERM_LINE.sub(lambda _: f"TERM = {term!r}", cell.source)
    assignment = Assignment(file.stem, term, notebook)
    if fault := _fault(assignment):
        raise UsageError(f"{file} cannot be used: {fault}.")
    return assignment


def _fault(assignment: Assignment) -> str | None:
    cells = assignment.notebook.cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    if not any("BEGIN SOLUTION" in cell.source for cell in code):
        return "it has no solutions, so it may be a student's copy"
    if ID_CELL not in map(name_of, code) or not any(TERM_LINE.search(c.source) for c in code):
        return f"it needs a line that starts 'TERM = ', and a cell with the id {ID_CELL}"
    if unnamed := [cell for cell in code if not name_of(cell)]:
        return f"the cell that starts {label_of(unnamed[0])!r} has no nbgrader id"
    labels = [label_of(cell) for cell in assignment.cells]
    for label in labels:
        if "BEGIN " in label or sum(other.startswith(label) for other in labels) > 1:
            return f"each cell needs a first line of its own, and {label!r} is not one"
    return None
