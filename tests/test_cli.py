import json
import re
import subprocess
import sys
import zipfile

import pytest

from trustbook import locations
from trustbook.evidence.result import Result
from trustbook.papers import chapters, find_chapter


def imported(done):
    return set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))


@pytest.mark.parametrize(
    "name", ["1", "01", "synthetic-data", "01-synthetic-data", "Synthetic_Data"]
)
def test_a_chapter_has_several_names(name):
    assert find_chapter(name).name == "01-synthetic-data"


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["list"], ["list", "--json"]])
def test_help_and_list_import_nothing_heavy(trustbook, arguments):
    done = trustbook(*arguments, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0
    assert imported(done) & {"typer", "torch", "numpy", "papermill"} == {"typer"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run 99", "Choose from: 01-synthetic-data, 02-syre"),
        ("run 02-rope", "Unknown chapter"),
        ("run", "either --all or"),
        ("run 2 --all", "either --all or"),
        ("run 2 --profile huge", "Choose from: smoke, book, full"),
        ("run 2 -p sigma=1", "sigma0"),
        ("run 2 -p steps=many", "valid integer"),
        ("run 2 -p steps", "NAME=VALUE"),
        ("run 2 --profile smoke -p profile=book", "set twice"),
        ("run 2 -p result_file=x", "use --out"),
        ("run 1 -p n_real=4000", "at most 1500"),
        ("run 2 3 -p sigma0=1", "03-rope: Unknown parameter"),
        ("sweep 2 --out o --grid lr", "NAME=A,B"),
        ("sweep 2 --out o --grid lr=1,,2", "no empty value"),
        ("sweep 2 --out o --grid lr=1 --grid lr=2", "lr twice"),
        ("sweep 2 --out o --grid lr=1 -p lr=2", "both fixed and swept"),
        ("sweep 2 --out o --grid lr=1 steps=9,many", "at lr=1, steps=many: Bad value"),
        ("sweep 2 --out o --grid resume_dir=a,b", "cannot be swept"),
        (f"sweep 2 --out o --grid lr=1{',1' * 39} seed=1{',1' * 39}", "1,600 points"),
        ("sweep 2 --out o --grid lr=1 --scheduler=", "--scheduler is empty"),
        ("sweep 2 --out o --grid lr=1 --jobs 2 --scheduler x", "--jobs is for local"),
        ("verify 2 --profile huge", "Choose from: smoke, book, full"),
        ("refresh 2 --profile huge", "Choose from: smoke, book, full"),
        ("refresh 2 --force --same-as HEAD", "Give one"),
        ("render", "either --all or"),
        ("run 2 -p results=published -p lr=0.5", "lr is 0.5 here, and 0.01 in the record"),
        ("run 2 -p results=nowhere.json", "Bad value 'nowhere.json' for results"),
        ("sweep 2 --out o --grid lr=1 -p results=published", "cannot be given results"),
        ("compare nowhere.json", "Cannot read nowhere.json"),
    ],
)
def test_bad_usage_is_refused_before_any_work(trustbook, tmp_path, arguments, message):
    done = trustbook(*arguments.split(), cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 2
    assert message in done.stderr
    assert not imported(done) & {"torch", "papermill"}
    assert list(tmp_path.iterdir()) == []


def test_the_wheel_runs_a_chapter_outside_any_checkout(trustbook, tmp_path, secrets_in):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=locations.checkout(), check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site-packages")
        assert not secrets_in(b"".join(map(wheel.read, wheel.namelist())).decode())
    assert next(tmp_path.glob("*.whl")).stat().st_size < 8e6
    notebooks = [json.loads(own.read_bytes()) for own in tmp_path.rglob("_notebooks/*.ipynb")]
    assert len(notebooks) == len(chapters())
    assert not any(cell.get("outputs") for own in notebooks for cell in own["cells"])
    installed = {"cwd": tmp_path, "PYTHONPATH": str(tmp_path / "site-packages")}

    listed = json.loads(trustbook("list", "--json", **installed).stdout)
    assert [(e["chapter"], e["stale"]) for e in listed] == [
        (c.name, c.is_stale()) for c in chapters()
    ]
    done = trustbook("run", "2", "--profile", "smoke", "--out", "out", **installed)
    assert done.returncode == 0, done.stderr
    assert "Verdict" in done.stdout
    result = Result.load(tmp_path / "out/02-syre/result.json")
    assert result.environment["commit"] is None
    assert result.fingerprint == find_chapter("2").fingerprint()
    assert "agree with the published" in (tmp_path / "out/02-syre/notebook.ipynb").read_text(
        "utf-8"
    )
    stored = trustbook("run", "2", "--profile", "book", "-p", "results=published", **installed)
    assert stored.returncode == 0, stored.stderr
    assert "Build in a checkout" in trustbook("build", **installed).stderr


def test_compare_shows_what_differs_and_both_verdicts(trustbook, tmp_path):
    def compared(*files):
        done = trustbook("compare", *files, cwd=tmp_path, COLUMNS="200")
        return done, [re.split(r" *[│|] *", line)[1:-1] for line in done.stdout.splitlines()]

    chapter = find_chapter("2")
    mine = chapter.published("book")
    mine.parameters["lr"], mine.environment["libraries"]["torch"] = 0.5, "[red]9"
    claim = next(own for own in mine.claims if own.id == "escapes-collapse")
    claim.verdict, claim.estimate, claim.interval = "fails", 2, (1, 3)
    mine.save(tmp_path / "mine" / "result.json")
    done, rows = compared("mine")
    assert done.returncode == 0 and "the published book result" in done.stdout
    assert ["lr", "0.5", "0.01"] in rows and not any("width" in row for row in rows)
    assert ["libraries: torch", "[red]9"] in [row[:2] for row in rows]
    assert rows[rows.index(["escapes-collapse", "fails", "holds"]) + 1][1] == "+2.0 [+1.0, +3.0]"
    assert f"{len(mine.claims) - 1} of the {len(mine.claims)} claims" in done.stdout
    assert "are the same" in compared("mine", "mine/result.json")[0].stdout
    assert compared("mine", find_chapter("3").published_file("book"))[0].returncode == 2
