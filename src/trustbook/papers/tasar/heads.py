"""Post-training small heads on a frozen network's logits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.models.minibatches import minibatches
from trustbook.papers.tasar.gradients import slope
from trustbook.papers.tasar.method import Append

HEADS = 3
# The paper gives no optimiser. These settings are those of the authors' code.
BATCH, RATE, FLOOR, REACH = 32, 30 * 0.002**2, 5e-6, 0.1


@dataclass(frozen=True)
class Heads:
    """Each is (heads, 2, classes + 1, classes)."""

    plain: Tensor  # after the first stage
    flat: Tensor  # after the second
    mean: Tensor  # over the steps of the second
    deviation: Tensor


def draw(centre: Tensor, noise: Tensor | float, count: int, generator: torch.Generator) -> Tensor:
    """`count` Gaussian draws around every head."""
    normal = torch.randn(count, *centre.shape, generator=generator).to(centre)
    return (centre + noise * normal).flatten(0, 1)


def mean_loss(append: Append, logits: Tensor, labels: Tensor, heads: Tensor) -> Tensor:
    """The cross-entropy, over all heads and clips."""
    return F.cross_entropy(append(logits, heads).flatten(0, 1), labels.repeat(len(heads)))


def flattening_slope(
    loss: Callable[[Tensor], Tensor], heads: Tensor, radius: float, reach: float = REACH
) -> Tensor:
    """For each head, the gradient of Equation 8, L + radius ‖∇L‖, by a finite difference."""
    here = slope(loss, heads)
    length = here.flatten(1).norm(dim=1).clamp(min=1e-30).view(-1, 1, 1, 1)
    return here + radius / reach * (slope(loss, heads + reach * here / length) - here)


def post_train(
    append: Append, logits: Tensor, labels: Tensor, steps: int, radius: float, seed: int
) -> Heads:
    """Two stages of `steps`: on the loss, and then on its worst case within `radius`."""

    def summed_loss(batch: Tensor, heads: Tensor) -> Tensor:
        return HEADS * mean_loss(append, logits[batch], labels[batch], heads)

    classes, generator = logits.shape[1], torch.Generator().manual_seed(seed + 2)
    uniform = 2 * torch.rand(HEADS, 2, classes + 1, classes, generator=generator) - 1
    heads = plain = uniform.to(logits) / classes**0.5
    second = heads.new_empty(steps, *heads.shape)  # a list of steps would fragment the heap
    batches = minibatches(torch.arange(len(labels), device=labels.device), BATCH, seed)
    for step, batch in zip(range(2 * steps), batches, strict=False):
        loss = partial(summed_loss, batch)
        down = slope(loss, heads) if step < steps else flattening_slope(loss, heads, radius)
        heads = heads - RATE * down / (FLOOR + down.square() / 2).sqrt()
        if step < steps:
            plain = heads
        else:
            second[step - steps] = heads
    return Heads(plain, heads, second.mean(dim=0), second.std(dim=0))
