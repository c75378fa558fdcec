"""From `data=PATH` to a run's parameters and inputs."""

import json
import os
import re
import shutil

import pandas as pd
import pytest
import torch

from trustbook import locations
from trustbook.errors import UsageError
from trustbook.evidence.result import Result
from trustbook.measuring import own_data
from trustbook.measuring.resolving import resolve_parameters
from trustbook.papers import chapters, find_chapter
from trustbook.papers.exoc.experiments import law
from trustbook.sweeps.grid import points_of


def resolved(number, path, **given):
    given = {"data": str(path), "profile": "book", **given}
    found = resolve_parameters(find_chapter(str(number)), given)
    return found.config, found.own_data


def prepared(number, path, **given):
    config, own = resolved(number, path, **{"profile": "smoke", **given})
    return own_data.adapter(find_chapter(str(number))).prepare(
        config, torch.device("cpu"), own.reading
    )


def test_every_chapter_of_the_book_reads_something():
    assert all(own_data.adapter(chapter).USE for chapter in chapters()[:19])


def test_sizes_shrink_to_the_data_but_a_readers_own_never_do(sample):
    config, own = resolved(4, sample("pairs.jsonl"), max_tokens=32)
    assert (config.train_pairs, config.test_pairs) == (36, 7)
    assert "train_pairs=36, test_pairs=7" in own.lines[-1]
    config, _ = resolved(4, sample("pairs.jsonl"), train_pairs="40", max_tokens=32)
    assert (config.train_pairs, config.test_pairs) == (40, 4)
    with pytest.raises(UsageError, match=r"train_pairs \+ test_pairs can be at most 44"):
        resolved(4, sample("pairs.jsonl"), train_pairs=44, max_tokens=32)


def test_long_answers_raise_max_tokens_and_those_left_out_are_counted(tmp_path):
    answers = [" ".join(["good"] * (29 if i else 600)) for i in range(20)]
    rows = [{"prompt": f"{i}:", "chosen": own, "rejected": "bad"} for i, own in enumerate(answers)]
    (path := tmp_path / "long.json").write_text(json.dumps(rows))
    config, own = resolved(5, path)
    assert config.max_tokens == 30
    assert any(line.startswith("Left out: 1 of the pairs") for line in own.lines)
    with pytest.raises(UsageError, match=r"at least 12 pairs\. Left out: 20 .*max_tokens=8"):
        resolved(5, path, max_tokens=8)


def test_checkpoints_follow_the_number_of_facts(sample):
    config, _ = resolved(8, sample("facts.json"))
    assert (config.batch, config.checkpoints, config.short_edits) == (3, (3, 6), 3)


def test_chapters_that_swap_one_part_of_their_inputs_use_the_readers(sample):
    assert prepared(10, sample("table.csv")).ridge(0).x.shape == (100, 4)
    training, _ = prepared(10, sample("two_kinds")).logistic(0, 4)
    assert not torch.equal(training.x, prepared(10, sample("table.csv")).logistic(0, 4)[0].x)
    theirs = sample("rated.csv").read_text("utf-8-sig").replace('""', '"')
    assert all(text in theirs for text in prepared(11, sample("rated.csv")).reviews["text"])
    assert len(prepared(14, sample("levelled.csv")).rated.table) == 200
    assert len(prepared(15, sample("table.csv")).graph.nodes) == 4


def test_an_outcome_of_two_values_is_classified(sample, tmp_path):
    table = pd.read_csv(sample("table.csv"), index_col=0)
    table.assign(target=(table["target"] > 140) + 1).to_csv(tmp_path / "two.csv")
    rows = law(prepared(15, tmp_path / "two.csv"), 0).rows
    assert next(row["accuracy"] for row in rows if row["arm"] == "Full") > 65


def test_related_classes_are_read_and_checked(sample, tmp_path):
    folder = shutil.copytree(sample("images"), tmp_path / "album")
    (folder / "related.csv").write_text("first,second\nchiffre 2,chiffre 0")
    assert prepared(16, folder).photographs.related == {(2, 0): 1}
    (folder / "related.csv").write_text("first,second\nchiffre 2,heron")
    with pytest.raises(UsageError, match="row 2: 'second' is not the name"):
        resolved(16, folder)


def test_a_sweep_runs_a_point_again_when_the_file_has_changed(tmp_path, monkeypatch):
    def point(content):
        (tmp_path / "jobs.csv").write_text(content)
        return points_of(find_chapter("13"), {"seed": ["0"]}, {"data": "jobs.csv"})[0]

    monkeypatch.chdir(tmp_path)
    first = point("occupation\nbaker")
    assert first.parameters["data"] == str((tmp_path / "jobs.csv").resolve())
    assert point("occupation\nbaker").key == first.key != point("occupation\njudge").key


PAGE = (locations.checkout() / "book" / "own-data.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r":caption: (\S+)\n\n(.*?)```", PAGE, re.DOTALL))
UNDERSTOOD = {
    "pairs.jsonl": (4, "3 preference pairs, 1 of them conversations"),
    "facts.csv": (8, "1 fact about 1 subject."),
    "questions.csv": (9, "2 questions"),
    "texts.csv": (3, "1 text, of"),
    "ratings.csv": (1, "2 texts, rated from 1 to 5, with 3 taken as neutral"),
    "levels.csv": (14, "2 texts in 2 groups"),
    "occupations.csv": (13, "2 occupations"),
    "people.csv": (15, "2 rows. Features: 'years', 'degree = yes'"),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_on_the_page_is_understood(tmp_path, name):
    (tmp_path / name).write_text(EXAMPLES[name], encoding="utf-8")
    number, said = UNDERSTOOD[name]
    assert (
        own_data.read(find_chapter(str(number)), str(tmp_path / name)).summary[0].startswith(said)
    )


def test_check_reports_a_small_file_and_run_refuses_it(trustbook, tmp_path):
    (tmp_path / "few.csv").write_text("x,outcome\n1,2\n3,5")
    checked = trustbook("data", "check", "10", "few.csv", cwd=tmp_path)
    assert checked.returncode == 0
    assert "2 rows" in checked.stdout and "needs at least 50 rows" in checked.stdout
    refused = trustbook("run", "10", "-p", "data=few.csv", cwd=tmp_path)
    assert (refused.returncode, (tmp_path / "runs").exists()) == (2, False)
    assert "few.csv is too small" in refused.stderr
    missing = trustbook("data", "check", "10", "nowhere.csv", cwd=tmp_path)
    assert missing.returncode == 2 and "no such file" in missing.stderr


def test_a_run_reports_the_file_as_text_and_records_it(trustbook, sample, tmp_path):
    content = sample("table.csv").read_text().replace("bmi", "<b>*bmi*</b>")
    (tmp_path / "mes données.csv").write_text(content)
    done = trustbook("run", "10", "--profile", "smoke", "-p", "data=mes données.csv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    folder = tmp_path / "runs" / "10-certified-unlearning"
    notebook = (folder / "notebook.ipynb").read_text("utf-8")
    assert "&#60;b&#62;&#42;bmi" in notebook and "<b>*bmi" not in notebook
    theirs, *ours = json.loads((folder / "result.json").read_bytes())["data"]
    assert theirs["name"] == "mes données.csv" and not any("report" in own for own in ours)
    assert "Read as CSV with commas, in the encoding ASCII." in theirs["report"]
    assert all(line in done.stdout for line in theirs["report"])
    assert Result.load(folder).data[0].report == theirs["report"]


def test_one_process_reads_the_file_and_the_result_fits_only_that_content(
    trustbook, sample, tmp_path
):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def note(event, arguments):\n"
        "    if event == 'open' and str(arguments[0]).endswith('table.csv'):\n"
        "        print(os.getpid(), file=open(__file__ + '.readers', 'a'), flush=True)\n"
        "sys.addaudithook(note)"
    )
    table = shutil.copy(sample("table.csv"), tmp_path)
    command = ["run", "10", "--profile", "smoke", "-p", "n_seeds=1", "-p", "data=table.csv"]
    search = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    assert trustbook(*command, cwd=tmp_path, PYTHONPATH=search).returncode == 0
    assert len(set((tmp_path / "sitecustomize.py.readers").read_text().split())) == 1

    command += ["-p", "results=runs/10-certified-unlearning/result.json", "--out", "again"]
    assert "from a stored record" in " ".join(trustbook(*command, cwd=tmp_path).stdout.split())
    pd.read_csv(table, index_col=0)[::-1].to_csv(table)
    refused = trustbook(*command, cwd=tmp_path)
    assert refused.returncode == 2 and "other content" in refused.stderr
