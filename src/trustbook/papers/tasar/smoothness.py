"""Two measures of how rough a surrogate's loss is: in its weights, and in its input."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.func import functional_call

from trustbook.papers.tasar.arms import Arm
from trustbook.papers.tasar.attack_setup import AttackSetup
from trustbook.papers.tasar.attacks import Attacker
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.gradients import normalised
from trustbook.papers.tasar.heads import mean_loss
from trustbook.papers.tasar.method import Append, Steps

DIRECTIONS, DISTANCE = 4, 0.1


def gradient_turn(setup: AttackSetup, arm: Arm, config: Config, steps: Steps) -> float:
    """The mean angle, in degrees, that the loss's gradient turns over a random step of ε."""
    before, after = (
        normalised(Attacker(setup, arm, config, steps).gradient(clips)).flatten(1)
        for clips in (setup.clips, setup.clips + config.epsilon * setup.signs)
    )
    return F.cosine_similarity(before, after).clamp(-1, 1).acos().rad2deg().mean().item()


def loss_rise(setup: AttackSetup, name: str, append: Append, heads: Tensor | None = None) -> float:
    """The mean rise in the loss when every unit's weights move by DISTANCE times their length.

    These are the random directions of Li et al. (2018), with which the paper draws its landscapes.
    Each is taken both ways, so that the slope cancels. The heads' are drawn after the network's.
    """
    network, generator = setup.networks[name], torch.Generator()
    weights: dict[str, Tensor] = {
        key: own for key, own in network.named_parameters() if own.ndim > 1
    }

    def loss(moved: dict[str, Tensor], moved_heads: Tensor | None) -> Tensor:
        logits = functional_call(network, moved, setup.clips)
        if moved_heads is None:
            return F.cross_entropy(logits, setup.labels)
        return mean_loss(append, logits, setup.labels, moved_heads)

    losses = []
    for i in range(DIRECTIONS):
        generator.manual_seed(2**31 + DIRECTIONS * setup.seed + i)  # a stream of its own
        ways = {key: _like_rows(own.flatten(1), generator) for key, own in weights.items()}
        head_way = 0 if heads is None else _head_direction(heads, generator)
        for size in (DISTANCE, -DISTANCE):
            moved = {key: own + size * ways[key].view_as(own) for key, own in weights.items()}
            losses.append(loss(moved, None if heads is None else heads + size * head_way))
    return (torch.stack(losses).mean() - loss(weights, heads)).item()


def _like_rows(rows: Tensor, generator: torch.Generator) -> Tensor:
    """Random rows of the same lengths."""
    way = torch.randn(rows.shape, generator=generator).to(rows)
    return F.normalize(way, dim=-1) * rows.norm(dim=-1, keepdim=True)


def _head_direction(heads: Tensor, generator: torch.Generator) -> Tensor:
    """A unit's weights are a column. Its bias stays."""
    return F.pad(_like_rows(heads[..., :-1, :].mT, generator).mT, (0, 0, 0, 1))
