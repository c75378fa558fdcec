"""A table of people as tensors, and a simulator whose counterfactuals are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from trustbook.data.datasets.people import RACES
from trustbook.papers.exoc.graphs import ONE_HOT, OUTCOME, RACE

MEASURES = ["GPA", "LSAT", OUTCOME]


@dataclass(frozen=True)
class People:
    """Each variable is (width, people). A category is one-hot."""

    variables: dict[str, Tensor]

    @classmethod
    def of(cls, table: pd.DataFrame, device: torch.device) -> "People":
        variables = {
            str(name): torch.tensor(_columns(own).T, dtype=torch.float32, device=device)
            for name, own in table.items()
        }
        groups = F.one_hot(variables[RACE][0].long(), len(RACES)).T.float()
        return cls({**variables, ONE_HOT: groups})

    def __getitem__(self, rows: slice) -> "People":
        return People({name: own[:, rows] for name, own in self.variables.items()})

    def __len__(self) -> int:
        return self.outcome.shape[0]

    @property
    def outcome(self) -> Tensor:
        return self.variables[OUTCOME][0]

    @property
    def groups(self) -> Tensor:
        """(people, races), one-hot."""
        return self.variables[ONE_HOT].T

    @property
    def features(self) -> Tensor:
        """(people, features): all but race and the outcome."""
        left_out = (RACE, ONE_HOT, OUTCOME)
        return torch.cat([own for name, own in self.variables.items() if name not in left_out]).T


def _columns(values: pd.Series) -> NDArray:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return pd.get_dummies(values).to_numpy(float)
    return values.to_numpy(float)[:, None]


@dataclass(frozen=True)
class Simulator:
    """Each measure is its race's mean, plus a loading times K, plus noise of its own."""

    shares: NDArray  # of each race
    means: NDArray  # (races, measures)
    loadings: NDArray
    noise: NDArray

    @classmethod
    def like(cls, law: pd.DataFrame) -> "Simulator":
        """With the table's group means, and its covariance within groups."""
        groups = law.groupby(RACE)[MEASURES]
        within = (law[MEASURES] - groups.transform("mean")).cov().to_numpy()
        # With one factor, the covariance of two measures is the product of their loadings.
        squared = np.array(
            [
                within[i, j] * within[i, k] / within[j, k]
                for i, j, k in [(0, 1, 2), (1, 0, 2), (2, 0, 1)]
            ]
        )
        shares = (groups.size() / len(law)).to_numpy()
        return cls(
            shares, groups.mean().to_numpy(), squared**0.5, (within.diagonal() - squared) ** 0.5
        )

    def draw(self, count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
        """Some people, and the same people had they all been of each race in turn."""
        background = rng.normal(size=(count, 1)) * self.loadings
        background = background + rng.normal(size=background.shape) * self.noise

        def world(races: NDArray) -> pd.DataFrame:
            return pd.DataFrame(self.means[races] + background, columns=MEASURES).assign(race=races)

        actual = world(rng.choice(len(RACES), count, p=self.shares))
        return actual, [world(np.full(count, race)) for race in range(len(RACES))]
