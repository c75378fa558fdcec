import shutil

import nbformat
import pytest

from trustbook import locations
from trustbook.course.assignment import load_assignment
from trustbook.course.release import release
from trustbook.errors import UsageError

SOURCE = locations.checkout() / "coursework"


def test_one_notebook_for_each_assignment_and_no_secret_in_any(trustbook, tmp_path, secrets_in):
    term = 'Spring \'27 "A" \\1'
    assert trustbook("course", "release", "--term", term, "--out", tmp_path).returncode == 0
    files = sorted(tmp_path.iterdir())
    assert [file.name[:2] for file in files] == ["a1", "a2", "a3", "a4", "a5", "a6"]
    for file in files:
        notebook, names = nbformat.read(file, as_version=4), {}
        nbformat.validate(notebook)
        exec(notebook.cells[1].source, names)
        assert names["TERM"] == term
        assert not secrets_in(file.read_text(encoding="utf-8"))
        assert len(secrets_in((SOURCE / file.name).read_text(encoding="utf-8"))) > 40


def test_an_edited_handout_is_kept(tmp_path, assignments):
    ((file, backup),) = release([assignments["a1"]], tmp_path).items()
    assert backup is None and release([assignments["a1"]], tmp_path) == {file: None}
    fresh = file.read_bytes()
    file.write_bytes(edited := fresh.replace(b"Before you start", b"Due on Friday"))
    backup = release([assignments["a1"]], tmp_path)[file]
    assert (file.read_bytes(), backup.read_bytes()) == (fresh, edited) and fresh != edited


def test_a_private_copy_is_used_and_never_overwritten(trustbook, tmp_path):
    (private := tmp_path / "private é").mkdir()
    copy = shutil.copy(SOURCE / "a2-alignment.ipynb", private / "mine.ipynb")
    command = ["course", "release", "--term", "x", "--source", private, "--out"]
    assert trustbook(*command, tmp_path / "out").returncode == 0
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["mine.ipynb"]
    refused = trustbook(*command, private)
    assert refused.returncode == 2 and "holds solutions" in " ".join(refused.stderr.split())
    assert copy.read_bytes() == (SOURCE / "a2-alignment.ipynb").read_bytes()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    ### END SOLUTION", ""),
        ("### END HIDDEN TESTS", ""),
        (" HIDDEN TESTS", " hidden tests"),
        (" MARK SCHEME", " Mark Scheme"),
        ("TERM = ", "YEAR = "),
        ("# 1.2 Your function", "# 1.1 Your function"),
    ],
)
def test_a_slip_in_a_source_releases_nothing(tmp_path, old, new):
    text = (SOURCE / "a1-foundations.ipynb").read_text(encoding="utf-8")
    (file := tmp_path / "a1.ipynb").write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(UsageError, match=r"cannot be (used|released)"):
        release([load_assignment(file, "x")], tmp_path / "out")
    assert not (tmp_path / "out").exists()
