"""Taking a gradient, and scaling it."""

from collections.abc import Callable

import torch
from torch import Tensor


def slope(loss: Callable[[Tensor], Tensor], at: Tensor) -> Tensor:
    at = at.detach().requires_grad_()
    return torch.autograd.grad(loss(at), at)[0]


def normalised(gradient: Tensor) -> Tensor:
    """To a mean size of one in each clip."""
    return gradient / gradient.abs().mean(dim=(1, 2, 3), keepdim=True).clamp(min=1e-30)
