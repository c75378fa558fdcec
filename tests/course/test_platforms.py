"""Canvas's and Moodle's files, in and out."""

import io
import zipfile

import nbformat
import pytest
from markdown_it import MarkdownIt

from trustbook.course.roster import read_roster
from trustbook.course.uploads import read_uploads
from trustbook.errors import UsageError

ASA, FILE = "Öst, Åsa (101)", "östasa_101_9001_a3.ipynb"
WORKSHEET = """\ufeffIdentifier,Full name,ID number,Email address,Status,Grade,Maximum Grade,\
Last modified (grade),Feedback comments
Participant 881,Åsa Öst,0052001,a@example.edu,Submitted for grading - 2 days late,,40.00,-,Hello
Participant 882,Bo Ek,0052002,b@example.edu,No submission,,40.00,-,
"""


@pytest.mark.parametrize("name", ["शर्माप्रिया", "o\u0308st", "ศรีสุข", "王小明", ""])
def test_a_name_in_any_script_is_canvass(course, name):
    (course.inbox / FILE).unlink()
    course.hand_in(file := f"{name}_LATE_101_9001_a3_102.ipynb", course.new("bo"))
    course.override("aost,total,3,")
    row = course.grade()[ASA]
    assert (row["file"], row["late"], list(course.feedback())) == (file, "late", [file])


def test_a_zip_that_does_not_flag_its_names_as_utf8(course, tmp_path):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("QQstasa_101_9001_a3.ipynb", b"")
    (tmp_path / "a.zip").write_bytes(content.getvalue().replace(b"QQ", "ö".encode()))
    assert read_uploads(tmp_path / "a.zip", course.assignment)[0].path.name == FILE


@pytest.mark.parametrize("number", [9000, 9002])
def test_a_second_notebook_is_held_and_the_fuller_one_is_graded(course, work, number):
    course.hand_in(f"östasa_101_{number}_a3.ipynb", work(course.assignment, "", solved=False))
    row = course.grade()[ASA]
    assert (row["state"], row["total"], row["file"]) == ("held", "28", FILE)


def test_another_file_is_held_and_a_copy_is_not(course):
    course.hand_in("östasa_101_9002_a3-1.ipynb", (course.inbox / FILE).read_bytes())
    assert course.grade()[ASA]["state"] == "to mark"
    course.hand_in("östasa_101_9003_answers.docx", b"PK")
    assert "may hold answers" in course.grade()[ASA]["why held"]


def test_feedback_on_a_notebook_is_a_notebook_whose_text_stays_text(course):
    course.hand_in(FILE, course.new("aost", "```\n<b>$x$</b>\r# Heading"))
    course.override("aost,total,31,*Good*")
    course.grade()
    notebook = nbformat.reads(course.feedback()[FILE].decode(), as_version=4)
    nbformat.validate(notebook)
    *heading, block = MarkdownIt().parse(notebook.cells[0].source)
    assert len(heading) == 3 and block.type == "code_block"
    assert all(text in block.content for text in ("31 out of 40", "*Good*", "<b>$x$</b>"))


@pytest.mark.parametrize(
    ("submitted", "returned", "start"),
    [
        ("bo_102_7_a.PDF", "bo_102_7_a.PDF", b"%PDF"),
        ("bo_102_7_a.html", "bo_102_7_a.html", b"<!doctype"),
        ("bo_102_7_a.py", "bo_102_7_a.py", b"# Assignment 3"),
        ("bo_102_7_a.zip", "bo_102_7_a.zip", b"PK"),
        ("bo_102_7_a.docx", "=1+1, -b-Bo--b- (102) feedback.html", b"<!doctype"),
    ],
)
def test_other_feedback_opens_under_its_name(course, submitted, returned, start):
    course.hand_in(submitted, b"?")
    course.override("bo,total,31,Costs $5 or $\\frac")
    course.grade()
    assert course.feedback()[returned].startswith(start)


def test_the_split_name_export(tmp_path):
    text = "LastName,FirstName,ID,SIS User ID,Section\n    Points Possible,,,,\nEk,Bo,102,52002,A"
    (tmp_path / "roster.csv").write_text(text, encoding="utf-8")
    (student,) = read_roster(tmp_path / "roster.csv").students
    assert (student.label, student.number) == ("Ek, Bo (102)", "52002")


@pytest.fixture
def moodle(course):
    (course.inbox / FILE).unlink()
    course.roster.write_text(WORKSHEET, encoding="utf-8")
    return course


@pytest.mark.parametrize("layout", ["file/", "file_/", "file_"])
def test_moodles_download_goes_back_as_its_worksheet(moodle, layout):
    start = f"Åsa Öst_881_assignsubmission_{layout}"
    moodle.hand_in(f"{start}a3_882_1_x.ipynb", moodle.new("0052001"))
    assert moodle.grade()["Åsa Öst (881)"]["late"] == "late"
    moodle.mark("4.5")
    moodle.grade()
    (row,) = moodle.rows("moodle.csv")
    assert (row["Identifier"], row["Grade"]) == ("Participant 881", "37")
    assert list(row) == WORKSHEET[1:].partition("\n")[0].split(",")[:-1]
    assert b"37 out of 40" in moodle.feedback()[f"{start}feedback.html"]


def test_a_worksheet_without_student_numbers_trusts_a_number_that_is_not_shared(moodle):
    text = "Identifier,Grade\nParticipant 881,\nParticipant 882,"
    moodle.roster.write_text(text, encoding="utf-8")
    for typed, state in [("52002", "to mark"), ("52001", "held")]:
        moodle.hand_in("Participant_881_assignsubmission_file/a.ipynb", moodle.new("52001"))
        moodle.hand_in("Participant_882_assignsubmission_file/a.ipynb", moodle.new(typed))
        assert [row["state"] for row in moodle.grade().values()] == [state, state]


def test_the_wrong_worksheet_exports_nothing(moodle):
    moodle.hand_in("Åsa Öst_991_assignsubmission_file/a.ipynb", moodle.new("0052001"))
    assert "not on the worksheet" in moodle.grade()[""]["why held"]
    moodle.roster.write_text(WORKSHEET.replace("40.00", "100.00"), encoding="utf-8")
    with pytest.raises(UsageError, match=r"maximum grade is 100\.00"):
        moodle.grade()
