"""Chapter 11's pass through one tuned block for a review's last token, against the general path."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from benchmarks.differences import relative_error
from benchmarks.harness import Pair
from trustbook.models.decoders.top_blocks import Encoded, TopBlocks
from trustbook.papers.unlearning_poisons import last_token
from trustbook.papers.unlearning_poisons.backdoor import BATCH
from trustbook.papers.unlearning_poisons.config import Config
from trustbook.papers.unlearning_poisons.inputs import prepare

STEPS = 10


def pairs(device: torch.device) -> list[Pair]:
    config = Config.resolve(profile="book")
    inputs, generator = prepare(config, device), torch.Generator().manual_seed(0)
    top = TopBlocks(inputs.stack, config.tuned_blocks)
    drawn = torch.randperm(len(inputs.encoded), generator=generator)[: STEPS * BATCH]
    batches = [[inputs.encoded[i][0] for i in own.tolist()] for own in drawn.split(BATCH)]
    weights = [own for own in top.parameters() if own.requires_grad]

    def gradients(final_states: Callable[[Sequence[Encoded]], Tensor]) -> list[Tensor]:
        """The last batch's."""
        for texts in batches:
            found = torch.autograd.grad(final_states(texts).square().mean(), weights)
        return list(found)

    return [
        Pair(
            work=f"A tuned block of GPT-2, forward and backward, {BATCH} reviews",
            against="keys and values for every token",
            ours=partial(gradients, partial(last_token.final_states, top.stack)),
            baseline=partial(gradients, top),
            difference=relative_error,
            tolerance=1e-4,
            target=1.5,
            rounds=7,
            units=STEPS,
        )
    ]
