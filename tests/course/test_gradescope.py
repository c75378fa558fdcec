"""The zip's own `run_autograder`, in a copy of Gradescope's layout."""

import json
import os
import shlex
import subprocess
import sys
import zipfile

import pytest

from trustbook.course import confine
from trustbook.course.autograder import SETTINGS, grade_upload, results
from trustbook.course.execution import Limits
from trustbook.course.gradescope import LIMITS
from trustbook.course.students import Student

AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
USERS = {"users": [{"email": "aost@example.edu", "name": "Åsa Öst", "id": 1}]}


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "autograder").mkdir()
    (root / "submission").mkdir()
    (root / "submission_metadata.json").write_text(json.dumps(USERS), encoding="utf-8")
    return root


@pytest.fixture
def archive(trustbook, tmp_path, assignments):
    roster, out = tmp_path / "roster.csv", tmp_path / "a3.zip"
    roster.write_text("Student,ID,SIS User ID,SIS Login ID\nAsa,101,52001,aost", encoding="utf-8")
    term = assignments["a3"].term
    done = trustbook("course", "gradescope", "a3", "--term", term, "--roster", roster, "--out", out)
    assert "28 points" in done.stdout
    with zipfile.ZipFile(out) as opened:
        yield opened


def run_autograder(archive, root, settings):
    archive.extractall(root / "source")
    (root / "source" / SETTINGS).write_text(json.dumps(settings), encoding="utf-8")
    (python := root.parent / "venv" / "bin" / "python").parent.mkdir(parents=True, exist_ok=True)
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"', encoding="utf-8")
    python.chmod(0o755)
    places = {"AUTOGRADER_ROOT": str(root), "AUTOGRADER_VENV": str(root.parent / "venv")}
    command = ["bash", root / "source" / "run_autograder"]
    return subprocess.run(command, env=os.environ | places, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
def test_it_says_when_its_user_cannot_start_python(archive, root):
    (colab := root.parent / "venv" / "colab").joinpath("bin").mkdir(parents=True)
    (colab / ".finished").touch()
    python = colab / "bin" / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"', encoding="utf-8")
    python.chmod(0o700)
    done = run_autograder(archive, root, json.loads(archive.read(SETTINGS)))
    said = json.loads((root / "results" / "results.json").read_bytes())["output"]
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert all(f"nobody, who cannot start {python}" in text for text in (said, done.stderr))


def test_a_library_that_only_a_hidden_test_needs_is_named_at_once(
    root, assignments, work, in_this_process
):
    lazy = "    if len(x) > 100:\n        import absent_here\n    root ="
    own = work(assignments["a1"], "52001").edit("weighted-ridge", "    root =", lazy)
    (root / "submission" / "a1.ipynb").write_bytes(bytes(own))
    students = [Student("Asa", "101", "52001", "aost")]
    scored = grade_upload(assignments["a1"], root, students, Limits(10, 560))
    first = results(assignments["a1"], scored, "after_published")["tests"][0]
    assert (first["status"], first["visibility"]) == ("failed", "visible")
    assert "A hidden test could not be run. The grader does not have absent_here" in first["output"]


def test_its_scripts_are_executable_at_its_root(archive):
    for name in ("setup.sh", "run_autograder"):
        assert archive.getinfo(name).external_attr >> 16 & 0o111
        assert archive.read(name).startswith(b"#!") and b"\r" not in archive.read(name)


@pytest.mark.skipif(not AS_ROOT, reason="Changing user needs root")
def test_a_kernel_is_started_as_a_user_who_cannot_reach_the_tests(root, tmp_path):
    root.chmod(0o700)
    (folder := tmp_path / "kernel").mkdir()
    probe = "id -un; touch mine && echo wrote; ls ../autograder || echo refused"
    command = [sys.executable, "-I", confine.__file__, "560", "30", LIMITS.user]
    ran = subprocess.run([*command, "/bin/sh", "-c", probe], cwd=folder, capture_output=True)
    assert ran.stdout.split() == [b"nobody", b"wrote", b"refused"]


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
def test_it_grades_within_its_memory(archive, root, assignments, work):
    settings = json.loads(archive.read(SETTINGS))
    assert settings["limits"].pop("user") == "nobody"  # who may be unable to read this Python
    own = work(assignments["a3"], "52001").edit("narrow", "(sizes > 1e-9).sum()", "len(keys)")
    own.add("kept = b'x' * 700_000_000")
    (root / "submission" / "Copy of a3.ipynb").write_bytes(bytes(own))
    assert run_autograder(archive, root, settings).returncode == 0

    first, *tests = json.loads((root / "results" / "results.json").read_bytes())["tests"]
    assert "over 560 MB" in first["output"]
    assert root.stat().st_mode & 0o077 == 0
    assert [sum(test[key] for test in tests) for key in ("score", "max_score")] == [27, 28]
    assert [test["visibility"] for test in tests].count("visible") == 5
    (failed,) = [test for test in tests if test["status"] == "failed"]
    assert (failed["visibility"], failed["output"]) == ("after_published", "Not passed.")


@pytest.mark.parametrize(
    ("typed", "graded_as", "remark"),
    [("52001", "52001", ""), ("52002", "52001", "not this student's"), ("", "52001", "empty")],
)
def test_the_id_must_be_the_senders(
    root, assignments, work, in_this_process, typed, graded_as, remark
):
    students = [Student("Asa", "101", "52001", "aost"), Student("Bo", "102", "52002", "bo")]
    (root / "submission" / "a3.ipynb").write_bytes(bytes(work(assignments["a3"], typed)))
    scored = grade_upload(assignments["a3"], root, students, Limits(10, 560))
    assert in_this_process[0]["STUDENT_ID"] == graded_as
    assert [remark in hold for hold in scored.holds] == [True] * bool(remark)


def test_an_upload_without_the_notebook_is_told_so(root, assignments):
    (root / "submission" / "a3.pdf").write_bytes(b"%PDF")
    assert (
        "No file is the notebook"
        in grade_upload(assignments["a3"], root, [], Limits(1, 560)).holds[0]
    )
