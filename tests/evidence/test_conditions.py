import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import beats_guessing, best_of, exceeds, finite, leaves_room
from trustbook.evidence.intervals import Estimate
from trustbook.evidence.pairing import advantages
from trustbook.evidence.preferences import GOLD_AGREES
from trustbook.evidence.wording import estimate_text, evidence_text, reason_text

PLAIN = best_of("accuracy", "plain")
CLAIM = {"id": "c", "statement": "It wins on <images|MNIST>.", "origin": "ours", "control": "plain"}
CLAIM |= {"experiment": "e", "threshold": 1, "quantity": "points", "scale": "{n} of <images|MNIST>"}
CLAIM |= {"measure": lambda rows: advantages(rows, "accuracy", "ours", ["plain"])}


def rows(**arms):
    return pd.DataFrame(
        {"seed": seed, "arm": arm, "accuracy": x}
        for arm, values in arms.items()
        for seed, x in enumerate(values)
    )


def judged(plain, ours=(90, 92, 91), terms=None, others=None, **fields):
    measured = {"e": rows(plain=plain, ours=ours), **(others or {})}
    return EmpiricalClaim(**CLAIM | fields).judge(measured, {"profile": "book", "n": 3}, terms)


@pytest.mark.parametrize(
    ("plain", "terms", "reason"),
    [
        ([70, 71, 73], None, ""),
        ([11, 9, 10], None, "10%, where guessing gets up to 10%"),
        ([70, 71, 73], {"chance": 70.0}, "71%, where guessing gets up to 70%"),
        ([10, 10, 85], None, "did not clearly learn"),
        ([70, np.nan, 73], None, "diverged: no finite result in 1 of 3 seeds"),
    ],
)
def test_the_baseline_must_beat_guessing_on_this_data(plain, terms, reason):
    claim = judged(plain, terms=terms, precondition=beats_guessing("it", PLAIN, 10, "chance"))
    assert claim.verdict == ("untested" if reason else "holds")
    assert reason in reason_text(claim)


def test_a_control_at_the_ceiling_decides_nothing():
    room = leaves_room("plain", PLAIN, 1)
    assert judged([100, 99.5, 99], [100, 100, 99], precondition=room).verdict == "untested"
    assert judged([97, 97.1, 97.2], [97, 97, 97], precondition=room).verdict == "fails"


def test_the_best_arm_is_never_one_that_diverged():
    both = rows(a=[99, np.nan], b=[50, 60])
    assert best_of("accuracy", "a", "b")(both).tolist() == [50, 60]


def test_a_precondition_may_read_another_experiment():
    check = exceeds(50, PLAIN, "too low").on("other")
    assert judged([70, 71, 73], precondition=check).note == "the experiment other has not been run"
    other = {"other": rows(plain=[20, 21])}
    assert judged([70, 71, 73], others=other, precondition=check).note == "too low"


def test_a_method_that_diverges_fails_unless_its_baseline_diverged_too():
    checks = {"precondition": finite("accuracy", "plain"), "breakdown": finite("accuracy", "ours")}
    claim = judged([70, 71, 73], [90, np.nan, np.inf], **checks)
    assert claim.verdict == "fails"
    assert reason_text(claim) == "“ours” diverged: no finite result in 2 of 3 seeds"
    assert judged([np.nan] * 3, [np.nan] * 3, **checks).verdict == "untested"


@pytest.mark.parametrize(
    ("agreed", "pairs", "met"), [(0, 48, False), (28, 48, False), (130, 200, True)]
)
def test_the_gold_reward_must_agree_with_the_pairs(agreed, pairs, met):
    others = {"gold_agreement": pd.DataFrame([{"agreed": agreed, "pairs": pairs}])}
    claim = judged([70, 71, 73], others=others, precondition=GOLD_AGREES)
    assert claim.verdict == ("holds" if met else "untested")
    assert met or f"agrees with {agreed} of {pairs} pairs" in claim.note


def test_a_readers_name_replaces_ours_and_stays_text():
    assert judged([1, 2, 4]).scale == "3 of MNIST"
    claim = judged([1, 2, 4], terms={"images": r"{n} \1 <a|b>"})
    assert (claim.statement, claim.scale) == (r"It wins on {n} \1 <a|b>.", r"3 of {n} \1 <a|b>")


@given(st.sampled_from([1, -0.02, 0.12345]), st.floats(-1, 1), st.integers(0, 9), st.floats(0.1, 9))
def test_a_printed_interval_gives_the_verdict_beside_it(threshold, offset, power, width):
    near = threshold + offset / 10**power
    for ends in ((near, near + width), (near - width, near)):
        interval = Estimate(5, sum(ends) / 2, ends)
        claim = judged([1, 2, 4], threshold=threshold, estimator=lambda _, own=interval: own)
        printed = estimate_text(claim).replace("−", "-").partition("[")[2].rstrip("]")
        low, high = map(float, printed.split(","))
        bar = float(evidence_text(claim).rpartition(" ")[2].replace("−", "-"))
        assert claim.verdict == (
            "holds" if low > bar else "fails" if high < bar else "inconclusive"
        )


def test_a_printed_error_is_on_its_side_of_the_tolerance():
    claim = ExactClaim(**CLAIM | {"threshold": 1.95, "measure": lambda rows: {"": [1.951]}})
    result = claim.judge({"e": rows()}, {"profile": "book", "n": 1})
    assert evidence_text(result) == "largest error 2 points; tolerance 1.95"
    claim = ExactClaim(**CLAIM | {"threshold": 3, "measure": lambda rows: {"": [3.004]}})
    assert "error 3.004 " in evidence_text(claim.judge({"e": rows()}, {"profile": "book", "n": 1}))
