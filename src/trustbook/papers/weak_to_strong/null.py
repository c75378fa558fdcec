"""What the score would be if the same number of cases were broken by blind noise."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from trustbook.models.preferences.losses import chosen_minus_rejected

DRAWS = 20


def first_to_break(margins: Tensor, noise: Tensor, count: int) -> Tensor:
    """The `count` right cases that go wrong first, as `cos(t) margins + sin(t) noise` turns.

    Up to a right angle that is just more and more noise, which can break only half of them.
    """
    angles = torch.atan2(margins, -noise).masked_fill(margins < 0, torch.inf)
    broken = torch.zeros_like(margins, dtype=torch.bool)
    broken[angles.topk(count, largest=False, sorted=False).indices] = True
    return broken


def matched_noise(margins: Tensor, pairs: Tensor, count: int, seed: int) -> Iterator[Tensor]:
    """Sets of broken cases. In each, every text's reward has been given a random error."""
    rng = np.random.default_rng([seed, 1])
    for errors in torch.as_tensor(rng.normal(size=(DRAWS, int(pairs.max()) + 1))):
        yield first_to_break(margins, chosen_minus_rejected(errors[pairs]).to(margins), count)
