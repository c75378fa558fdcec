"""The attack's two losses, and its mask. A row is one candidate site."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

OccupancyLoss = Callable[[Tensor, Tensor, float], Tensor]
ChannelLoss = Callable[[Tensor, Tensor], Tensor]
Mask = Callable[[Tensor, float], Tensor]


def occupancy_loss(logits: Tensor, occupied: Tensor, alpha: float) -> Tensor:
    """The focal loss with γ = 2, summed over the candidates."""
    log_p = F.logsigmoid(torch.where(occupied, logits, -logits))  # of the right answer
    weight = torch.where(occupied, alpha, 1 - alpha)
    return -(weight * (1 - log_p.exp()) ** 2 * log_p).sum()


def channel_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """Summed over the sites that really were active, and over no others."""
    return (predicted - true).square().sum()


def mask(logits: Tensor, threshold: float) -> Tensor:
    """The sites that go on to the next block. The rest are deleted, and not set to zero."""
    return logits.sigmoid() > threshold


_LOGITS = torch.linspace(-3, 2, 8)

PROBES: dict[str, Callable[[Any], Any]] = {
    "occupancy_loss": lambda step: step(_LOGITS, torch.arange(8) % 3 == 0, 0.75),
    "channel_loss": lambda step: step(_LOGITS.view(4, 2), _LOGITS.cos().view(4, 2)),
    "mask": lambda step: step(_LOGITS, 0.3),
}
