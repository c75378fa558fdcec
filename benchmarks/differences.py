"""How far apart two results are."""

from collections.abc import Sequence

import torch
from torch import Tensor


def relative_error(ours: Sequence[Tensor], baseline: Sequence[Tensor]) -> float:
    """The worst over the tensors, in norm. Two tensors of zeros give NaN: they prove nothing."""
    errors = [(a - b).norm() / b.norm() for a, b in zip(ours, baseline, strict=True)]
    return torch.stack(errors).max().item()


def share_unequal(ours: Sequence[str], baseline: Sequence[str]) -> float:
    return sum(a != b for a, b in zip(ours, baseline, strict=True)) / len(baseline)
