"""Three checks of the method's mathematics, in float64. Errors are relative."""

import copy
from functools import partial

import numpy as np
import torch
from torch import Tensor

from trustbook.measuring.experiment import Row
from trustbook.papers.tasar.attack_setup import GRAPH, AttackSetup
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.gradients import slope
from trustbook.papers.tasar.heads import REACH, draw, flattening_slope, mean_loss
from trustbook.papers.tasar.method import Append, MotionGradient

CLIPS, TINY = 2, 1e-7


def one_pass(setup: AttackSetup, append: Append, config: Config) -> list[Row]:
    """Against a pass of the ST-GCN for each head."""
    network = copy.deepcopy(setup.networks[GRAPH]).cpu().double()
    centres = setup.heads(GRAPH, append, config.head_radius).flat.cpu().double()
    drawn = draw(centres, config.head_noise, config.head_samples, torch.Generator().manual_seed(0))
    clips, labels = setup.clips[:CLIPS].cpu().double(), setup.labels[:CLIPS].cpu()

    def through(heads: Tensor) -> Tensor:
        return slope(lambda x: mean_loss(append, network(x), labels, heads), clips)

    looped = torch.stack([through(head[None]) for head in drawn]).mean(dim=0)
    found = {"one pass": through(drawn), "the mean head": through(drawn.mean(dim=0)[None])}
    return [{"arm": arm, "error": _error(own, looped)} for arm, own in found.items()]


def chain_rule(setup: AttackSetup, motion_gradient: MotionGradient, config: Config) -> list[Row]:
    """Against autograd: nudge one frame, and let an autoregression carry that on."""
    a, c, d = dynamics = setup.dynamics(config.bandwidth)[:, :CLIPS].cpu().double()
    q = torch.tensor(np.random.default_rng(setup.seed).normal(size=a.shape))

    def felt(last: Tensor, earlier: Tensor, frames: int, nudges: Tensor) -> Tensor:
        total = q.new_zeros(())
        for start in range(q.shape[1]):
            before, now = torch.zeros_like(q[:, 0]), nudges[:, start]
            total = total + (q[:, start] * now).sum()
            for t in range(start + 1, q.shape[1])[:frames]:
                before, now = now, last[:, t] * now + earlier[:, t] * before
                total = total + (q[:, t] * now).sum()
        return total

    first, second = (motion_gradient(q, dynamics, own) for own in [(0, 1, 0), (0, 0, 1)])
    errors = {
        "one frame": _error(first, slope(partial(felt, a, 0 * a, 1), q)),
        "two frames": _error(second, slope(partial(felt, c, d, 2), q)),
        "three frames": _error(second, slope(partial(felt, c, d, 3), q)),
        "no dynamics": _error(motion_gradient(q, 0 * dynamics, config.motion_weights), q),
    }
    return [{"arm": arm, "error": own} for arm, own in errors.items()]


def flattening(setup: AttackSetup, append: Append, config: Config) -> list[Row]:
    """What the second stage adds to the gradient, against differentiating twice."""
    logits, labels = setup.networks[GRAPH](setup.clips).cpu().double(), setup.labels.cpu()
    head = setup.heads(GRAPH, append, config.head_radius).plain[:1].cpu().double().requires_grad_()
    loss = partial(mean_loss, append, logits, labels)
    (plain,) = torch.autograd.grad(loss(head), head, create_graph=True)
    (expected,) = torch.autograd.grad(plain.norm(), head)
    return [
        {"arm": arm, "error": _error(flattening_slope(loss, head, 1, reach) - plain, expected)}
        for arm, reach in {"tiny reach": TINY, "usual reach": REACH}.items()
    ]


def _error(ours: Tensor, expected: Tensor) -> float:
    return ((ours - expected).norm() / expected.norm()).item()
