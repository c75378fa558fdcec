"""Small networks whose initial weights depend on a seed alone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import nn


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
