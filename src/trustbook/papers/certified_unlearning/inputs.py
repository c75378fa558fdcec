"""The pools of examples, and one seed's problems."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from trustbook.data.datasets import housing
from trustbook.data.datasets.fashion import Images, load_images
from trustbook.errors import UsageError
from trustbook.measuring.experiment import Prepared
from trustbook.papers.certified_unlearning.config import Config
from trustbook.papers.certified_unlearning.problems import Problem

PUBLIC, TEST = 300, 700  # the public examples set the centre, so that no forgotten one does
RIDGE_SIDE = 7
Sides = tuple[list[int], list[int]]
SHIRTS: Sides = ([0], [6])  # T-shirts against shirts, which is hard
TROUSERS_AND_SNEAKERS: Sides = ([1], [7])
DIGITS: Sides = ([0, 2, 4, 6, 8], [1, 3, 5, 7, 9])


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    images: Images
    houses: tuple[NDArray, NDArray] | None

    def logistic(self, seed: int, side: int) -> tuple[Problem, Problem]:
        """For training and for testing: the same images at every `side`."""
        count, penalty = self.config.examples, self.config.logistic_penalty
        x, y = self._pictures(SHIRTS, "examples", seed, side)
        x = F.normalize(x[PUBLIC:] - x[:PUBLIC].mean(dim=0), dim=1)
        y = y[PUBLIC:]
        return Problem("logistic", x[:count], y[:count], penalty), Problem(
            "logistic", x[count:], y[count:], penalty
        )

    def ridge(self, seed: int) -> Problem:
        if self.houses:
            x, y = self._drawn(*self.houses, "ridge_examples", seed)
            x, y = x / x[:PUBLIC].std(dim=0), y - y[:PUBLIC].mean()
        else:
            x, y = self._pictures(TROUSERS_AND_SNEAKERS, "ridge_examples", seed, RIDGE_SIDE)
        x, used = F.normalize(x - x[:PUBLIC].mean(dim=0), dim=1), slice(PUBLIC, -TEST)
        return Problem("ridge", x[used], y[used], self.config.ridge_penalty)

    def _pictures(self, sides: Sides, size: str, seed: int, side: int) -> tuple[Tensor, Tensor]:
        first, second = (
            np.isin(self.images.labels, own) for own in (DIGITS if self.config.packaged else sides)
        )
        either = first | second
        x, y = self._drawn(self.images.images[either], np.where(first, 1, -1)[either], size, seed)
        return F.adaptive_avg_pool2d(x, side).flatten(1), y

    def _drawn(self, x: NDArray, y: NDArray, size: str, seed: int) -> tuple[Tensor, Tensor]:
        if (total := getattr(self.config, size) + PUBLIC + TEST) > len(y):
            raise UsageError(f"{size} can be at most {len(y) - PUBLIC - TEST} with this data.")
        chosen = np.random.default_rng(seed).choice(len(y), total, replace=False)
        return torch.tensor(x[chosen]).to(self.device, torch.float64), torch.tensor(y[chosen]).to(
            self.device, torch.float64
        )


def prepare(config: Config, device: torch.device) -> Inputs:
    images, table = load_images(packaged=config.packaged), config.regression == "housing"
    return Inputs(
        config=config,
        device=torch.device("cpu") if device.type == "mps" else device,  # which has no float64
        data=images.records + (housing.SOURCE.record,) * table,
        images=images,
        houses=housing.load_housing() if table else None,
    )
