import io

import pandas as pd
import pytest

from trustbook.evidence.result import ClaimResult
from trustbook.papers import chapters, find_chapter
from trustbook.running.portable import portable
from trustbook.sweeps.folder import SweepFolder
from trustbook.sweeps.grid import Point, points_of, read_axes
from trustbook.sweeps.plots import across_grid, plots
from trustbook.sweeps.sweeping import Sweep
from trustbook.sweeps.table import COLUMNS, MORE_COLUMNS, table


def points(*axes, chapter="2", **fixed):
    return points_of(find_chapter(chapter), read_axes(axes), fixed)


def claim(**fields):
    fields |= {"id": "a", "statement": "γ helps", "kind": "empirical", "origin": "ours"}
    return ClaimResult(control="", threshold=1, unit="seed", **fields)


def test_the_grid_has_each_combination_once_and_keeps_lists_whole():
    found = points("lr=1e-3, 0.001,2", "gammas=[0.1, 1],[3,4]")
    assert [point.label for point in found] == [
        f"lr={lr}, gammas={gammas}" for lr in (0.001, 2.0) for gammas in ([0.1, 1.0], [3.0, 4.0])
    ]
    assert found[1].parameters["gammas"] == [3, 4]


def test_a_points_key_follows_only_what_can_change_its_numbers(monkeypatch):
    (point,) = points("lr=1", steps="50")
    assert points("steps=50", lr="1.0", resume_dir="kept")[0].key == point.key
    assert points("lr=1", steps="60")[0].key != point.key
    monkeypatch.setattr(type(find_chapter("2")), "fingerprint", lambda *_: "other code")
    assert points("lr=1", steps="50")[0].key != point.key


def test_a_relative_folder_reaches_the_kernel_and_other_text_is_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("my model é", "cpu", "packaged"):
        (tmp_path / name).mkdir()
    given = {"model": "my model é", "teacher_models": "my model é,owner/name"}
    given |= {"device": "cpu", "data": "packaged", "profile": "smoke"}
    whole = str(tmp_path.resolve() / "my model é")
    assert portable(find_chapter("7").config.resolve(**given), given) == given | {
        "model": whole,
        "teacher_models": [whole, "owner/name"],
    }


@pytest.mark.parametrize("chapter", chapters(), ids=lambda chapter: chapter.name)
def test_no_parameter_shares_a_name_with_a_column(chapter):
    assert not chapter.config.model_fields.keys() & {*COLUMNS, *MORE_COLUMNS}


def test_text_stays_text_and_numbers_stay_numbers(make_result):
    names = ["=1+1", r'$\x$, "b"', "c"]
    swept = [Point({"model": name}, {}, "", key) for key, name in zip("xyz", names, strict=True)]
    results = {"x": make_result(claims=[claim(estimate=-2, interval=(-3, -1), verdict="fails")])}
    written = table(swept, results, {"y": "@two\nlines"})
    rows = pd.read_csv(io.BytesIO(written))
    assert written.startswith(b"\xef\xbb\xbf")
    assert rows.model.tolist() == ["'=1+1", *names[1:]]
    assert rows.loc[0, ["estimate", "low", "statement"]].tolist() == [-2, -3, "γ helps"]
    assert rows.error.tolist()[1:] == ["'@two\nlines", "not finished"]
    assert plots(swept, results)["a"].startswith(b"\x89PNG")


def test_text_that_looks_like_a_value_stays_text():
    cells = {own: f"'{own}" for own in ("007", "1e5", "2024-03", "Mar-1", "TRUE", "-3")}
    cells |= {"a;=1+1": "a;'=1+1"} | {own: own for own in ("2024-data.csv", "e5", "[1, 2]", "may")}
    swept = [Point({"data": name}, {}, "", "key") for name in cells]
    assert pd.read_csv(io.BytesIO(table(swept, {}, {}))).data.tolist() == list(cells.values())


def test_a_plot_puts_each_interval_and_verdict_in_its_points_row():
    rows = {0: claim(verdict="untested"), 2: claim(estimate=3, interval=(2, 4), verdict="holds")}
    (ax,) = across_grid(["a", "b", "c"], rows).axes
    drawn = [line.get_xydata().tolist() for line in ax.lines if line.get_label() != "threshold"]
    assert drawn == [[[2, 2], [4, 2]], [[3, 2]]]
    verdicts = [label.get_text() for label in ax.child_axes[0].get_yticklabels()]
    assert verdicts == ["untested", "no result", "holds"]


def test_a_finished_point_is_judged_by_todays_claims(tmp_path):
    chapter, (point,) = find_chapter("10"), points("seed=100", chapter="10", profile="smoke")
    folder, stored = SweepFolder(tmp_path), chapter.published("smoke")
    now, stored.claims[0].statement = stored.claims[0].statement, "An earlier wording."
    stored.save(folder.of(point) / "result.json")
    Sweep(chapter, [point], folder).summarise()
    assert pd.read_csv(tmp_path / "sweep.csv")["statement"][0] == now
