"""Resubmissions: overrides stay with their submission, and a lower grade is announced."""

import sys

import pytest

from trustbook.cli.course import _summary
from trustbook.course import environment
from trustbook.errors import UsageError

pytestmark = pytest.mark.slow
ASA, FILE = "Öst, Åsa (101)", "östasa_101_9001_a3.ipynb"


def resubmit(course, name, work):
    for file in course.inbox.glob("östasa*"):
        file.unlink()
    course.hand_in(f"östasa_101_9009_{name}", work)


def said(course):
    return "\n".join(_summary(course.grades, "canvas.csv"))


@pytest.fixture
def accepted(course):
    course.hand_in(FILE, course.new("mistyped"))
    assert course.grade()[ASA]["state"] == "held"
    course.mark("5")
    course.override("aost,accept,,A slip")
    return course


@pytest.mark.parametrize("graded_between", [True, False])
def test_an_accept_does_not_waive_a_resubmissions_hold(accepted, graded_between):
    if graded_between:
        assert accepted.grade()[ASA]["state"] == "ready"
    resubmit(accepted, "a3.pdf", b"%PDF")
    for _ in range(2):
        row = accepted.grade()[ASA]
        assert row["state"] == "held" and "written for another submission" in row["why held"]
        assert len(accepted.rows("canvas.csv")) == 1
    assert (f"Withdrawn: {ASA} was exported with 38" in said(accepted)) == graded_between


def test_a_folder_without_a_history_is_read_from_its_report(accepted):
    accepted.grade()
    (accepted.out / "history.json").unlink()
    assert accepted.grade()[ASA]["state"] == "ready"
    (accepted.out / "history.json").unlink()
    resubmit(accepted, "a3.ipynb", accepted.new("mistyped").add("x = 1"))
    assert accepted.grade()[ASA]["state"] == "held" and "exported with 38" in said(accepted)


def test_an_accept_does_not_waive_a_later_reason(accepted):
    accepted.grade()
    accepted.roster.write_text("Student,ID,Email\nAsa,101,aost", encoding="utf-8")
    assert "written for other reasons" in accepted.grade()["Asa (101)"]["why held"]


def test_an_old_accept_does_not_hold_a_clean_resubmission(accepted):
    resubmit(accepted, "a3.ipynb", accepted.new("aost"))
    assert accepted.grade()[ASA]["state"] == "ready"


@pytest.mark.parametrize(
    ("row", "total"),
    [("aost,adjustment,-4,", "34"), ("aost,total,20,", "20"), ("aost,predicted,0,", "36")],
)
def test_a_mark_for_an_earlier_submission_is_confirmed_or_deleted(course, row, total):
    course.grade()
    course.mark("5")
    course.override(row)
    assert course.grade()[ASA]["total"] == total
    resubmit(course, "a3.ipynb", course.new("aost"))
    assert course.grade()[ASA]["state"] == "held"
    for rows, wanted in [([row, row], total), ([row], total), ([], "38")]:
        course.override(*rows)
        found = course.grade()[ASA]
        assert (found["state"], found["total"]) == ("ready", wanted)


def test_a_zero_for_no_submission_does_not_apply_to_late_work(course):
    course.grade()
    course.override("bo,total,0,Nothing handed in")
    course.hand_in("bo.ipynb", course.new("bo"))
    assert course.grade()["'=1+1, <b>Bo</b> (102)"]["state"] == "held"


def test_a_lower_grade_is_announced_once(course):
    course.grade()
    course.mark("5")
    course.grade()
    resubmit(
        course, "a3.ipynb", course.new("aost").edit("narrow", "(sizes > 1e-9).sum()", "len(keys)")
    )
    course.grade()
    assert f"Lowered: {ASA} was exported with 38, and now has 37." in said(course)
    course.grade()
    assert "Lowered" not in said(course)


def test_a_new_folder_refuses_a_download_without_the_assignment(course):
    resubmit(course, "a3.pdf", b"%PDF")
    with pytest.raises(UsageError, match="None of the 1 files"):
        course.grade()


def test_a_python_is_known_by_its_versions(tmp_path):
    found = environment.inspect_python(sys.executable)
    assert found.python == sys.version.split()[0]
    with pytest.raises(UsageError, match="is no Python with NumPy"):
        environment.inspect_python(str(tmp_path / "python"))


def test_a_class_is_graded_where_colabs_python_cannot_be_set_up(course, trustbook, tmp_path):
    (tmp_path / "rattler.py").write_text("raise OSError('No network.')", encoding="utf-8")
    options = ["--term", course.assignment.term, "--roster", course.roster, "--out", course.out]
    cache = str(tmp_path / "cache")
    course.roster.write_text(course.roster.read_text("utf-8"), "utf-16")
    done = trustbook(
        "course", "grade", 3, course.inbox, *options, cwd=tmp_path, TRUSTBOOK_CACHE=cache
    )
    assert "could not be set up: No network." in done.stdout and "1 to mark" in done.stdout
    assert "roster.csv: Read as CSV" in done.stdout and "ÅÖ" in done.stdout
