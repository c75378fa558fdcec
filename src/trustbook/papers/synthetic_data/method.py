"""The paper's two steps: a verifier prunes synthetic points, and ridge regression fits the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Verify = Callable[[NDArray, float, float, np.random.Generator], NDArray]
Fit = Callable[[NDArray, NDArray, NDArray, float], NDArray]


def verify(label_is_right: NDArray, rho: float, phi: float, rng: np.random.Generator) -> NDArray:
    """Which points to keep: right labels with probability `phi`, wrong ones with `rho`."""
    chance = np.where(label_is_right, phi, rho)
    return rng.random(len(chance)) < chance


def pruned_ridge(x: NDArray, y: NDArray, keep: NDArray, gamma: float) -> NDArray:
    """The `w` that minimises `sum(keep * (x @ w - y)**2) / N + gamma * |w|**2`.

    Args:
        x: (N, p) real and synthetic points. N counts the pruned ones too.
        y: (N,) observed labels, +1 or -1.
        keep: (N,) booleans, true for every real point.
        gamma: The positive ridge penalty.
    """
    total, p = x.shape
    x, y = x[keep], y[keep]
    return np.linalg.solve(x.T @ x / total + gamma * np.eye(p), x.T @ y / total)


def _probe_ridge(fit: Fit) -> NDArray:
    x = np.random.default_rng(0).normal(size=(12, 3))
    return fit(x, np.sign(x[:, 0]), np.arange(12) % 4 > 0, 0.3)


PROBES: dict[str, Callable[[Any], Any]] = {
    "verify": lambda f: f(np.arange(200) % 3 > 0, 0.2, 0.7, np.random.default_rng(0)),
    "pruned_ridge": _probe_ridge,
}
