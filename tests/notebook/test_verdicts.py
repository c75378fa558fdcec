"""Verdict boxes, and findings that are tied to verdicts."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from trustbook.errors import UsageError
from trustbook.evidence.claims import EmpiricalClaim
from trustbook.notebook.published_runs import published_runs
from trustbook.notebook.verdict_box import verdict_box
from trustbook.notebook.verdicts import OUT_OF_DATE
from trustbook.papers.syre import CHAPTER, findings

NOISE = np.array([-0.2, -0.1, 0, 0.1, 0.2])
TRAPS = "traps = run.experiment(experiments.traps, syre=syre)"
FORCE = 'run.finding("It pushes.", {"escape-force": "holds"})'


def judged(effects, **changes):
    words = {"statement": "It <b>helps</b>.", "control": "none", "quantity": "points", "scale": ""}
    claim = EmpiricalClaim(
        id="a", origin="paper", experiment="e", measure=lambda _: effects, threshold=1, **words
    )
    return replace(claim, **changes).judge({"e": pd.DataFrame()}, {"profile": "book"})


def box(claim, second=None):
    return re.sub(r"</?strong[^>]*>|^> ", "", verdict_box(claim, "Claim 1.", second), flags=re.M)


@pytest.mark.parametrize(
    ("mean", "words"),
    [
        (3, "holds. We measured +3.00 points (95% interval +2.80 to +3.20, over 5 seeds)."),
        (3, "needs more than +1, and the whole interval is above that."),
        (1, "the interval includes that, so this run cannot decide."),
        (-1, "the whole interval is below that. The effect goes the other way."),
    ],
)
def test_a_box_says_what_was_measured_and_what_was_needed(mean, words):
    text = box(judged({"one": NOISE + mean}))
    assert words in text and "<b>" not in text


def test_a_box_lists_each_comparison_and_gives_the_reason_for_no_estimate():
    text = box(judged({"a": NOISE + 3, "b": NOISE + 1, "c": NOISE}))
    each = re.findall(r"^- (\w):.*, (.*)$", text, re.M)
    assert dict(each) == {
        "a": "clearly enough",
        "b": "too close to tell",
        "c": "clearly not enough",
    }
    untested = judged({}, precondition=lambda _: "nothing was learnt")
    assert "untested. This run could not test it: nothing was learnt." in box(untested)
    assert "fails. There is no estimate: it diverged." in box(
        judged({}, breakdown=lambda _: "it diverged")
    )


def test_a_claim_that_fails_with_a_real_effect_says_so():
    small, none = judged({"one": NOISE + 0.5}), judged({"one": NOISE})
    mixed = judged({"a": NOISE + 0.5, "b": NOISE})
    assert "So there is an effect" in box(small) and "So there is an effect" in box(none, small)
    assert "So there is an effect" not in box(none, mixed)
    assert box(mixed).count("above zero but clearly not enough") == 1


def test_a_second_run_names_the_comparison_that_decides():
    second = judged({"against a": NOISE + 3, "against b": NOISE, "against c": NOISE + 1})
    assert "The deciding comparison, “against b”, gave +0.00 points" in box(second, second)


def test_an_end_just_below_zero_keeps_its_sign():
    assert "(95% interval −0.001 to +0.392," in box(judged({"one": NOISE + 0.1953}))


def test_a_double_negative_is_also_said_plainly():
    worse, better = (judged({"one": NOISE + mean}, quantity="less harm") for mean in (-2, 2))
    assert "over 5 seeds), which is 2.00 more harm." in box(worse)
    assert "which is" not in box(better) + box(judged({"one": NOISE - 2}))


def test_a_box_says_which_of_two_verdicts_counts():
    first, second = judged({"one": NOISE + 1}), judged({"one": NOISE + 3})
    assert "fresh seeds: holds. It gave +3.00 points" in box(first, second)
    assert "that we count" in box(first, second) and "that we count" not in box(second, second)


def test_a_reader_whose_run_differs_is_told_so(open_notebook):
    notebook = open_notebook("02", results="published")
    notebook.run_method()
    notebook.run(TRAPS)
    assert notebook.run(FORCE).strip() == "It pushes."
    notebook.run_method("gamma * (d", "2 * gamma * (d")
    notebook.run(TRAPS)
    assert "Claim 2.3 holds for us, and fails for you." in notebook.run(FORCE)
    trap, escape, *_ = notebook.run("run.findings()").split("\n- ")[1:]
    assert "differs" not in trap and "holds for us, and is untested for you" in escape
    with pytest.raises(UsageError, match=r"No claim 'trap'\. Choose from: masked-features"):
        notebook.run('run.finding("", {"trap": "holds"})')


def test_a_finding_that_parts_from_the_published_verdict_says_so(open_notebook):
    notebook = open_notebook("02", results="published", profile="book")
    notebook.run_method()
    notebook.run(TRAPS)
    assert OUT_OF_DATE in notebook.run(FORCE.replace("holds", "fails"))


@pytest.mark.parametrize(("parameters", "shown"), [({}, True), ({"sigma0": 0.5}, False)])
def test_our_second_run_stands_only_beside_a_run_that_it_repeats(open_notebook, parameters, shown):
    notebook = open_notebook("02", profile="book", **parameters)
    assert ("second run" in notebook.run('run.verdict("escapes-collapse")')) == shown


def test_findings_that_need_new_rows_wait_for_them_and_any_other_slip_is_raised(monkeypatch):
    monkeypatch.setattr(findings, "findings", lambda rows: rows["a new experiment"])
    monkeypatch.setattr(type(CHAPTER), "stale_experiments", lambda *_: {"new": "not published"})
    assert published_runs(CHAPTER) is None
    monkeypatch.setattr(type(CHAPTER), "stale_experiments", lambda *_: {})
    with pytest.raises(KeyError):
        published_runs(CHAPTER)
