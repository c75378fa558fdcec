"""Chapters' methods, widened from the inputs that a chapter gives them to any caller's."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from trustbook.errors import UsageError
from trustbook.papers.qpm import program
from trustbook.papers.trust_region import method as trust_region
from trustbook.papers.unlearnable_examples import method as unlearnable


@torch.no_grad()
def follow(reference: nn.Module, policy: nn.Module, step: int, alpha: float, tau: int) -> None:
    """Moves the reference towards the policy in place, its running statistics included."""
    if _shapes(reference) != _shapes(policy):
        raise UsageError("reference and policy must have weights and buffers of the same shapes.")
    trust_region.follow(reference, policy, step, alpha, tau)
    for old, new in zip(reference.buffers(), policy.buffers(), strict=True):
        moved = trust_region.update_reference(old, new, step, alpha, tau)
        # Equal entries stay as they are, since a mask's infinities cannot be averaged.
        old.copy_(old.where(old == new, moved.to(old)))


def _shapes(module: nn.Module) -> list[torch.Size]:
    return [own.shape for own in (*module.parameters(), *module.buffers())]


def learnability(loss: unlearnable.Loss, weight: Tensor, epsilon: float, steps: int) -> float:
    """The most that the loss changes while one layer moves by a share `epsilon` of its norm."""
    # The chapter's search skips the way down for a loss that cannot go below zero. This one may.
    losses = (loss, lambda moved: -loss(moved))
    return max(unlearnable.learnability(own, weight, epsilon, steps) for own in losses)


@dataclass(frozen=True)
class Problem(program.Problem):
    """Refuses arrays for which the solvers would answer another question."""

    def __post_init__(self) -> None:
        count, similarity = len(self.affinity), self.similarity
        shapes = self.affinity.ndim, similarity.shape, self.bias.shape
        if shapes != (2, (count, count), (count,)):
            raise UsageError(
                "affinity must be (candidates, classes), similarity (candidates, candidates), "
                "and bias (candidates,)."
            )
        if not all(np.isfinite(own).all() for own in (self.affinity, similarity, self.bias)):
            raise UsageError("affinity, similarity and bias must be finite.")
        symmetric = np.allclose(similarity, similarity.T, atol=1e-6)
        if not symmetric or similarity.min() < 0 or similarity.diagonal().any():
            raise UsageError("similarity must be symmetric and not negative, with a zero diagonal.")
        if min(self.features, self.per_class) < 1:
            raise UsageError("features and per_class must be at least 1.")
        super().__post_init__()
