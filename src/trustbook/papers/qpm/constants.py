"""A dense model's features on its training set, and the quadratic program that they define."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from trustbook.errors import UsageError
from trustbook.papers.qpm.method import Steps
from trustbook.papers.qpm.program import Problem

DEAD = 1e-6


@dataclass(frozen=True)
class Candidates:
    """The channels that are `alive`, on the CPU. A constant one correlates with nothing."""

    alive: Tensor
    features: Tensor  # (images, candidates)
    peaks: Tensor  # the same shape: the largest value in each map's softmax
    labels: Tensor

    @classmethod
    def of(cls, maps: Iterable[Tensor], labels: Tensor) -> "Candidates":
        """The maps come a few images at a time."""
        summaries = ((own.mean(dim=2), own.softmax(dim=2).amax(dim=2)) for own in maps)
        features, peaks = (torch.cat(own).cpu().double() for own in zip(*summaries, strict=True))
        alive = (features.std(dim=0) > DEAD).nonzero()[:, 0]
        return cls(alive, features[:, alive], peaks[:, alive], labels.cpu())

    def require(self, pool: int, per_class: int) -> None:
        if per_class > pool:
            raise UsageError(f"A class cannot have {per_class} features from a pool of {pool}.")
        if pool > len(self.alive):
            raise UsageError(f"features can be at most {len(self.alive)}: no more channels vary.")

    def problem(
        self,
        pool: int,
        per_class: int,
        steps: Steps,
        locality_weight: float,
        similarity_weight: float = 1,
    ) -> Problem:
        self.require(pool, per_class)
        affinity = steps.affinities(self.features, self.labels)
        # The paper's sᵀRs counts each pair twice, and a Problem counts it once.
        similarity = 2 * similarity_weight * steps.similarities(affinity, pool)
        bias = locality_weight * steps.localities(self.features, self.peaks)
        return Problem(affinity.numpy(), similarity.numpy(), bias.numpy(), pool, per_class)
