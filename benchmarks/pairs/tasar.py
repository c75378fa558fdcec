"""Chapter 18's attack, against one that runs the backbone again for every sampled head."""

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.differences import relative_error
from benchmarks.harness import Pair
from trustbook.papers.tasar.arms import OURS, graph_arms
from trustbook.papers.tasar.attack_setup import GRAPH, AttackSetup
from trustbook.papers.tasar.attacks import Attacker
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.heads import HEADS, draw
from trustbook.papers.tasar.inputs import prepare
from trustbook.papers.tasar.method import Steps, append, motion_gradient

EPOCHS = 2  # an iteration costs the same however well the backbone is trained


def pairs(device: torch.device) -> list[Pair]:
    config = Config.resolve(profile="book", epochs=EPOCHS)
    setup = prepare(config, device).setup(config.seed)
    arm = graph_arms(config)[OURS]
    return [
        Pair(
            work=f"TASAR iteration, {len(setup.clips)} clips, {HEADS * config.head_samples} heads",
            against="one backbone pass for each head",
            ours=lambda: [Attacker(setup, arm, config, Steps()).direction(setup.clips)],
            baseline=lambda: [_head_by_head(setup, config)],
            difference=relative_error,
            tolerance=1e-4,
            target=30,
            rounds=3,
        )
    ]


def _head_by_head(setup: AttackSetup, config: Config) -> Tensor:
    """The first iteration's motion gradient."""
    centres = setup.heads(GRAPH, append, config.head_radius).flat
    generator = torch.Generator().manual_seed(setup.seed + 3)  # the heads that `Attacker` draws
    drawn = draw(centres, config.head_noise, config.head_samples, generator)
    clips, gradient = setup.clips.clone().requires_grad_(), torch.zeros_like(setup.clips)
    for head in drawn:
        loss = F.cross_entropy(append(setup.networks[GRAPH](clips), head[None])[0], setup.labels)
        gradient += torch.autograd.grad(loss, clips)[0] / len(drawn)
    return motion_gradient(gradient, setup.dynamics(config.bandwidth), config.motion_weights)
