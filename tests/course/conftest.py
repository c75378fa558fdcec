import csv
import io
import zipfile

import nbformat
import pytest
from nbformat import v4

from trustbook import locations
from trustbook.course import scoring
from trustbook.course.assignment import load_assignment, name_of, source_files
from trustbook.course.execution import Limits, Ran
from trustbook.course.grading import grade_class
from trustbook.course.handout import student_notebook
from trustbook.course.roster import read_roster
from trustbook.data.formats.tables import table_bytes

SOURCES = source_files(locations.checkout() / "coursework")
TERM = "2027 spring"
ROSTER = """Student,ID,SIS User ID,SIS Login ID,Section,Assignment 3: Knowledge (771)
    Points\xa0Possible,,,,,40
"Öst, Åsa",101,0052001,aost,A,
"=1+1, <b>Bo</b>",102,0052002,bo,A,
"Cy, Cy",103,0052003,cy,B,
"""


@pytest.fixture(params=SOURCES, ids=lambda file: file.stem)
def assignment(request):
    return load_assignment(request.param, TERM)


@pytest.fixture(scope="session")
def assignments():
    return {file.stem[:2]: load_assignment(file, TERM) for file in SOURCES}


class Work:
    """A student's copy of the released notebook."""

    def __init__(self, assignment, student_id, solved=True):
        self.notebook = student_notebook(assignment)
        solutions = {name_of(cell): cell for cell in assignment.cells}
        for cell in self.notebook.cells:
            if solved and cell.metadata.get("nbgrader", {}).get("solution"):
                lines = solutions[name_of(cell)].source.splitlines()
                cell.source = "\n".join(line for line in lines if " SOLUTION" not in line)
        self.cell("student-id").source = f'{self.label("student-id")}\nSTUDENT_ID = "{student_id}"'

    def cell(self, name):
        return next(cell for cell in self.notebook.cells if name_of(cell) == name)

    def label(self, name):
        return self.cell(name).source.partition("\n")[0]

    def edit(self, name, old, new):
        assert old in self.cell(name).source
        self.cell(name).source = self.cell(name).source.replace(old, new)
        return self

    def write(self, name, text):
        self.cell(name).source = f"{self.label(name)}\n{text}"
        return self

    def add(self, source, place=None):
        cells = self.notebook.cells
        cells.insert(len(cells) if place is None else place, v4.new_code_cell(source))
        return self

    def beside(self, name, source, kind="markdown", offset=1):
        place = self.notebook.cells.index(self.cell(name)) + offset
        self.notebook.cells.insert(place, getattr(v4, f"new_{kind}_cell")(source))
        return self

    def __bytes__(self):
        return v4.nbjson.writes(nbformat.from_dict(self.notebook)).encode()


@pytest.fixture(scope="session")
def work():
    return Work


@pytest.fixture
def in_this_process(monkeypatch):
    """Grading without a kernel, for code that needs no limits. Counts the notebooks that ran."""
    runs = []

    def run_cells(sources, limits):
        runs.append(names := {})
        return [_run(source, names) for source in sources]

    monkeypatch.setattr(scoring, "run_cells", run_cells)
    return runs


def _run(source, names):
    try:
        exec(source, names)
    except Exception as error:
        return Ran("error", f"{type(error).__name__}: {error}".removesuffix(": "))
    return Ran("ok")


@pytest.fixture(scope="session")
def rows_of():
    return lambda file: list(csv.DictReader(io.StringIO(file.read_text(encoding="utf-8-sig"))))


class Course:
    def __init__(self, folder, assignment, work, rows_of):
        self.assignment, self._work, self._rows_of = assignment, work, rows_of
        self.inbox, self.out, self.roster = folder / "in", folder / "out", folder / "roster.csv"
        self.roster.write_text(ROSTER, encoding="utf-8")

    def new(self, student_id, answer="My answer."):
        return self._work(self.assignment, student_id).write("a3-result", answer)

    def hand_in(self, name, work):
        (self.inbox / name).parent.mkdir(parents=True, exist_ok=True)
        (self.inbox / name).write_bytes(bytes(work))

    def grade(self):
        roster, limits = read_roster(self.roster), Limits(10, 3000)
        self.grades = grade_class(
            self.assignment, self.inbox, roster, self.out, limits=limits, jobs=1
        )
        return {row["student"]: row for row in self.rows("report.csv")}

    def rows(self, name):
        return self._rows_of(self.out / name)

    def feedback(self):
        with zipfile.ZipFile(self.out / "feedback.zip") as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def mark(self, value, **more):
        rows = [row | {"mark": value, **more} for row in self.rows("marks.csv")]
        (self.out / "marks.csv").write_bytes(table_bytes(list(rows[0]), rows))

    def override(self, *lines):
        text = "\n".join(["student,item,mark,comment", *lines])
        self.out.mkdir(exist_ok=True)
        (self.out / "overrides.csv").write_text(text, encoding="utf-8")


@pytest.fixture
def course(tmp_path, assignments, work, rows_of, in_this_process):
    course = Course(tmp_path, assignments["a3"], work, rows_of)
    course.hand_in("östasa_101_9001_a3.ipynb", course.new("0052001"))
    return course
