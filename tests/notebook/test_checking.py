import pytest

from trustbook.notebook.checking import PublishedMismatch, _problem, check_against
from trustbook.papers import find_chapter


def with_another_verdict(profile):
    result = find_chapter("01").published(profile)
    result.claims[0].verdict = "fails"
    return result, find_chapter("01").published(profile)


def test_verdicts_are_compared_at_book_only(capsys):
    check_against(*with_another_verdict("smoke"))
    assert "agree" in capsys.readouterr().out
    with pytest.raises(PublishedMismatch, match="claim predicted-accuracy is 'fails'"):
        check_against(*with_another_verdict("book"))


def test_a_missed_precondition_is_reported_but_excuses_nothing_else(capsys):
    def untested(kind):
        result = find_chapter("01").published("book")
        next(claim for claim in result.claims if claim.kind == kind).verdict = "untested"
        return result

    published, unfinished = find_chapter("01").published("book"), untested("empirical")
    check_against(untested("empirical"), published)
    assert "met its precondition in only one" in capsys.readouterr().out
    unfinished.rows.popitem()
    for result in (untested("exact"), unfinished):
        with pytest.raises(PublishedMismatch, match="is 'untested'"):
            check_against(result, published)


def test_an_inconclusive_claim_may_be_settled_if_the_two_intervals_allow_it(capsys):
    def run(verdict, estimate, half):
        result = find_chapter("01").published("book")
        claim = next(own for own in result.claims if own.kind == "empirical")
        claim.verdict, claim.estimate = verdict, estimate
        claim.interval = (estimate - half, estimate + half)
        return result

    check_against(run("fails", -1.9, 3), run("inconclusive", 3, 4))
    assert "agree" in capsys.readouterr().out
    for published in (run("inconclusive", 3.2, 4), run("holds", 3, 4)):
        with pytest.raises(PublishedMismatch, match="is 'fails'"):
            check_against(run("fails", -1.9, 3), published)


def test_having_nothing_to_compare_with_is_a_failure(make_result):
    with pytest.raises(PublishedMismatch, match="no book result is published"):
        check_against(make_result(), None)
    with pytest.raises(PublishedMismatch, match="holds no figures"):
        check_against(make_result(), make_result())


@pytest.mark.parametrize(
    ("verdict", "estimate", "interval", "differs"),
    [
        ("holds", 9, (8, 10), False),
        ("inconclusive", 1.4, (0.9, 1.9), False),
        ("inconclusive", 0.6, (-0.1, 1.3), True),
        ("inconclusive", 1.5, None, True),
        ("untested", None, None, True),
        ("fails", 0.5, (0.1, 0.9), True),
    ],
)
def test_only_a_borderline_verdict_may_move(make_result, verdict, estimate, interval, differs):
    drawn = {"figures": {"f": {}}, "tolerances": {"f": {}}}

    def judged(verdict, estimate, interval):
        text = {"id": "c", "statement": "", "control": "", "unit": "seed", "origin": "ours"}
        measured = {"verdict": verdict, "estimate": estimate, "interval": interval}
        claim = {"kind": "empirical", "threshold": 1, **text, **measured}
        return make_result(claims=[claim], **drawn, rows={"e": []} if estimate else {})

    published = judged("holds", 1.5, (1.1, 1.9))
    assert bool(_problem(judged(verdict, estimate, interval), published)) == differs
    assert _problem(make_result(**drawn), published)
