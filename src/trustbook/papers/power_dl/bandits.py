"""Responses A, B and C, of which C is hardly ever compared. Policies are softmax(θ), θ in [0, 1]³.

There are only four things that a comparison can say, so a dataset is four counts.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.models.preferences.losses import chi_po, chosen_minus_rejected, dpo, ipo, simpo
from trustbook.papers.power_dl.method import Power, Relabel

OUTCOMES = torch.tensor([[0, 1], [1, 0], [0, 2], [2, 0]])  # chosen response, rejected response
BEST_VALUE = np.e / (np.e + 2)
GRID = 41
STEP_SIZE = 1.0
_DATASETS_AT_ONCE = 32  # each takes a number for every loss and every point of the grid
# With C level with A, the best that Type I can do is to push B all the way down.
LEAST_SHORTFALL = 100 * (BEST_VALUE - np.e / (2 * np.e + 1))
_ONE_TOKEN = torch.ones(2, dtype=torch.float64)

Loss = Callable[[Tensor, Tensor], Tensor]
BASELINES: dict[str, Loss] = {
    "DPO": lambda policy, reference: dpo(policy, reference, beta=1.0),
    "IPO": lambda policy, reference: ipo(policy, reference, beta=1.0),
    "SimPO": lambda policy, reference: simpo(policy, _ONE_TOKEN, beta=1.0, margin=0.0),
    "χPO": lambda policy, reference: chi_po(policy, reference, beta=1.0, clip=2.0),
}


@dataclass(frozen=True)
class Instance:
    rewards: tuple[float, float, float]
    theta0: tuple[float, float, float]
    fluke: int  # the row of OUTCOMES in which the worse of A and C wins

    @property
    def start(self) -> Tensor:
        return torch.tensor(self.theta0, dtype=torch.float64)

    def chances(self, rare: float) -> NDArray:
        """Of each of the four outcomes, if a share `rare` of comparisons involve C."""
        rewards = torch.tensor(self.rewards, dtype=torch.float64)[OUTCOMES]
        wins = chosen_minus_rejected(rewards).sigmoid().numpy()
        return wins * [1 - rare, 1 - rare, rare, rare]

    def draw(self, count: int, size: int, rare: float, rng: np.random.Generator) -> Tensor:
        """(count, 4): datasets of `size` comparisons."""
        return torch.tensor(rng.multinomial(size, self.chances(rare), count), dtype=torch.float64)

    def upset(self, counts: Tensor) -> Tensor:
        """The worse of A and C won most of their comparisons."""
        return 2 * counts[:, self.fluke] > counts[:, 2:].sum(dim=1)

    def unlucky(self, counts: Tensor) -> Tensor:
        """C was compared exactly once, and the worse response won."""
        return (counts[:, 2:].sum(dim=1) == 1) & (counts[:, self.fluke] == 1)

    def shortfall(self, theta: Tensor) -> Tensor:
        """How far the good response's probability is below the best, in percentage points."""
        return 100 * (BEST_VALUE - theta.softmax(dim=-1) @ theta.new_tensor(self.rewards))


INSTANCES = {
    "Type I": Instance(rewards=(1, 0, 0), theta0=(1, 1, 1), fluke=3),
    "Type II": Instance(rewards=(0, 0, 1), theta0=(0, 0, 1), fluke=2),
}


def pair_log_probs(theta: Tensor) -> Tensor:
    """(..., 3) -> (..., 4, 2)."""
    return (theta - theta.exp().sum(dim=-1, keepdim=True).log())[..., OUTCOMES]


def minimise(losses: Sequence[Loss], instance: Instance, counts: Tensor) -> Tensor:
    """(losses, datasets, 3): the best θ on a grid. Ties go to the one nearest the start."""
    axis = torch.linspace(0, 1, GRID, dtype=torch.float64)
    grid = torch.cartesian_prod(axis, axis, axis)
    grid = grid[grid.amin(dim=1) == 0]  # adding a constant to θ changes no policy
    policy, reference = pair_log_probs(grid), pair_log_probs(instance.start)
    by_outcome = torch.cat([loss(policy, reference) for loss in losses]).T
    moved = 1e-9 * (grid - instance.start).var(dim=1).repeat(len(losses))
    distinct, places = counts.unique(dim=0, return_inverse=True)
    best = [
        moved.addmm(some, by_outcome).view(len(some), len(losses), -1).argmin(dim=2)
        for some in distinct.split(_DATASETS_AT_ONCE)
    ]
    return grid[torch.cat(best)[places].T]


def descend(
    start: Tensor,
    counts: Tensor,
    eta: Tensor,
    gamma: Tensor,
    power: Power,
    relabel: Relabel,
) -> Iterator[Tensor]:
    """Projected gradient descent on POWER-DL. Yields θ, (settings, datasets, 3), at each step.

    `start` is one θ for all the datasets, or one for each.
    """
    shares = counts / counts.sum(dim=1, keepdim=True)
    theta = start.expand(len(eta), len(counts), 3).clone()
    labels = theta.new_ones(len(eta), *counts.shape)  # equal comparisons keep equal labels
    while True:
        log_probs = pair_log_probs(theta.requires_grad_())
        losses, margin = power(log_probs, _ONE_TOKEN, labels, 1.0, eta[:, None, None])
        (gradient,) = torch.autograd.grad((shares * losses).sum(), theta)
        theta = (theta.detach() - STEP_SIZE * gradient).clamp(0, 1)
        labels = relabel(labels, margin, gamma[:, None, None]).detach()
        yield theta.clone()
