"""From features to predictions, and from predictions to error and unfairness."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.stats import wasserstein_distance
from sklearn.linear_model import LinearRegression, LogisticRegression
from torch import Tensor

from trustbook.measuring.experiment import Row
from trustbook.papers.exoc.people import People


@dataclass(frozen=True)
class Split:
    """Attributes:
    fitted_to: How many people, from the first, a causal model sees when test labels are seen.
    worlds: The test people under each race, where that is known.
    """

    everybody: People
    trained_on: int
    fitted_to: int
    worlds: Sequence[People] = ()

    @cached_property
    def labels_seen(self) -> "Split":
        return Split(self.everybody[: self.fitted_to], self.trained_on, self.fitted_to)

    @property
    def train(self) -> People:
        return self.everybody[: self.trained_on]

    @property
    def test(self) -> People:
        return self.everybody[self.trained_on :]

    @property
    def tests(self) -> list[People]:
        return [self.test, *self.worlds]

    @cached_property
    def binary(self) -> bool:
        return len(np.unique(self._outcomes)) <= 2

    @cached_property
    def _outcomes(self) -> NDArray:
        return self.everybody.outcome.cpu().numpy()

    @cached_property
    def _test_groups(self) -> list[NDArray]:
        return [own for own in self.test.groups.T.bool().cpu().numpy() if own.any()]

    def by_group(self, predictions: NDArray) -> list[NDArray]:
        return [predictions[own] for own in self._test_groups]

    def regress(self, train: Tensor, *tests: Tensor) -> NDArray:
        """(tests, people): linear or logistic regression on these features."""
        x, *others = (own.cpu().double().numpy() for own in (train, *tests))
        y = self._outcomes[: self.trained_on].astype(float)
        if not all(np.isfinite(own).all() for own in (x, *others)):
            return np.full((len(others), len(self.test)), np.nan)
        if self.binary:
            fitted = LogisticRegression(C=100, solver="newton-cholesky").fit(x, y)
            return np.array([fitted.predict_proba(own)[:, 1] for own in others])
        fitted = LinearRegression().fit(x, y)
        return np.array([fitted.predict(own) for own in others])

    def score(self, predictions: NDArray) -> Row:
        """Of the test people as they are, and then in each of the other worlds."""
        (actual, *worlds), y = predictions, self._outcomes[self.trained_on :]
        groups = self.by_group(actual)
        row = {
            "rmse": np.sqrt(np.mean((actual - y) ** 2)),
            "mae": np.mean(np.abs(actual - y)),
            "disparity": np.mean([wasserstein_distance(*two) for two in combinations(groups, 2)]),
        }
        if self.binary:
            row["accuracy"] = 100 * np.mean((actual > 0.5) == y) + 0 * row["rmse"]  # NaN stays NaN
        if worlds:
            row["counterfactual"] = np.mean([np.abs(a - b) for a, b in combinations(worlds, 2)])
        return row


def with_noise(predictions: NDArray, signal: float, rng: np.random.Generator) -> NDArray:
    """What regression would give if only a share `signal` of its input's variance were real."""
    centre, spread = predictions[0].mean(), predictions[0].std()
    noise = spread * rng.normal(size=predictions.shape[1])  # a person's, in every world
    return centre + signal * (predictions - centre) + np.sqrt(signal * (1 - signal)) * noise
