"""TASAR as the authors' repository runs it, which differs from the paper's equations."""

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.papers.tasar.arms import Arm
from trustbook.papers.tasar.attack_setup import AttackSetup
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.dynamics import autoregressions_as_coded
from trustbook.papers.tasar.gradients import normalised
from trustbook.papers.tasar.heads import draw, mean_loss
from trustbook.papers.tasar.method import motion_gradient

RADIUS, SPREAD = 1e-3, 1.5


def append_as_coded(logits: Tensor, heads: Tensor) -> Tensor:
    """It drops negative logits, and its ReLU comes after the two layers."""
    hidden = kept = logits.relu()
    for layer in heads.unbind(dim=1):
        hidden = hidden @ layer[:, :-1] + layer[:, -1:]
    return kept + hidden.relu()


def attack_as_coded(setup: AttackSetup, arm: Arm, config: Config) -> Tensor:
    """Each step mixes two running totals: the sampled heads' gradient, and a second-order one.

    A weight's noise follows its spread during training, and the dynamics have no intercepts.
    """
    clips, labels, epsilon = setup.clips, setup.labels, config.epsilon
    trained = setup.heads(arm.surrogate, append_as_coded, RADIUS)
    dynamics, share = autoregressions_as_coded(clips), 1 - arm.motion_weights[0]
    generator = torch.Generator().manual_seed(setup.seed + 3)
    moved, bayesian, motion = clips, torch.zeros_like(clips), torch.zeros_like(clips)
    for _ in range(config.iterations):
        logits = setup.networks[arm.surrogate](x := moved.detach().requires_grad_())
        drawn = draw(trained.mean, SPREAD * trained.deviation, config.head_samples, generator)
        sampled = mean_loss(append_as_coded, logits, labels, drawn)
        summed = F.cross_entropy(append_as_coded(logits, trained.plain).sum(dim=0), labels)
        bayesian += torch.autograd.grad(sampled, x, retain_graph=True)[0]
        motion += motion_gradient(torch.autograd.grad(summed, x)[0], dynamics, (0, 0, 1))
        way = (1 - share) * normalised(bayesian) + share * normalised(motion)
        moved = (moved + arm.step * epsilon * way).clamp(clips - epsilon, clips + epsilon)
    return moved
