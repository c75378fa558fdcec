"""From a folder of work to Canvas's file: whose work is whose, marks by hand, and regrading."""

import shutil
from pathlib import Path

import pytest

from trustbook.course import batch
from trustbook.course.roster import read_roster
from trustbook.errors import TrustbookError, UsageError

ASA, BO = "Öst, Åsa (101)", "'=1+1, <b>Bo</b> (102)"


def test_marks_and_overrides_reach_canvas_and_the_feedback(course):
    course.hand_in("11bo_LATE_102_9002_a3_2027_103.ipynb", course.new("BO", "=A1 <script>"))
    assert [row["state"] for row in course.grade().values()] == [*["to mark"] * 2, "no submission"]
    assert len(course.rows("canvas.csv")) == 1
    assert "'=A1 <script>" in [row["answer"] for row in course.rows("marks.csv")]
    course.mark("4,5", comment="Say <why>.")
    course.override("bo,adjustment,-4,Two days late", "bo,Predicted,0,", "52003,total,31,On paper")
    course.grade()
    canvas = course.rows("canvas.csv")
    assert ",".join(canvas[0]) == course.roster.read_text(encoding="utf-8").partition("\n")[0]
    assert [list(row.values())[::5] for row in canvas] == [
        ["Points Possible", "40"],
        ["Öst, Åsa", "37"],
        ["'=1+1, <b>Bo</b>", "31"],
        ["Cy, Cy", "31"],
    ]
    assert canvas[1]["SIS User ID"] == "0052001"
    feedback = course.feedback()["11bo_LATE_102_9002_a3_2027_103.ipynb"].decode()
    assert all(text in feedback for text in ("31 out of 40", "Say <why>.", "Two days late"))
    page = (course.out / "marking.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>" not in page


def test_regrading_never_loses_a_mark(course):
    course.grade()
    course.mark("5", marker="TA")
    course.hand_in("östasa_101_9001_a3.ipynb", course.new("aost", "Second thoughts."))
    assert course.grade()[ASA]["state"] == "to mark"
    marks = [(row["mark"], row["marker"]) for row in course.rows("marks.csv")]
    assert marks == [("5", "TA"), ("5", "TA"), ("", "")]
    course.hand_in("östasa_101_9001_a3.ipynb", course.new("aost"))
    assert course.grade()[ASA]["total"] == "38"


def test_a_sheet_saved_by_a_european_excel_is_read(course):
    course.grade()
    rows = [f"{r['version']};{r['student']};{r['item']};2,5" for r in course.rows("marks.csv")]
    text = "\r\n".join(["Marks;;;", " Version;STUDENT;Item;Mark", *reversed(rows), ";;;"])
    (course.out / "marks.csv").write_bytes(text.encode("cp1252"))
    assert course.grade()[ASA]["total"] == "33"


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda course: course.mark("7"), "row 2: the mark 7 is not between 0 and 6"),
        (lambda course: course.mark("good"), "row 2: 'good' is not a number"),
        (lambda course: course.override("nobody,total,3,"), "row 2: 'nobody' is the id of 0"),
        (lambda course: course.override("bo,bonus,3,"), "row 2: unknown item 'bonus'"),
        (lambda course: course.override("bo,total,3,", "102,total,4,"), "row 3: an earlier row"),
    ],
)
def test_a_markers_slip_is_named_and_changes_nothing(course, slip, message):
    course.grade()
    slip(course)
    before = {file: file.read_bytes() for file in course.out.glob("*.csv")}
    with pytest.raises(UsageError, match=message):
        course.grade()
    assert before == {file: file.read_bytes() for file in before}


def test_an_interrupted_batch_resumes(course, monkeypatch, in_this_process):
    course.hand_in("bo.ipynb", course.new("bo"))
    real = batch.score

    def interrupted(assignment, submission, student_id, limits):
        if student_id == "bo":
            raise KeyboardInterrupt
        return real(assignment, submission, student_id, limits)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(batch, "score", interrupted)
        course.grade()
    in_this_process.clear()
    report = course.grade()
    assert [names["STUDENT_ID"] for names in in_this_process] == ["example", "bo"]
    assert report[ASA]["total"] == report[BO]["total"] == "28"


def test_a_borrowed_id_is_held_and_displaces_nobody(course):
    course.hand_in("52002/final FINAL.ipynb", course.new("0052001"))
    course.hand_in("whose.ipynb", course.new("999"))
    course.hand_in("__MACOSX/._whose.ipynb", b"\0")
    report = course.grade()
    assert [report[who]["state"] for who in (ASA, BO, "")] == ["to mark", "held", "held"]
    assert "not this student's" in report[BO]["why held"] and report[""]["file"] == "whose.ipynb"
    course.override("bo,accept,,A slip")
    assert course.grade()[BO]["state"] == "to mark"


def test_work_that_cannot_be_matched_is_held_and_never_silently_zero(course):
    lost = course.new("bo")
    cell = lost.cell("narrow")
    cell.source, cell.metadata, cell.id = cell.source.partition("\n")[2], {}, "new"
    course.hand_in("bo.ipynb", lost)
    course.hand_in("cy.ipynb", course.new("cy").edit("tools", course.assignment.term, "2026"))
    report = course.grade()
    assert (report[BO]["state"], report[BO]["total"]) == ("held", "28")
    assert "not the one released" in report["Cy, Cy (103)"]["why held"]


@pytest.mark.parametrize("name", ["report.csv", "canvas.csv", "marking.html", "feedback.zip"])
def test_an_output_is_kept_only_if_someone_has_changed_it(course, name):
    course.grade()
    course.override("aost,total,30,")
    course.grade()
    assert not (course.out / "backups").exists()
    (course.out / name).write_bytes(b"my own notes")
    course.grade()
    assert [file.read_bytes() for file in (course.out / "backups").iterdir()] == [b"my own notes"]


def test_nothing_is_graded_where_the_solution_fails(course, monkeypatch):
    monkeypatch.delattr("sklearn.datasets.load_digits")
    with pytest.raises(TrustbookError, match="model solution"):
        course.grade()
    assert not (course.out / "report.csv").exists()


def test_a_folder_keeps_to_one_assignment(course, assignments, work):
    course.grade()
    course.assignment = assignments["a4"]
    course.hand_in("bo.ipynb", work(course.assignment, "bo"))
    with pytest.raises(UsageError, match="holds the marks of a3-knowledge"):
        course.grade()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Name,Number\nAsa,1", "no column 'ID'"),
        ("Student,ID\nAsa,1\nBo,01", "rows 2 and 3 have the same ID"),
        ("Student,ID\nAsa,", "row 2: Asa has no ID"),
        ("Student,ID\nAsa,2.02701E+11", "rewritten the id"),
        ("Student,ID\n", "no students"),
    ],
)
def test_a_bad_roster_is_refused(tmp_path, text, message):
    (tmp_path / "roster.csv").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=message):
        read_roster(tmp_path / "roster.csv")


def test_a_folder_of_marks_from_version_0_1_0_opens_whole(course):
    released = Path(__file__).parents[1] / "released" / "marks"
    shutil.copytree(released, course.out)
    assert course.grade()[ASA]["total"] == "33"
    for name in ("marks.csv", "overrides.csv", "canvas.csv"):
        assert (course.out / name).read_bytes() == (released / name).read_bytes()
