import json
from types import SimpleNamespace

import nbformat
import pytest

from trustbook.errors import TrustbookError
from trustbook.running import rotation
from trustbook.running.verification import OutOfTime

PUBLISHED = "src/trustbook/papers/syre/published"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def test_code_makes_a_chapter_stale_and_prose_does_not(toy, trustbook):
    def stale():
        listed = json.loads(trustbook("list", "--json", **toy.variables).stdout)
        return [entry["chapter"] for entry in listed if entry["stale"]]

    before = stale()
    method, notebook = toy.root / PUBLISHED / "../method.py", toy.root / "notebooks/03-rope.ipynb"
    edit(method, "A trained tensor.", "Some weights.")
    edit(notebook, "A bank of clocks", "Many clocks")
    assert stale() == before
    edit(method, "theta**2", "theta**4")
    edit(notebook, "n_seeds=1", "n_seeds=2")
    assert set(stale()) == {*before, "02-syre", "03-rope"}


def test_refresh_stores_clean_outputs_and_a_failed_one_changes_nothing(toy, trustbook):
    notebook, result = toy.root / "notebooks/02-syre.ipynb", toy.root / PUBLISHED / "book.json"
    toy.replace_notebook(2, "import sys; print('kept'); print(sys.prefix, file=sys.stderr)")
    assert trustbook("refresh", "2", "--profile", "book", **toy.variables).returncode == 0
    cells = nbformat.read(notebook, as_version=4).cells
    assert [cell.get("execution_count") for cell in cells] == [1, None, 2, 3]
    assert [output.text for output in cells[2].outputs] == ["kept\n"]
    assert "papermill" not in notebook.read_text(encoding="utf-8")
    assert json.loads(result.read_bytes())["chapter"] == "toy"

    toy.replace_notebook(2, "1 / 0")
    before = notebook.read_bytes(), result.read_bytes()
    assert trustbook("refresh", "2", "--profile", "book", **toy.variables).returncode == 1
    assert (notebook.read_bytes(), result.read_bytes()) == before


def test_verify_passes_on_its_settings_and_reports_a_failure(toy, trustbook):
    toy.replace_notebook(
        2,
        "import os; profile, result_file = 'smoke', 'result.json'\n"
        "assert os.environ['TRUSTBOOK_STRICT'] == '1'\n"
        "assert os.environ['TRUSTBOOK_PROFILE'] == 'smoke'",
    )
    passed, failed, absent = (
        trustbook("verify", "2", "--profile", profile, **toy.variables)
        for profile in ("smoke", "book", "full")
    )
    assert (passed.returncode, failed.returncode, absent.returncode) == (0, 1, 1)
    assert "did not reproduce" in failed.stderr
    assert "no published full result" in absent.stderr


def chapter(name, stale=False, seconds=1):
    published = SimpleNamespace(seconds=seconds)
    return SimpleNamespace(name=name, is_stale=lambda: stale, published=lambda profile: published)


@pytest.mark.parametrize(("turn", "order"), [(0, "cabd"), (1, "cbda"), (7, "cdab")])
def test_stale_chapters_come_first_and_the_rest_rotate(turn, order):
    candidates = [chapter(name, stale=name == "c") for name in "abcd"]
    assert "".join(c.name for c in rotation.in_order(candidates, turn)) == order


def test_running_out_of_time_is_reported_and_only_a_difference_fails(monkeypatch, capsys):
    def verify(chapter, profile, timeout):
        raise {"slow": OutOfTime, "wrong": TrustbookError}[chapter.name](chapter.name)

    monkeypatch.setattr(rotation, "verify_chapter", verify)
    candidates = [chapter("long", seconds=600), chapter("slow"), chapter("wrong")]
    assert rotation.verify_within(candidates, minutes=5, turn=0) == ["wrong"]
    assert capsys.readouterr().out.count("not verified") == 2


def test_refreshing_full_publishes_beside_book_and_leaves_the_notebook(toy, trustbook):
    toy.replace_notebook(2)
    files = [toy.root / "notebooks/02-syre.ipynb", toy.root / PUBLISHED / "book.json"]
    before = [file.read_bytes() for file in files]
    assert trustbook("refresh", "2", "--profile", "full", **toy.variables).returncode == 0
    assert json.loads((toy.root / PUBLISHED / "full.json").read_bytes())["profile"] == "full"
    assert [file.read_bytes() for file in files] == before


def test_a_replication_is_book_from_other_seeds_and_replaces_nothing(toy, trustbook):
    toy.replace_notebook(2)
    files = [toy.root / "notebooks/02-syre.ipynb", toy.root / PUBLISHED / "book.json"]
    before = [file.read_bytes() for file in files]
    assert trustbook("refresh", "2", "--replication", **toy.variables).returncode == 0
    second = json.loads((toy.root / PUBLISHED / "replication.json").read_bytes())
    assert (second["profile"], second["parameters"]["seed"]) == ("book", 1000)
    assert [file.read_bytes() for file in files] == before
    refused = trustbook("refresh", "2", "--replication", "--profile", "smoke", **toy.variables)
    assert refused.returncode == 2 and "cannot run at smoke" in refused.stderr


@pytest.mark.parametrize(
    ("edited", "option", "published"),
    [
        ("A section", "--replication", True),
        ("A section", "--profile=book", False),
        ("claims = []", "--replication", False),
    ],
)
def test_an_edit_during_a_refresh_is_kept_and_stops_it_only_if_it_must(
    toy, trustbook, edited, option, published
):
    notebook = toy.root / "notebooks/02-syre.ipynb"
    toy.replace_notebook(
        2,
        f"from pathlib import Path; own, old = Path({str(notebook)!r}), {edited[::-1]!r}[::-1]\n"
        "own.write_bytes(own.read_bytes().replace(old.encode(), old.encode() + b' * 2'))",
    )
    done = trustbook("refresh", "2", option, **toy.variables)
    assert (done.returncode == 0, "while it ran" in done.stderr) == (published, not published)
    assert f"{edited} * 2" in notebook.read_text(encoding="utf-8")
