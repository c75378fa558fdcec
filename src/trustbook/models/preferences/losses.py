"""Losses on preference pairs. Each returns one loss per pair.

Log-probabilities are summed over a response's tokens, and have the shape (..., pairs, 2): the
chosen response, and then the rejected one.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


def chosen_minus_rejected(values: Tensor) -> Tensor:
    return values[..., 0] - values[..., 1]


def percent_positive(margins: Tensor) -> float:
    """The accuracy of a ranking. A tie is half right, and a model that diverged gets NaN."""
    if not margins.isfinite().all():
        return float("nan")
    return 50 * (margins.sign() + 1).double().mean().item()


def dpo(policy: Tensor, reference: Tensor, beta: float | Tensor) -> Tensor:
    """Rafailov et al. (2023). It is log 2 where the two models agree."""
    return F.softplus(-beta * chosen_minus_rejected(policy - reference))


def ipo(policy: Tensor, reference: Tensor, beta: float | Tensor) -> Tensor:
    """Azar et al. (2024), without dividing by length."""
    return (chosen_minus_rejected(policy - reference) - 1 / (2 * beta)) ** 2


def kto(policy: Tensor, reference: Tensor, beta: float | Tensor) -> Tensor:
    """The paired form of Ethayarajh et al. (2024): each side is held against the other's mean."""
    ratios = policy - reference
    means = ratios.mean(dim=-2, keepdim=True)
    # They are zero after a hard update, and versions of `clamp` disagree on its slope there.
    baselines = means.where(means >= 0, 0)
    gain, loss = ratios[..., 0] - baselines[..., 1], baselines[..., 0] - ratios[..., 1]
    return 1 - (torch.sigmoid(beta * gain) + torch.sigmoid(beta * loss)) / 2


def simpo(policy: Tensor, lengths: Tensor, beta: float, margin: float) -> Tensor:
    """Meng et al. (2024): no reference, and log-probabilities per token."""
    return F.softplus(margin - beta * chosen_minus_rejected(policy / lengths))


def chi_po(policy: Tensor, reference: Tensor, beta: float, clip: float) -> Tensor:
    """Huang et al. (2025): DPO with u + log u in place of log u, and a clipped margin."""
    ratios = policy - reference
    return F.softplus(-(beta * chosen_minus_rejected(ratios.exp() + ratios)).clamp(-clip, clip))


def token_cross_entropy(policy: Tensor, lengths: Tensor) -> Tensor:
    """Supervised fine-tuning on the first response. Its mean is the mean over all their tokens."""
    return -policy[..., 0] / lengths[..., 0].float().mean()
