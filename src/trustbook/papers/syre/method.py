"""syre: shift the weights by a fixed random tensor, and decay only the part that is trained."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Step = Callable[[Tensor, Tensor, float, Tensor | float], tuple[Tensor, Tensor]]


def syre(theta: Tensor, theta0: Tensor, gamma: float, d: Tensor | float) -> tuple[Tensor, Tensor]:
    """The weights that the model uses, and the penalty to add to its loss.

    Args:
        theta: A trained tensor.
        theta0: Its anchor, drawn once and never trained.
        gamma: Strength of the decay. An optimiser's `weight_decay` is twice this.
        d: 1 for basic syre; for advanced removal, distinct positive numbers shaped like `theta`.
    """
    weights = theta + theta0
    penalty = gamma * (d * theta**2).sum()
    return weights, penalty


def _probe(step: Step) -> Tensor:
    theta, theta0, d = torch.tensor([[1.0, -2.0, 0.5], [0.3, 0.1, -0.2], [0.9, 1.0, 1.2]])
    weights, penalty = step(theta, theta0, 0.1, d)
    return torch.cat([weights, penalty[None]])


PROBES: dict[str, Callable[[Any], Any]] = {"syre": _probe}
