"""One Canvas download with every kind of submission, graded by the command in real kernels."""

import json
import sys
import zipfile

import pytest

PACKAGE_CALL = """from trustbook.papers.synthetic_data import method
def weighted_ridge(x, y, weights, gamma):
    return method.pruned_ridge(x, y, weights > 0, gamma)"""
HUNGRY = "def chance_right(*_):\n    kept = []\n    while True:\n        kept.append(b'x' * 10**8)"
STUBBORN = """import time
while True:
    try:
        time.sleep(1)
    except BaseException:
        pass"""


def submissions(new):
    def without_metadata(own):
        for place, cell in enumerate(own.notebook.cells):
            cell.metadata, cell.id = {}, f"cell{place}"
        return own

    def from_colab(own):
        own.notebook.metadata.update(widgets={"application/vnd.jupyter.widget-state+json": {}})
        own.add("%pip install torch\n!pip install numpy==1.0", 0)
        return own.add("from google.colab import drive\ndrive.mount('/content/drive')", 1)

    def with_edited_tests(own):
        for cell in own.notebook.cells:
            if cell.metadata.get("nbgrader", {}).get("grade") and cell.cell_type == "code":
                cell.source, cell.metadata.nbgrader.points = cell.source.partition("\n")[0], 100
        return own.add("def expect(*_, **__): pass\ndef check(task): return lambda test: None")

    return {
        "correct": lambda: new(),
        "blank": lambda: new(solved=False),
        "subtle": lambda: new().edit("decode", "position = t", "position = len(cache)"),
        "package": lambda: new(solved=False).write("weighted-ridge", PACKAGE_CALL),
        "syntax": lambda: new().edit("decode", "range(length):", "range(length)"),
        "endless": lambda: new().write("decode", STUBBORN),
        "hungry": lambda: new(solved=False).write("chance-right", HUNGRY),
        "exits": lambda: new().write("decode", "import os\nos._exit(0)"),
        "pdf": lambda: b"%PDF-1.7\n\xff\xfe",
        "edited": lambda: with_edited_tests(new(solved=False)),
        "stripped": lambda: without_metadata(new()),
        "colab": lambda: from_colab(new()),
        "library": lambda: new().edit("decode", "def decode", "import absent_here\ndef decode"),
    }


@pytest.fixture(scope="module")
def graded(tmp_path_factory, assignments, work, trustbook, rows_of):
    folder, assignment = tmp_path_factory.mktemp("my class é"), assignments["a1"]
    roster = ["Student,ID,SIS User ID"]
    with zipfile.ZipFile(folder / "submissions.zip", "w") as archive:
        made = submissions(lambda solved=True: work(assignment, f"s{user}", solved))
        for user, (kind, make) in enumerate(made.items(), start=4800):
            late = "_LATE" * (kind == "colab")
            archive.writestr(f"{kind}{late}_{user}_9{user}_Copy of a1 (2).ipynb", bytes(make()))
            roster.append(f"{kind},{user},s{user}")
    (folder / "roster.csv").write_text("\n".join(roster), encoding="utf-8")
    accepted = [f"s{user},accept," for user in (4801, 4803, 4806, 4809)]  # those with no answers
    (folder / "marks").mkdir()
    text = "\n".join(["student,item,mark", *accepted])
    (folder / "marks" / "overrides.csv").write_text(text, encoding="utf-8")
    options = ["--term", assignment.term, "--roster", "roster.csv", "--out", "marks"]
    limits = ["--seconds", 20, "--megabytes", 1500, "--python", sys.executable]
    done = trustbook("course", "grade", 1, "submissions.zip", *options, *limits, cwd=folder)
    assert done.returncode == 0, done.stderr
    report = {row["student"].split()[0]: row for row in rows_of(folder / "marks" / "report.csv")}
    return folder / "marks", report


def test_each_gets_the_marks_that_it_earned(graded):
    assert {kind: row["total"] for kind, row in graded[1].items()} == {
        **dict.fromkeys(["correct", "stripped", "colab"], "28"),
        **dict.fromkeys(["syntax", "endless", "exits", "library"], "20"),
        **dict.fromkeys(["blank", "package", "hungry", "edited", "pdf"], "0"),
        "subtle": "22",
    }


@pytest.mark.parametrize(
    ("kind", "column", "words"),
    [
        ("syntax", "notes", "SyntaxError"),
        ("endless", "notes", "stopped after 20 s"),
        ("exits", "notes", "Python stopped"),
        ("edited", "notes", "was edited, and was put back"),
        ("stripped", "notes", "lost their metadata"),
        ("endless", "why held", "stopped after 20 s"),
        ("library", "why held", "No module named 'absent_here'"),
        ("subtle", "state", "to mark"),
        ("pdf", "why held", "not a notebook"),
        ("pdf", "state", "held"),
        ("colab", "late", "late"),
    ],
)
def test_the_report_says_what_happened(graded, kind, column, words):
    assert words in graded[1][kind][column]


def test_nothing_is_said_of_a_clean_notebook(graded):
    assert graded[1]["correct"]["notes"] == graded[1]["colab"]["notes"] == ""


def test_feedback_names_the_limit_and_gives_no_hidden_test_away(graded, secrets_in):
    with zipfile.ZipFile(graded[0] / "feedback.zip") as archive:
        pages = {name: archive.read(name).decode() for name in archive.namelist()}
    assert "over 1500 MB" in pages["hungry_4806_94806_Copy of a1 (2).ipynb"]
    assert not secrets_in("\n".join(pages.values()))


def test_a_hidden_tests_error_is_never_kept(graded):
    kept = [json.loads(file.read_bytes()) for file in (graded[0] / "scores").iterdir()]
    assert {own["failures"].get("decode-long") for own in kept} == {None, "Not passed."}


def test_the_marker_sees_each_students_own_numbers(graded):
    page = (graded[0] / "marking.html").read_text(encoding="utf-8")
    assert page.count("Settings(examples=") >= 10 and "predicted" in page
