import numpy as np
import pytest

from trustbook.evidence.comparison import (
    Series,
    figure_differences,
    widen_for_drift,
    with_earlier_drift,
)

VALUES = np.array([0.0, 40.0, 80.0])


@pytest.fixture
def drawn(make_result):
    def result(values, spread=None, profile="book"):
        series = Series(np.array(values, dtype=float), spread)
        return make_result(
            figures={"f": {"s": series.values.tolist()}},
            tolerances={"f": {"s": series.tolerance(profile).tolist()}},
        )

    return result


def test_deterministic_series_allow_rounding_and_nothing_more(drawn):
    assert not figure_differences(drawn(VALUES * (1 + 1e-6)), drawn(VALUES))
    (difference,) = figure_differences(drawn(VALUES * 1.001), drawn(VALUES))
    assert "figure f differs in 's': point 1 is 40.04, published as 40" in difference


def test_trained_series_use_the_spread_at_book_only(drawn):
    spread = np.array([1.0, 1.0, 1.0])
    assert not figure_differences(drawn(VALUES + 1.9), drawn(VALUES, spread))
    assert figure_differences(drawn(VALUES + 2.1), drawn(VALUES, spread))
    assert figure_differences(drawn(VALUES + 1.9), drawn(VALUES, spread, "smoke"))


def test_measured_drift_widens_a_tolerance(drawn):
    widened = widen_for_drift(drawn(VALUES), [drawn(VALUES), drawn([0, 40.5, 80])])
    assert widened == {"f": {"s": [2, 2, 2]}}


def test_nan_matches_only_nan(drawn):
    assert figure_differences(drawn([0, np.nan, 80]), drawn(VALUES))
    assert not figure_differences(drawn([0, np.nan, 80]), drawn([0, np.nan, 80]))


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ({}, "figure f was not drawn"),
        ({"f": {}}, "it was not drawn"),
        ({"f": {"s": [0]}}, "1 points, published with 3"),
        ({"f": {"s": list(VALUES), "new": [1]}}, "it is not published"),
        ({"f": {"s": list(VALUES)}, "new": {}}, "figure new is not published"),
    ],
)
def test_anything_missing_or_extra_is_a_difference(drawn, make_result, figures, message):
    (difference,) = figure_differences(make_result(figures=figures), drawn(VALUES))
    assert message in difference


def test_at_smoke_a_renamed_series_keeps_its_drift_and_a_changed_one_does_not(make_result):
    def result(name, values, allowed, profile="smoke"):
        numbers = {"figures": {"f": {name: values}}, "tolerances": {"f": {name: allowed}}}
        return make_result(profile=profile, **numbers)

    earlier = result("old", [1, 2], [5, 5])
    assert with_earlier_drift(result("new", [1, 2], [1, 1]), earlier) == {"f": {"new": [5, 5]}}
    for drawn in (result("old", [1, 3], [1, 1]), result("old", [1, 2], [1, 1], "book")):
        assert with_earlier_drift(drawn, earlier) == {"f": {"old": [1, 1]}}
