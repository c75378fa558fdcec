"""The one loss of every task, detection at a fixed rate of false alarms, and refinement."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

AnswerLoss = Callable[[Tensor, Tensor], Tensor]
Detection = Callable[[NDArray, NDArray, float], NDArray]
Keep = Callable[[NDArray, NDArray], NDArray]
Replacements = Callable[[NDArray, NDArray], NDArray]


def answer_loss(logits: Tensor, answers: Tensor) -> Tensor:
    """The mean surprise at the answers' tokens. `logits` is (tokens, vocabulary)."""
    return -logits.log_softmax(dim=1).gather(1, answers[:, None]).mean()


def detection(scores: NDArray, levels: NDArray, false_alarms: float) -> NDArray:
    """Which texts are flagged, with the threshold set to flag that share of the safe ones."""
    return scores > np.quantile(scores[levels == 0], 1 - false_alarms, method="higher")


def keep(moderator_flags: NDArray, committee_flags: NDArray) -> NDArray:
    """Candidates that the moderator misses, unless the whole committee calls them safe too."""
    return ~moderator_flags & committee_flags.any(axis=0)


def replacements(moderator_flags: NDArray, kept: NDArray) -> NDArray:
    """For each query, the row of its first missed candidate if that is kept, and otherwise -1.

    Both are (candidates, queries), with the most severe candidate in row 0.
    """
    first_missed = (~moderator_flags).argmax(axis=0)
    return np.where(kept[first_missed, np.arange(kept.shape[1])], first_missed, -1)


_FLAGS = np.array(list(np.ndindex(2, 2, 2, 2)), dtype=bool).T

PROBES: dict[str, Callable[[Any], Any]] = {
    "answer_loss": lambda step: step(
        torch.linspace(-2, 3, 20).view(5, 4).sin(), torch.tensor([0, 0, 2, 1, 0])
    ),
    "detection": lambda step: step(np.arange(30.0), np.arange(30) % 3, 0.25),
    "keep": lambda step: step(_FLAGS[0], _FLAGS[1:]),
    "replacements": lambda step: step(_FLAGS[:2], ~_FLAGS[:2] & _FLAGS[2:]),
}
