"""The files in `released/` are as version 0.1.0 wrote them. Never regenerate them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from trustbook.evidence.result import Result
from trustbook.measuring.measurement import recorded_measurement
from trustbook.papers.exoc import CHAPTER
from trustbook.sweeps.folder import SweepFolder
from trustbook.sweeps.grid import Point
from trustbook.sweeps.table import table

SWEEP = Path(__file__).with_name("released") / "sweep"
(RESULT,) = SWEEP.glob("points/*/result.json")


def test_a_result_opens_whole():
    written = json.loads(RESULT.read_bytes())
    assert json.loads(Result.load(RESULT).model_dump_json(exclude_unset=True)) == written


@pytest.mark.parametrize(("name", "seeds"), [("law", [100, 101]), ("rematch", [600, 601])])
def test_its_rows_are_given_the_seeds_that_were_really_used(name, seeds):
    """Today, `law` runs on other seeds and `rematch` is gone."""
    record = Result.load(RESULT)
    stored = recorded_measurement(record, name)
    assert stored.provenance.seeds == stored.rows["seed"].unique().tolist() == seeds
    written = pd.DataFrame(record.rows[name]).drop(columns="seed")
    pd.testing.assert_frame_equal(stored.rows.drop(columns="seed"), written)


def test_a_notebook_draws_its_unchanged_experiments_from_it(open_notebook):
    written = Result.load(RESULT)
    retuned = {name: written.parameters[name] for name in ("latent_lr", "claire_weight")}
    notebook = open_notebook(CHAPTER.name, results=str(RESULT), **retuned)
    assert "no exhibits of first" in notebook.run(notebook.containing("experiments.first_look"))
    notebook.run_method()
    notebook.run(notebook.containing("experiments.control_term"))
    drawn = notebook.names["run"].result()
    assert drawn.stored == ["first_look", "unaware_gap", "control_term"]
    tested = {c.id: c.estimate for c in drawn.claims if c.verdict != "untested"}
    assert tested == {c.id: c.estimate for c in written.claims if c.kind == "exact"}


def test_it_can_be_compared(trustbook):
    assert "got the same verdict" in trustbook("compare", RESULT).stdout


def test_a_sweep_opens_whole_and_keeps_its_points_when_it_goes_on(tmp_path):
    folder = SweepFolder(shutil.copytree(SWEEP, tmp_path / "sweep"))
    folder.claim_for(CHAPTER.name, grid={"seed": ["100", "200"]}, fixed={"profile": "smoke"})
    point = Point({"seed": 100}, {}, "", RESULT.parent.name)
    folder.summarise(table([point], {point.key: folder.result(point)}, {}), {})
    for file in (Path("sweep.csv"), RESULT.relative_to(SWEEP)):
        assert (folder.path / file).read_bytes() == (SWEEP / file).read_bytes()
