"""Two-sided 95% intervals. Each function takes one value per independent unit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A mean and its interval. When the values support no interval, `problem` says why."""

    n: int
    mean: float | None = None
    interval: tuple[float, float] | None = None
    problem: str = ""


Estimator = Callable[[ArrayLike], Estimate]


def student_t(values: ArrayLike) -> Estimate:
    """For seeds. Pass the per-seed differences to get a paired interval."""
    return _mean_with(lambda x: stats.ttest_1samp(x, 0).confidence_interval(CONFIDENCE), values)


def bootstrap(values: ArrayLike) -> Estimate:
    """For many units with a skewed score, such as texts. The resampling is seeded."""

    def bounds(x: NDArray) -> tuple[float, float]:
        resampled = stats.bootstrap(
            (x,), np.mean, confidence_level=CONFIDENCE, n_resamples=1999, rng=0
        )
        return resampled.confidence_interval

    return _mean_with(bounds, values)


def clopper_pearson(outcomes: ArrayLike) -> Estimate:
    """For the rate of a yes-or-no outcome. Unlike the others, valid when all outcomes agree."""
    x = _vector(outcomes)
    if unusable := _unusable(x):
        return unusable
    if not np.isin(x, (0, 1)).all():
        raise ValueError("A Clopper-Pearson interval needs outcomes that are all 0 or 1.")
    low, high = stats.binomtest(int(x.sum()), len(x)).proportion_ci(CONFIDENCE, "exact")
    return Estimate(len(x), float(x.mean()), (float(low), float(high)))


def standard_errors(gaps: ArrayLike) -> float:
    """How many standard errors the mean of some simulated gaps lies from zero."""
    x = _vector(gaps)
    return float(x.mean() / stats.sem(x)) if student_t(x).interval else np.nan


def _mean_with(bounds: Callable[[NDArray], tuple[float, float]], values: ArrayLike) -> Estimate:
    x = _vector(values)
    if unusable := _unusable(x):
        return unusable
    mean = float(x.mean())
    if len(x) == 1:
        return Estimate(1, mean, problem="one value gives no interval")
    # Equal values usually mean that the seed changed nothing, not that the mean is certain.
    if np.ptp(x) <= 1e-9 * np.abs(x).max():
        return Estimate(len(x), mean, problem="identical values give no interval")
    low, high = bounds(x)
    return Estimate(len(x), mean, (float(low), float(high)))


def _vector(values: ArrayLike) -> NDArray:
    x = np.asarray(values, dtype=float)
    if x.ndim != 1:
        raise ValueError(f"Expected one value per unit, got an array of shape {x.shape}.")
    return x


def _unusable(x: NDArray) -> Estimate | None:
    if len(x) == 0:
        return Estimate(0, problem="nothing was measured")
    # Dropping diverged runs would flatter whichever method diverged.
    if broken := int((~np.isfinite(x)).sum()):
        return Estimate(len(x), problem=f"{broken} of {len(x)} values are not finite")
    return None
