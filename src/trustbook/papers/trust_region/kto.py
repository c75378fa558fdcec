"""KTO as the paper prints it, in its Equation 4."""

import torch
from torch import Tensor


def kto(policy: Tensor, reference: Tensor, beta: float | Tensor) -> Tensor:
    """(..., pairs, 2) log-probabilities -> one loss for each pair, with both sides weighted by 1.

    Both responses are held against one baseline, beta times the policy's KL from the reference.
    As in Ethayarajh et al. (2024), that is estimated from the batch and not from samples, is never
    below zero, and passes no gradient.
    """
    ratios = policy - reference
    kl = ratios.detach().mean(dim=(-2, -1))[..., None].clamp(min=0)
    return torch.sigmoid(beta * (kl - ratios[..., 0])) + torch.sigmoid(beta * (ratios[..., 1] - kl))
