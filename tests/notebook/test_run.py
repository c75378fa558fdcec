"""What a reader does by hand, tried on chapter 02's quickest experiment."""

from dataclasses import replace
from pathlib import Path

import pytest

from trustbook.data.record import DataRecord
from trustbook.errors import UsageError
from trustbook.evidence.result import Result
from trustbook.measuring import measurer
from trustbook.measuring.fingerprint import Code
from trustbook.notebook.checking import PublishedMismatch
from trustbook.papers.syre import CHAPTER

TRAPS = "traps = run.experiment(experiments.traps, syre=syre)"
EDIT = ("gamma * (d", "2 * gamma * (d")


@pytest.fixture
def notebook(open_notebook, tmp_path):
    opened = open_notebook("02", resume_dir=str(tmp_path))
    assert "agrees with the package's" in opened.run_method()
    return opened


def test_editing_the_method_cell_changes_the_numbers_and_labels_them(notebook, tmp_path):
    assert "Your results" not in notebook.run(TRAPS)
    original, saved = notebook.names["traps"], sorted(tmp_path.rglob("*"))

    assert "differs from the package's" in notebook.run_method(*EDIT)
    shown = notebook.run(TRAPS)
    assert "Your results" in shown and "Reused" not in shown
    assert not notebook.names["traps"].equals(original)
    assert sorted(tmp_path.rglob("*")) == saved
    result = notebook.names["run"].result()
    force = next(claim for claim in result.claims if claim.id == "escape-force")
    assert (result.edited, force.verdict) == (["syre"], "fails")
    assert "reader's own" in force.note

    notebook.run_method()
    assert "Reused 2 of 2" in notebook.run(TRAPS)
    assert notebook.names["traps"].equals(original)
    assert notebook.names["run"].result().edited == []


def test_an_edit_that_the_probe_misses_is_still_the_readers(notebook):
    assert "has been edited" in notebook.run_method("theta + theta0", "theta.clamp(-5, 5) + theta0")
    assert "Your results" in notebook.run(TRAPS)


def test_a_decorator_is_an_edit(notebook):
    notebook.run("import functools\nsyre = functools.wraps(syre)(lambda *a, f=syre: f(*a))")
    assert "Your results" in notebook.run(TRAPS)


def test_a_comment_is_no_edit(notebook):
    notebook.run_method("# on theta", "# my note on theta")
    assert "Your results" not in notebook.run(TRAPS)


@pytest.mark.parametrize("broken", ["return 1 / 0", "return None", "return weights[:1], penalty"])
def test_the_agreement_cell_never_raises(notebook, broken):
    assert "agrees" not in notebook.run_method("return weights, penalty", broken)


def test_more_seeds_reuse_the_finished_ones(notebook, open_notebook, tmp_path):
    notebook.run(TRAPS)
    later = open_notebook("02", resume_dir=str(tmp_path), n_seeds=3)
    later.run_method()
    assert "Reused 2 of 3" in later.run(TRAPS)


@pytest.mark.parametrize("change", ["parameter", "data", "code", "damage"])
def test_seeds_are_not_reused_after_a_change(notebook, monkeypatch, tmp_path, change):
    notebook.run(TRAPS)
    run = notebook.names["run"]._experiments.measurer
    if change == "parameter":
        run.prepared = replace(
            run.prepared, config=run.prepared.config.model_copy(update={"lr": 1})
        )
    elif change == "data":
        run.prepared = replace(run.prepared, data=(DataRecord(name="mnist", sha256="other"),))
    elif change == "damage":
        for file in tmp_path.rglob("*.npz"):
            file.write_bytes(file.read_bytes()[:100])
    else:
        monkeypatch.setattr(run, "code_of", lambda experiment: "edited")
    assert "Reused" not in notebook.run(TRAPS)


def test_seeds_are_filed_under_the_code_that_ran_and_not_the_code_now_on_disk(
    notebook, monkeypatch
):
    ran = CHAPTER.code_of("traps", Code()).digest
    real = Path.read_text
    monkeypatch.setattr(Path, "read_text", lambda *a, **k: real(*a, **k).replace("0.05", "0.06"))
    notebook.run(TRAPS)
    assert CHAPTER.code_of("traps", Code()).digest != ran
    assert notebook.names["run"].result().experiments["traps"].code == ran


def test_a_variant_gets_a_paired_verdict_beside_the_original(notebook, tmp_path):
    notebook.run(TRAPS)
    notebook.run("def stronger(theta, theta0, gamma, d): return syre(theta, theta0, 3 * gamma, d)")
    shown = notebook.run(
        "run.variant('<b>x3', experiments.traps, syre=stronger, metric='value', threshold=1e-6,"
        " where={'arm': 'syre', 'quantity': 'force'})"
    )
    assert "Your claim" in shown and "<b>" not in shown
    (tmp_path / "mine.json").write_text("an earlier idea")
    assert "Kept the earlier mine.json" in notebook.run(
        f"run.save({str(tmp_path / 'mine.json')!r})"
    )
    assert (tmp_path / "earlier/1/mine.json").read_text() == "an earlier idea"
    result = Result.load(tmp_path / "mine.json")
    force = notebook.names["traps"].query("arm == 'syre' and quantity == 'force'")["value"]
    assert (result.claims[-1].origin, result.edited) == ("reader", [])
    assert result.claims[-1].estimate == pytest.approx(2 * force.mean())
    assert set(result.rows) == {"traps", "traps/<b>x3"}
    notebook.run(TRAPS)
    assert set(notebook.names["run"].result().rows) == {"traps"}


@pytest.mark.parametrize(("body", "runs"), [("", 0), ("theta = 2 * theta; ", 1)])
def test_a_variant_left_as_given_runs_nothing(notebook, monkeypatch, body, runs):
    notebook.run(TRAPS)
    started, real = [], measurer.run_seeds
    monkeypatch.setattr(measurer, "run_seeds", lambda *given: started.append(1) or real(*given))
    notebook.run(f"def mine(theta, theta0, gamma, d): {body}raise NotImplementedError")
    variant = "run.variant('mine', experiments.traps, syre=mine, metric='value', threshold=1)"
    assert "Not attempted yet" in notebook.run(variant)
    assert len(started) == runs


def test_a_misspelt_step_lists_the_real_ones(notebook):
    with pytest.raises(UsageError, match="Its steps are: syre"):
        notebook.run("run.experiment(experiments.traps, sire=syre)")


def test_the_last_cell_prints_for_readers_and_raises_when_strict(open_notebook, monkeypatch):
    notebook = open_notebook("02", seed=0)
    with pytest.raises(PublishedMismatch, match=r"No comparison was made.*seed"):
        notebook.run(notebook.tagged("figure-check"))
    monkeypatch.delenv("TRUSTBOOK_STRICT")
    assert "No comparison was made" in notebook.run(notebook.tagged("figure-check"))
