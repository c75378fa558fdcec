import numpy as np
import pytest

from trustbook.evidence.intervals import bootstrap, clopper_pearson, standard_errors, student_t


def coverage(estimator, samples, truth):
    intervals = [estimator(sample).interval for sample in samples]
    return np.mean([low <= truth <= high for low, high in intervals])


def test_student_t_matches_the_textbook_formula():
    estimate = student_t([1, 2, 3, 4, 5])
    half_width = 2.776445 * np.sqrt(2.5 / 5)
    assert estimate.mean == 3
    assert estimate.interval == pytest.approx((3 - half_width, 3 + half_width))


def test_student_t_covers_95_percent_with_five_seeds():
    samples = np.random.default_rng(0).normal(3, 2, size=(3000, 5))
    assert coverage(student_t, samples, 3) == pytest.approx(0.95, abs=0.012)


def test_bootstrap_covers_95_percent_of_a_skewed_mean():
    samples = np.random.default_rng(0).exponential(size=(600, 100))
    assert coverage(bootstrap, samples, 1) == pytest.approx(0.95, abs=0.027)


@pytest.mark.parametrize("rate", [0.02, 0.5])
def test_clopper_pearson_covers_at_least_95_percent(rate):
    samples = np.random.default_rng(0).random((400, 30)) < rate
    assert coverage(clopper_pearson, samples, rate) >= 0.94


def test_clopper_pearson_has_an_interval_when_nothing_happened():
    assert clopper_pearson(np.zeros(20)).interval == pytest.approx((0, 1 - 0.025 ** (1 / 20)))


def test_clopper_pearson_refuses_scores():
    with pytest.raises(ValueError, match="0 or 1"):
        clopper_pearson([0, 0.5, 1])


def test_a_table_is_not_taken_for_independent_units():
    with pytest.raises(ValueError, match="one value per unit"):
        student_t(np.ones((5, 2)))


def test_standard_errors():
    assert standard_errors([1, 3]) == pytest.approx(2)
    assert np.isnan(standard_errors([1, 1]))
