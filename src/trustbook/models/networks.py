"""Small networks whose initial weights depend on a seed alone, and their accuracy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import Tensor, nn


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch's CPU generator, and put it back afterwards.

    Draw on the CPU and move the result, so that a seed means the same on every device.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def mlp(widths: Sequence[int], seed: int) -> nn.Sequential:
    """Linear layers with a ReLU between each and the next."""
    with seeded(seed):
        layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def percent_right(logits: Tensor, labels: Tensor) -> float:
    """NaN for a model that diverged, which must not pass for one that guesses."""
    if not logits.isfinite().all():
        return float("nan")
    return 100 * int((logits.argmax(dim=1) == labels).sum()) / len(labels)
