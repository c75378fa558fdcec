"""The exact coverage of an interval, and the usual interval, which is our control."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from trustbook.papers.llmcert_b.method import Bounds

RATES = np.linspace(0.5, 0.999, 250)


def with_control(bounds: Bounds) -> dict[str, Bounds]:
    return {"Clopper-Pearson": bounds, "normal approximation": normal_bounds}


def normal_bounds(passed: int, draws: int, gamma: float) -> tuple[float, float]:
    rate = passed / draws
    half = stats.norm.isf(gamma / 2) * np.sqrt(rate * (1 - rate) / draws)
    return rate - half, rate + half


def every_interval(bounds: Bounds, draws: int, gamma: float) -> NDArray:
    """(2, draws + 1): the lower and upper bounds for each count of passes."""
    return np.array([bounds(passed, draws, gamma) for passed in range(draws + 1)]).T


def coverage_of(intervals: NDArray) -> NDArray:
    """For each of `RATES`, the chance of a count whose interval contains it."""
    (low, high), rates = intervals, RATES[:, None]
    chances = stats.binom.pmf(np.arange(len(low)), len(low) - 1, rates)
    return (chances * ((low <= rates) & (rates <= high))).sum(axis=1)
