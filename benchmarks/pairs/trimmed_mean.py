"""Chapter 10's trimmed mean by NumPy's sort, against the reader's by PyTorch's."""

import torch

from benchmarks.differences import relative_error
from benchmarks.harness import Pair
from trustbook.papers.certified_unlearning.algorithms import fast_trimmed_mean
from trustbook.papers.certified_unlearning.method import trimmed_mean

EXAMPLES, WEIGHTS, OUTLIERS, STEPS = 1000, 50, 100, 100


def pairs(device: torch.device) -> list[Pair]:
    """Always on the CPU, since a GPU takes the plain path."""
    generator = torch.Generator().manual_seed(0)
    steps = torch.randn(STEPS, EXAMPLES, WEIGHTS, dtype=torch.float64, generator=generator)
    return [
        Pair(
            work=f"Trimmed mean of {EXAMPLES:,} gradients",
            against="PyTorch's sort",
            ours=lambda: [fast_trimmed_mean(own, OUTLIERS) for own in steps],
            baseline=lambda: [trimmed_mean(own, OUTLIERS) for own in steps],
            difference=relative_error,
            tolerance=1e-12,
            target=2,
            rounds=7,
            units=STEPS,
        )
    ]
