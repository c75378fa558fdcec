import re
from dataclasses import replace

import numpy as np
import pytest

from tests.current_records import as_if_current
from trustbook.evidence.intervals import student_t
from trustbook.evidence.result import Comparison
from trustbook.papers import chapters
from trustbook.site import pages, totals
from trustbook.site.scoreboard import scoreboard


@pytest.fixture
def syre(monkeypatch):
    """Chapter 2 with four claims that hold, and a replication that starts as their copy."""
    chapter = replace(chapters()[1], second_run_seeds={})
    first = as_if_current(chapter, "book")
    first.claims = first.claims[3:7]
    for claim in first.claims:
        claim.verdict = "holds"
    second = first.model_copy(deep=True)
    second.parameters["seed"] = 1000
    published = {"smoke": first, "book": first, "replication": second}
    monkeypatch.setattr(type(chapter), "published", lambda self, profile: published.get(profile))
    return chapter, first, second


def cells(table):
    return [line.strip("| ").split(" | ") for line in table.splitlines() if line.startswith("|")]


def test_claims_are_counted_by_kind_and_origin(syre):
    chapter, first, _ = syre
    first.claims[2].verdict = "fails"
    first.claims[3].origin, first.claims[3].verdict = "ours", "inconclusive"
    assert cells(totals.kinds([chapter]))[2:] == [
        ["Exact, the paper's", "0", "0", "0", "0", "0"],
        ["Exact, ours", "1", "0", "0", "0", "1"],
        ["Empirical, the paper's", "1", "1", "0", "0", "2"],
        ["Empirical, ours", "0", "0", "1", "0", "1"],
    ]


def test_changed_verdicts_are_counted_and_listed(syre):
    chapter, _, second = syre
    assert "4 got the same verdict, and none went" in totals.agreement([chapter])
    second.claims[1].verdict, second.claims[3].verdict = "fails", "inconclusive"
    second.claims.reverse()
    text = totals.agreement([chapter])
    assert "Of their 4 claims, 2 got the same verdict, and 1 went" in text
    assert cells(text)[2:4] == [["**holds**", *"2110"], ["**fails**", *"0000"]]
    listed = totals.changes([chapter])
    assert re.findall(r">(2\.\d)</a>", listed) == ["2.2", "2.4"]
    assert re.findall(r"verdict-(\w+)", listed) == ["holds", "fails", "holds", "inconclusive"]


def test_counts_follow_a_larger_second_run_for_as_long_as_it_is_of_the_same_code(syre):
    chapter, _, second = syre
    second.claims[1].verdict = "fails"

    def failures(chapter):
        quoted = pages.verdict([chapter], f"syre--{second.claims[1].id}")
        counted = cells(totals.kinds([chapter]))[4][2]
        return ["1&nbsp;fails" in pages.tally([chapter]), "verdict-fails" in quoted, counted == "1"]

    larger = replace(chapter, second_run_seeds={"n_seeds": 30})
    assert all(failures(larger)) and not any(failures(chapter))
    second.experiments["traps"].code = "other"
    assert not any(failures(larger))


def test_the_scoreboard_shows_the_second_verdict_whatever_it_is(syre):
    chapter, _, second = syre
    second.claims[1].verdict = "fails"
    del second.claims[2]
    text = scoreboard([chapter])
    last = [row[-1] for row in cells(text)[2:]]
    assert "verdict-holds" in last[0] and "verdict-fails" in last[1] and "not rerun" in last[2]
    assert "another version" not in text
    second.experiments["traps"].code = "other"
    assert "seed 1000 used another version of the code" in scoreboard([chapter])


@pytest.mark.parametrize(("shared_luck", "least", "most"), [(0, 4, 25), (1, 120, 400)])
def test_surprises_are_rare_unless_an_interval_leaves_some_luck_out(syre, shared_luck, least, most):
    chapter, first, second = syre
    rng = np.random.default_rng(0)

    def comparison(name):
        estimate = student_t(rng.normal(shared_luck * rng.normal(), size=12))
        return Comparison(
            name=name, estimate=estimate.mean, interval=estimate.interval, n=12, verdict="holds"
        )

    for result in (first, second):
        result.claims = result.claims[1:2]
        result.claims[0].comparisons = [comparison(str(i)) for i in range(400)]
    far, count = map(int, totals.surprises([chapter]).split(" of "))
    assert count == 400 and least <= far <= most
