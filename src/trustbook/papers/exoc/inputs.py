"""The two tables, and the simulator that is made to resemble the first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from trustbook.data.datasets import people
from trustbook.measuring.experiment import Prepared
from trustbook.papers.exoc.config import Config
from trustbook.papers.exoc.graphs import LAW, Graph
from trustbook.papers.exoc.people import People, Simulator
from trustbook.papers.exoc.scoring import Split


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    students: pd.DataFrame
    adults: pd.DataFrame
    simulator: Simulator
    graph: Graph = LAW  # of `students`

    def law(self, seed: int) -> Split:
        return self._sampled(self.students, self.config.students, seed)

    def adult(self, seed: int) -> Split:
        return self._sampled(self.adults, self.config.adults, seed)

    def simulated(self, seed: int) -> Split:
        count = max(self.config.students, self.config.population)
        table, worlds = self.simulator.draw(count, np.random.default_rng(seed))
        return self._split(table, self.config.students, worlds)

    def _sampled(self, table: pd.DataFrame, rows: int, seed: int) -> Split:
        count = min(len(table), max(rows, self.config.population))
        return self._split(table.sample(count, random_state=seed), rows)

    def _split(self, table: pd.DataFrame, rows: int, worlds: Sequence[pd.DataFrame] = ()) -> Split:
        cut = round(rows * (1 - self.config.test_share))
        others = [People.of(world, self.device)[cut:] for world in worlds]
        return Split(People.of(table, self.device), cut, rows, others)


def prepare(config: Config, device: torch.device) -> Inputs:
    students, adults = people.load_law_school(), people.load_adult()
    # The graph gives these a variance of 1, so they need a scale near that.
    numbers = adults[["education", "hours"]]
    adults = adults.assign(**(numbers - numbers.mean()) / numbers.std())
    return Inputs(
        config=config,
        device=device,
        data=(people.SOURCE.record,),
        students=students,
        adults=adults.astype({"marriage": "category", "occupation": "category"}),
        simulator=Simulator.like(students),
    )
