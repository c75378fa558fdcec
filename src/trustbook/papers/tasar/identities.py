"""Three checks of the method's mathematics, in float64. Errors are relative."""

import copy
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.measuring.experiment import Row
from trustbook.papers.tasar.attack_setup import GRAPH, AttackSetup
from trustbook.papers.tasar.heads import FLATNESS, REACH, flattening_slope, slope, summed_loss
from trustbook.papers.tasar.method import Append, MotionGradient

CLIPS, TINY = 2, 1e-7


def one_pass(setup: AttackSetup, append: Append, samples: int, spread: float) -> list[Row]:
    """Against a pass of the ST-GCN for each head."""
    network, generator = copy.deepcopy(setup.networks[GRAPH]).cpu().double(), torch.Generator()
    drawn = setup.posterior(GRAPH, append).sample(samples, spread, generator.manual_seed(0))
    clips, labels, drawn = (
        setup.clips[:CLIPS].cpu().double(),
        setup.labels[:CLIPS].cpu(),
        drawn.cpu().double(),
    )

    def through(heads: Tensor) -> Tensor:
        return slope(lambda x: summed_loss(append, network(x), labels, heads) / len(heads), clips)

    looped = torch.stack([through(head[None]) for head in drawn]).mean(dim=0)
    found = {"one pass": through(drawn), "the mean head": through(drawn.mean(dim=0)[None])}
    return [{"arm": arm, "error": _error(own, looped)} for arm, own in found.items()]


def chain_rule(setup: AttackSetup, motion_gradient: MotionGradient) -> list[Row]:
    """Against autograd: nudge one frame, and let the autoregression carry that on."""
    a, b = (own[:CLIPS].cpu().double() for own in setup.dynamics)
    q = torch.tensor(np.random.default_rng(setup.seed).normal(size=a.shape))

    def felt(frames: int, nudges: Tensor) -> Tensor:
        total = q.new_zeros(())
        for start in range(q.shape[1]):
            before, now = torch.zeros_like(q[:, 0]), nudges[:, start]
            total = total + (q[:, start] * now).sum()
            for t in range(start + 1, q.shape[1])[:frames]:
                before, now = now, a[:, t] * now + b[:, t] * before
                total = total + (q[:, t] * now).sum()
        return total

    ours = motion_gradient(q, a, b)
    errors = {
        "two frames": _error(ours, slope(partial(felt, 2), q)),
        "three frames": _error(ours, slope(partial(felt, 3), q)),
        "no dynamics": _error(motion_gradient(q, 0 * a, 0 * b), q),
    }
    return [{"arm": arm, "error": own} for arm, own in errors.items()]


def flattening(setup: AttackSetup, append: Append) -> list[Row]:
    """What the second stage adds to the gradient, against differentiating twice."""
    logits, labels = setup.networks[GRAPH](setup.clips).cpu().double(), setup.labels.cpu()
    head = setup.posterior(GRAPH, append).first[:1].cpu().double().requires_grad_()

    def loss(heads: Tensor) -> Tensor:
        return F.cross_entropy(append(logits, heads)[0], labels)

    (plain,) = torch.autograd.grad(loss(head), head, create_graph=True)
    (expected,) = torch.autograd.grad(FLATNESS * plain.norm(), head)
    return [
        {"arm": arm, "error": _error(flattening_slope(loss, head, reach) - plain, expected)}
        for arm, reach in {"tiny reach": TINY, "usual reach": REACH}.items()
    ]


def _error(ours: Tensor, expected: Tensor) -> float:
    return ((ours - expected).norm() / expected.norm()).item()
