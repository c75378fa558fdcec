"""TASAR's heads and its motion gradient. Clips are (clips, frames, joints, 3)."""

from __future__ import annotations  # or `later` would look up `Tensor`, which no notebook imports

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Append = Callable[[Tensor, Tensor], Tensor]
MotionGradient = Callable[[Tensor, Tensor, Sequence[float]], Tensor]


def append(logits: Tensor, heads: Tensor) -> Tensor:
    """(heads, clips, classes). A head is two matrices, and the last row of each is its bias."""
    first, second = heads.unbind(dim=1)
    hidden = (logits @ first[:, :-1] + first[:, -1:]).relu()
    return logits + hidden @ second[:, :-1] + second[:, -1:]


def motion_gradient(q: Tensor, dynamics: Tensor, weights: Sequence[float]) -> Tensor:
    """Equations 11, 14 and 15. `dynamics` stacks A, C and D, each shaped like the gradient `q`."""

    def later(x: Tensor, frames: int) -> Tensor:
        return F.pad(x[:, frames:], (0, 0, 0, 0, 0, frames))

    a, c, d = dynamics
    first = q + later(a * q, 1)
    second = q + later(c * q, 1) + later(d * q, 2) + later(c, 1) * later(c * q, 2)
    return weights[0] * q + weights[1] * first + weights[2] * second


@dataclass(frozen=True)
class Steps:
    """The package's, or the reader's."""

    append: Append = append
    motion_gradient: MotionGradient = motion_gradient


_WAVES = torch.arange(60.0).square().sin()

PROBES: dict[str, Callable[[Any], Any]] = {
    "append": lambda step: step(_WAVES[:12].view(4, 3), _WAVES[:48].view(2, 2, 4, 3)),
    "motion_gradient": lambda step: step(
        _WAVES[:15].view(1, 5, 1, 3), _WAVES[15:].view(3, 1, 5, 1, 3), (0.2, 0.3, 0.5)
    ),
}
