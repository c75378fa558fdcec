"""SecureGS's two ideas: private offsets, and region-aware density optimisation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from sklearn.cluster import DBSCAN
from torch import Tensor

HiddenCentres = Callable[[Tensor, Tensor], Tensor]
Accumulate = Callable[[Tensor, Tensor, int, int], Tensor]
SecretRegion = Callable[[Tensor, float], Tensor]
Thresholds = Callable[[Tensor, Tensor, float, float], Tensor]


def hidden_centres(positions: Tensor, private_offsets: Tensor) -> Tensor:
    """Equation 4: (anchors, k, 3). The offsets come from a network, and are never stored."""
    return positions[:, None] + private_offsets


def accumulate(total: Tensor, gradient_lengths: Tensor, step: int, every: int) -> Tensor:
    """Each Gaussian's running total. For the cover `every` is 1, and for the secret it is more."""
    return total + gradient_lengths if step % every == 0 else total


def secret_region(grown: Tensor, radius: float) -> Tensor:
    """Two corners of a box round the largest cluster of anchors that the secret has grown."""
    labels = torch.tensor(DBSCAN(radius, min_samples=1).fit_predict(grown.cpu()))
    cluster = grown[labels == labels.bincount().argmax()]
    return torch.stack([cluster.amin(dim=0), cluster.amax(dim=0)])


def thresholds(centres: Tensor, region: Tensor, tau: float, r_down: float) -> Tensor:
    """Equation 6: the pull above which each of the cover's Gaussians seeds a new anchor."""
    inside = ((region[0] <= centres) & (centres <= region[1])).all(dim=1)
    return torch.where(inside, tau / r_down, tau)


@dataclass(frozen=True)
class Steps:
    """The package's, or the reader's."""

    hidden_centres: HiddenCentres = hidden_centres
    accumulate: Accumulate = accumulate
    secret_region: SecretRegion = secret_region
    thresholds: Thresholds = thresholds


_POINTS = torch.tensor([[0, 0, 0], [0.2, 0.1, 0], [0.3, 0.3, 0.2], [2, 0.1, 0.1]])

PROBES: dict[str, Callable[[Any], Any]] = {
    "hidden_centres": lambda step: step(_POINTS, _POINTS.expand(4, 4, 3) - 1),
    "accumulate": lambda step: torch.stack([step(_POINTS[2], _POINTS[3], i, 3) for i in range(7)]),
    "secret_region": lambda step: step(_POINTS, 0.4),
    "thresholds": lambda step: step(_POINTS, torch.tensor([[0.1, 0, -1], [1, 1, 1]]), 2.0, 4.0),
}
