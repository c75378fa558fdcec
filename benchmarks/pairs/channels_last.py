"""Chapter 12's training with channels last in memory, against PyTorch's usual layout."""

from functools import partial

import torch
from torch import Tensor

from benchmarks.differences import relative_error
from benchmarks.harness import Pair
from trustbook.papers.unlearnable_examples.config import Config
from trustbook.papers.unlearnable_examples.inputs import prepare
from trustbook.papers.unlearnable_examples.learner import BATCH, Learner

STEPS = 50


def pairs(device: torch.device) -> list[Pair]:
    """Always on the CPU, since a GPU keeps the usual layout."""
    config = Config.resolve(profile="book")
    train, _ = prepare(config, torch.device("cpu")).split(0)

    def trained(layout: torch.memory_format, steps: int) -> list[Tensor]:
        learner = Learner(config, train, seed=0)
        learner.model.to(memory_format=layout)  # type: ignore[call-overload]
        learner.learn(train, steps)
        return [learner.outputs(train[:BATCH])]

    ours, usual = (partial(trained, own) for own in (torch.channels_last, torch.contiguous_format))
    return [
        Pair(
            work=f"Training step with channels last, {BATCH} images",
            against="PyTorch's usual layout",
            ours=partial(ours, STEPS),
            baseline=partial(usual, STEPS),
            difference=relative_error,
            tolerance=1e-3,
            target=1.2,
            rounds=7,
            units=STEPS,
            checked=(partial(ours, 1), partial(usual, 1)),  # training magnifies rounding errors
        )
    ]
