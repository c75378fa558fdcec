import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.pairing import paired, per_seed
from trustbook.evidence.wording import evidence_text, reason_text

NOISE = np.array([-0.2, -0.1, 0, 0.1, 0.2])


def judge(*comparisons, kind=EmpiricalClaim, threshold=1, rows=None, **options):
    claim = kind(
        id="c",
        statement="It helps.",
        origin="ours",
        control="nothing",
        experiment="e",
        measure=lambda rows: {str(i): values for i, values in enumerate(comparisons)},
        threshold=threshold,
        quantity="points",
        scale="the {profile} profile",
        **options,
    )
    return claim.judge({"e": None} if rows is None else rows, {"profile": "book"})


@pytest.mark.parametrize(
    ("effect", "threshold", "verdict"),
    [(2, 1, "holds"), (0.5, 1, "fails"), (1.1, 1, "inconclusive"), (0, -1, "holds")],
)
def test_the_whole_interval_decides(effect, threshold, verdict):
    assert judge(effect + NOISE, threshold=threshold).verdict == verdict


def test_a_failure_is_worded_as_a_small_effect():
    assert reason_text(judge(NOISE)) == "the effect is smaller than +1 here"
    assert reason_text(judge(NOISE - 1)).endswith("has the opposite sign")
    assert reason_text(judge(NOISE - 3, threshold=-2)) == "the effect is below −2 here"
    assert evidence_text(judge(NOISE - 1)) == "−1.00 [−1.20, −0.80] points (5 seeds); threshold +1"


def test_no_opposite_sign_is_claimed_beside_an_interval_that_is_printed_as_reaching_zero():
    claim = judge(NOISE - 0.196325)
    assert claim.interval[1] < 0 and "[−0.3926, +0.0000]" in evidence_text(claim)
    assert reason_text(claim) == "the effect is smaller than +1 here"


def test_a_null_effect_seldom_holds_even_with_a_tiny_threshold():
    samples = np.random.default_rng(0).normal(size=(2000, 5))
    verdicts = [judge(sample, threshold=1e-6).verdict for sample in samples]
    assert verdicts.count("holds") / 2000 == pytest.approx(0.025, abs=0.01)


@pytest.mark.parametrize(
    ("values", "note"),
    [
        ([5, 6, 7, 8, np.nan], "1 of 5 values are not finite"),
        ([5, 6, 7, 8, np.inf], "1 of 5 values are not finite"),
        ([5], "one value gives no interval"),
        ([5] * 5, "identical values give no interval"),
        ([5, 5, 5, 5, 5 + 1e-15], "identical values give no interval"),
        ([], "nothing was measured"),
    ],
)
def test_values_without_an_interval_are_inconclusive_and_say_why(values, note):
    claim = judge(values)
    assert (claim.verdict, claim.interval, claim.note) == ("inconclusive", None, note)


@given(st.lists(st.floats(-1e6, 1e6) | st.just(np.nan), max_size=8))
def test_nothing_holds_unless_its_mean_is_above_the_threshold(values):
    assert judge(values).verdict != "holds" or np.mean(values) > 1


def test_few_seeds_are_pointed_out():
    assert judge([9, 9.1]).note == "only 2 seeds"


@pytest.mark.parametrize(
    ("effects", "verdict", "deciding"),
    [((5, 2), "holds", 2), ((5, 1), "inconclusive", 1), ((5, 1, 0.3), "fails", 0.3)],
)
def test_the_least_favourable_comparison_decides(effects, verdict, deciding):
    claim = judge(*(effect + NOISE for effect in effects))
    assert (claim.verdict, claim.estimate) == (verdict, pytest.approx(deciding))
    assert f"the least favourable of {len(effects)} comparisons" in evidence_text(claim)


def test_a_threshold_of_zero_is_refused():
    with pytest.raises(ValueError, match="above zero"):
        judge(NOISE, threshold=0)


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"precondition": lambda rows: "no disease"}, "no disease"),
        ({"profiles": ("full",)}, "it needs the full profile"),
        ({"rows": {}}, "the experiment e has not been run"),
    ],
)
def test_untested(options, note):
    claim = judge(5 + NOISE, **options)
    assert (claim.verdict, claim.estimate, claim.note) == ("untested", None, note)


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [
        ([0, 1e-10], "holds"),
        ([0, -1e-3], "fails"),
        ([np.nan], "inconclusive"),
        ([], "inconclusive"),
    ],
)
def test_exact_claims(errors, verdict):
    assert judge([0], errors, kind=ExactClaim, threshold=1e-9).verdict == verdict


def test_pairing_is_by_seed_and_not_by_position():
    rows = pd.DataFrame({"seed": [1, 2, 2, 1, 3], "arm": list("aabba"), "x": [10, 20, 18, 9, 0]})
    np.testing.assert_equal(paired(rows, "x", "a", "b").to_numpy(), [1, 2, np.nan])


def test_a_diverged_row_is_not_averaged_away():
    assert per_seed(pd.DataFrame({"seed": [1, 1], "x": [3, np.nan]}), "x").isna().all()


def test_a_misspelt_arm_lists_the_real_ones():
    with pytest.raises(ValueError, match="The values are 'a'"):
        per_seed(pd.DataFrame({"seed": [1], "arm": ["a"], "x": [1]}), "x", arm="b")
