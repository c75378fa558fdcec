"""Chapter 18's attack, against one that runs the backbone again for every sampled head."""

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.differences import relative_error
from benchmarks.harness import Pair
from trustbook.papers.tasar.arena import GRAPH, Arena
from trustbook.papers.tasar.attacks import OURS, Attacker, normalised
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.heads import HEADS
from trustbook.papers.tasar.inputs import prepare
from trustbook.papers.tasar.method import Steps, append, motion_gradient

EPOCHS = 2  # an iteration costs the same however well the backbone is trained


def pairs() -> list[Pair]:
    config = Config.resolve(profile="book", epochs=EPOCHS, iterations=1)
    arena = prepare(config, torch.device("cpu")).arena(config.seed)
    attacker = Attacker(arena, GRAPH, config, Steps())
    return [
        Pair(
            work=f"TASAR iteration, {len(arena.clips)} clips, {HEADS * config.head_samples} heads",
            against="one backbone pass for each head",
            ours=lambda: [attacker.attack(OURS) - arena.clips],
            baseline=lambda: [_head_by_head(arena, config)],
            difference=relative_error,
            tolerance=1e-4,
            target=30,
            rounds=3,
        )
    ]


def _head_by_head(arena: Arena, config: Config) -> Tensor:
    """The first iteration's change to the clips."""
    backbone, posterior = arena.networks[GRAPH], arena.posterior(GRAPH, append)
    generator = torch.Generator().manual_seed(arena.seed + 3)  # the heads that `Attacker` draws
    drawn = posterior.sample(config.head_samples, config.head_spread, generator)
    clips = arena.clips.clone().requires_grad_()

    def logits(head: Tensor) -> Tensor:
        return append(backbone(clips), head[None])[0]

    def slope(scores: Tensor) -> Tensor:
        return torch.autograd.grad(F.cross_entropy(scores, arena.labels), clips)[0]

    bayesian = torch.zeros_like(arena.clips)
    for head in drawn:
        bayesian += slope(logits(head)) / len(drawn)
    summed = append(backbone(clips), posterior.first).sum(dim=0)
    motion, weight = motion_gradient(slope(summed), *arena.dynamics), config.motion_weight
    way = (1 - weight) * normalised(bayesian) + weight * normalised(motion)
    return config.epsilon * (config.tasar_step * way).clamp(-1, 1)
