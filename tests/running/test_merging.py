"""`trustbook merge`, on the published `smoke` records cut into sittings."""

import shlex

import pytest

from trustbook import locations
from trustbook.errors import UsageError
from trustbook.evidence.result import Result
from trustbook.evidence.wording import machines_text
from trustbook.measuring.measurement import stored_rows
from trustbook.notebook.cells import Cells
from trustbook.papers import chapters, find_chapter
from trustbook.running.merging import merged


def sitting(chapter, place):
    """What a run of only the first or the second of `smoke`'s two seeds would have saved."""
    result = find_chapter(chapter).published("smoke")
    counts = [name for name in result.parameters if name.endswith("_seeds")]
    result.parameters |= {"seed": result.parameters["seed"] + place, **dict.fromkeys(counts, 1)}
    for name, how in result.experiments.items():
        rows = result.rows[name]
        if name in Cells(find_chapter(chapter).notebook).with_fixed_seed_count:
            how.seeds = [seed + place for seed in how.seeds]
            result.rows[name] = [row | {"seed": row["seed"] + place} for row in rows]
            continue
        how.seeds = [how.seeds[place]]
        kept = [i for i, row in enumerate(rows) if row["seed"] in how.seeds]
        how.infinities = [(kept.index(i), *rest) for i, *rest in how.infinities if i in kept]
        result.rows[name] = [rows[i] for i in kept]
    return result


TWO_SEEDS = [c for c in chapters() if c.in_book and c.published_config("smoke").n_seeds == 2]


@pytest.mark.parametrize("chapter", TWO_SEEDS, ids=lambda chapter: chapter.name)
def test_two_sittings_give_the_rows_and_verdicts_of_one_run(chapter):
    whole = chapter.published("smoke")
    result = merged({"later": sitting(chapter.name, 1), "earlier": sitting(chapter.name, 0)})
    assert (result.parameters, result.exhibits) == (whole.parameters, whole.exhibits)
    result = Result.model_validate_json(result.as_bytes())
    for name in whole.rows:
        assert stored_rows(result, name).equals(stored_rows(whole, name))
    assert [(c.verdict, c.n) for c in result.claims] == [(c.verdict, c.n) for c in whole.claims]


def test_results_of_an_earlier_design_are_refused_with_the_cause():
    sittings = {name: sitting("07", place) for place, name in enumerate("ab")}
    for own in sittings.values():
        own.fingerprint = "earlier"
        for row in own.rows["reward_models"]:
            del row["varied"]
    with pytest.raises(UsageError, match="another design of 07-weak-to-strong"):
        merged(sittings)


def test_times_add_up_peaks_do_not_and_every_machine_is_named():
    first, second = sitting("02", 0), sitting("02", 1)
    for how in second.experiments.values():
        how.environment["hardware"]["device"], how.peak_gpu_memory_mb = "Tesla T4", 900
    result = merged({"a": first, "b": second})
    once = Cells(find_chapter("02").notebook).with_fixed_seed_count
    added = sum(how.seconds for name, how in second.experiments.items() if name not in once)
    assert result.seconds == pytest.approx(first.seconds + added, abs=0.2)
    assert (result.peak_memory_mb, result.peak_gpu_memory_mb) == (first.peak_memory_mb, 900)
    assert set(machines_text(result).split(" and ")) == {
        *machines_text(first).split(" and "),
        "Tesla T4",
    }


def other_code(result):
    result.experiments["language_model"].code = "0" * 64


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda r: r.parameters.update(lr=0.5), "lr: 0.02 in the first, 0.5 in the second"),
        (lambda r: r.environment.update(precision="float16"), "float32 in the first, float16"),
        (lambda r: setattr(r.models[0], "revision", "abc"), "the models' revisions"),
        (lambda r: setattr(r.data[0], "sha256", "abc"), "the data's checksums"),
        (lambda r: setattr(r, "chapter", "02-syre"), "b of 02-syre"),
        (lambda r: r.rows.pop("toy_world"), "the code of toy_world"),
        (lambda r: r.experiments["toy_world"].sources.update(update="..."), "reader's code"),
        (other_code, "the code of language_model"),
        (lambda r: r.experiments["language_model"].seeds.append(600), "with seed 600"),
    ],
)
def test_other_code_other_parameters_and_repeated_seeds_are_refused(change, cause):
    change(second := sitting("04", 1))
    with pytest.raises(UsageError, match=cause):
        merged({"a": sitting("04", 0), "b": second})


def test_a_model_may_be_in_another_folder_on_each_machine():
    both = {"/home/a/model": sitting("04", 0), "C:\\b\\model": sitting("04", 1)}
    for folder, result in both.items():
        result.parameters["model"] = result.models[0].name = folder
    assert merged(both).parameters["n_seeds"] == 2


def moved_on(result):
    result.parameters["seed"] += 50
    for row in (row for rows in result.rows.values() for row in rows):
        row["seed"] += 50
    return result


def test_results_with_rows_alone_merge_as_the_first_release_wrote_them():
    first, second = (
        sitting("02", 0).model_copy(update={"experiments": {}, "exhibits": {}}, deep=True)
        for _ in range(2)
    )
    result = merged({"a": first, "b": moved_on(second)})
    assert max(len(result.rows[name]) / len(rows) for name, rows in first.rows.items()) == 2


def test_results_of_a_design_that_is_gone_are_refused_with_the_reason():
    (file,) = (locations.checkout() / "tests/released/sweep").glob("points/cb4*/result.json")
    first, second = Result.load(file), Result.load(file)
    with pytest.raises(UsageError, match="count twice"):
        merged({"a": first, "b": second})
    with pytest.raises(UsageError, match=r"another design of 15-exoc.*still opens"):
        merged({"a": first, "b": moved_on(second)})


def test_the_command_loses_no_file_and_says_how_to_draw_seeds_that_are_apart(trustbook, tmp_path):
    first, second = sitting("02", 0), sitting("02", 1)
    second.parameters["seed"] = 500
    for name, how in second.experiments.items():
        how.seeds, second.rows[name] = [500], [row | {"seed": 500} for row in second.rows[name]]
    first.save(tmp_path / "mine é.json")
    second.save(tmp_path / "theirs/result.json")
    refused = trustbook("merge", "theirs", "theirs/result.json", "--out", "x.json", cwd=tmp_path)
    assert refused.returncode == 2 and "seed 500" in refused.stderr
    assert not (tmp_path / "x.json").exists()

    done = trustbook("merge", "mine é.json", "theirs", "--out", "mine é.json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "earlier/1/mine é.json").read_bytes() == first.as_bytes()
    drawn = trustbook(*shlex.split(done.stdout.splitlines()[-1])[1:], cwd=tmp_path)
    assert drawn.returncode == 0, drawn.stderr
    result = Result.load(tmp_path / "runs/02-syre")
    assert result.stored == list(result.rows) and result.figures
    assert result.experiments["traps"].seeds == [100, 500]


def test_a_readers_variant_is_judged_on_all_the_seeds(open_notebook, tmp_path):
    def sit(seed, n_seeds):
        notebook = open_notebook("02", seed=seed, n_seeds=n_seeds)
        notebook.run_method()
        notebook.run(
            "rows = run.experiment(experiments.escape, syre=syre)\n"
            "run.variant('twice', experiments.escape, metric='accuracy', threshold=1,\n"
            "    where={'step': rows['step'].max()}, lower_is_better=True,\n"
            "    syre=lambda theta, theta0, *more: syre(theta, 2 * theta0, *more))"
        )
        notebook.names["run"].save(tmp_path / f"{seed}-{n_seeds}.json")
        return Result.load(tmp_path / f"{seed}-{n_seeds}.json")

    whole, first, second = sit(0, 2), sit(0, 1), sit(1, 1)
    ours, theirs = merged({"a": first, "b": second}).claims[-1], whole.claims[-1]
    assert (ours.origin, ours.n, ours.contrast) == ("reader", 2, theirs.contrast)
    assert ours.interval == pytest.approx(theirs.interval)
    first.claims[-1].contrast = None
    assert merged({"a": first, "b": second}).claims[-1].verdict == "untested"
    second.claims[-1].threshold = 2
    with pytest.raises(UsageError, match="the claim escape/twice"):
        merged({"a": first, "b": second})
