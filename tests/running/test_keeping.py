"""What a command replaces can be found again, and what is the reader's stays where it is."""

import io

import numpy as np
import pytest

from trustbook.errors import TrustbookError
from trustbook.files import Earlier, keeping_earlier
from trustbook.measuring.arrays import pack
from trustbook.measuring.experiment import Outcome
from trustbook.measuring.resume import Checkpoints
from trustbook.sweeps.folder import SweepFolder
from trustbook.sweeps.grid import Point

TABLE = b"lr,claim\n1,rate\n1,size\n"


def files(folder):
    every = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in every}


def test_each_version_gets_the_next_number_and_an_unchanged_file_none(tmp_path):
    for name in ("9", "notes"):
        (tmp_path / "earlier" / name).mkdir(parents=True)
    for content in (b"a", b"b", b"b", b"c"):
        Earlier(tmp_path).replace("mine.json", content)
    assert files(tmp_path) == {
        "mine.json": b"c",
        "earlier/10/mine.json": b"a",
        "earlier/11/mine.json": b"b",
    }


def test_a_file_that_cannot_be_kept_is_not_replaced(tmp_path):
    for name in ("earlier", "mine.json"):
        (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(TrustbookError, match=r"Cannot move .*mine\.json"):
        Earlier(tmp_path).replace("mine.json", b"new")
    assert files(tmp_path) == {"earlier": b"mine", "mine.json": b"mine"}


def test_the_place_is_told_after_an_interruption_too(tmp_path):
    (tmp_path / "a").touch()
    said = []
    with pytest.raises(KeyboardInterrupt), keeping_earlier(tmp_path, said.append) as earlier:
        earlier.keep("a", "absent")
        raise KeyboardInterrupt
    assert said == [f"Kept the earlier a in {tmp_path / 'earlier' / '1'}"]


def test_a_repeated_sweep_leaves_the_readers_files_and_keeps_their_edits(tmp_path):
    plots = {"rate": b"rate", "size": b"size"}
    SweepFolder(tmp_path).summarise(TABLE, plots)
    (tmp_path / "plots/poster.png").write_bytes(b"mine")
    before = files(tmp_path)
    SweepFolder(tmp_path).summarise(TABLE, plots)
    assert files(tmp_path) == before

    (tmp_path / "plots/rate.png").write_bytes(b"with an arrow")
    (tmp_path / "sweep.csv").write_bytes(TABLE + b"my note")
    SweepFolder(tmp_path).summarise(b"new", {"rate": b"rate"})
    assert files(tmp_path) == {
        "sweep.csv": b"new",
        "plots/rate.png": b"rate",
        "plots/poster.png": b"mine",
        "earlier/1/sweep.csv": TABLE + b"my note",
        "earlier/1/plots/rate.png": b"with an arrow",
        "earlier/1/plots/size.png": b"size",
    }


def test_a_point_that_is_run_again_keeps_its_notebooks(tmp_path):
    point, first = (
        Point({}, {}, "", "key"),
        {"notebook.partial.ipynb": b"1", "notebook.ipynb": b"2"},
    )
    SweepFolder(tmp_path).keep(point, first)
    SweepFolder(tmp_path).keep(point, second := {"notebook.ipynb": b"3", "result.json": b"4"})
    assert files(tmp_path / "earlier/1/points/key") == first
    assert files(tmp_path / "points/key") == second


def one_array():
    np.save(content := io.BytesIO(), np.arange(3))
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [b"", b"<html>", one_array(), pack({"__rows__": np.array(5)}), "seed-2.npz", "../b/seed-1.npz"],
    ids=["empty", "page", "one array", "no rows", "another seed's", "another run's"],
)
def test_a_seed_whose_file_is_not_its_own_is_run_again(tmp_path, capsys, content):
    kept, outcome = Checkpoints(tmp_path / "a"), Outcome([{"x": 1}])
    kept.save("seed-2", Outcome([{"x": 2}]))
    Checkpoints(tmp_path / "b").save("seed-1", Outcome([{"x": 3}]))
    other = content if isinstance(content, bytes) else (kept.folder / content).read_bytes()
    (kept.folder / "seed-1.npz").write_bytes(other)
    assert kept.keep("seed-1", lambda: outcome) == outcome == kept.load("seed-1")
    assert capsys.readouterr().err.count("seed-1.npz is damaged") == 1


def test_a_seed_that_cannot_be_saved_is_not_lost(tmp_path, capsys):
    (tmp_path / "seed-1.npz").mkdir()
    assert Checkpoints(tmp_path).keep("seed-1", lambda: Outcome([{"x": 1}])).rows == [{"x": 1}]
    assert "Cannot write" in capsys.readouterr().err
