"""Con-J's pairing rule and its loss, as the authors' code has them."""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Contrast = Callable[[Sequence[Any], Mapping[int, Any], int], list[tuple[Any, Any]]]
JudgeLoss = Callable[[Tensor, Tensor, Tensor, float, float], Tensor]

TEMPERATURE, HINT_TEMPERATURE = 1.2, 1.0  # of repeated sampling, and of hinted sampling


def contrast(
    sampled: Sequence[Any], hinted: Mapping[int, Any], truth: int
) -> list[tuple[Any, Any]]:
    """One question's (positive, negative) pairs of judgments.

    Args:
        sampled: Judgments in random order, each with a `verdict` of 1, 2 or None.
        hinted: For each verdict, the judgment written to justify it. May be empty.
    """
    right = [j for j in sampled if j.verdict == truth]
    wrong = [j for j in sampled if j.verdict == 3 - truth]
    unreadable = [j for j in sampled if j.verdict is None]
    pairs = list(zip(right, wrong[:3], strict=False))
    pairs += zip(right, unreadable[:1], strict=False)
    if hinted:
        pairs.append((hinted[truth], hinted[3 - truth]))
    return pairs


def judge_loss(
    policy: Tensor, reference: Tensor, lengths: Tensor, beta: float, alpha: float
) -> Tensor:
    """DPO, plus a little imitation of the positive judgment. Each tensor is (pairs, 2)."""
    ratios = policy - reference
    contrastive = F.softplus(-beta * (ratios[:, 0] - ratios[:, 1]))
    return contrastive - alpha * policy[:, 0] / lengths[:, 0]


def _probe_contrast(step: Contrast) -> list[list[int]]:
    verdicts = [1, 2, None, 2, 1, 2, 1, None, 2, 1, 1, 2]
    *sampled, first, second = (SimpleNamespace(verdict=v, i=i) for i, v in enumerate(verdicts))
    return [[a.i, b.i] for a, b in step(sampled, {1: first, 2: second}, 2)]


def _probe_loss(step: JudgeLoss) -> Tensor:
    policy, reference = torch.tensor([[[-3.0, -8.0], [-6.0, -2.5]], [[-4.0, -5.0], [-5.0, -4.0]]])
    return step(policy, reference, torch.tensor([[3, 4], [5, 2]]), 0.5, 0.2)


PROBES: dict[str, Callable[[Any], Any]] = {"contrast": _probe_contrast, "judge_loss": _probe_loss}
