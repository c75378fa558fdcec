"""This chapter on a reader's table of people."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from trustbook.data.datasets.people import RACES
from trustbook.data.formats.measurements import Measurements, read_measurements
from trustbook.data.formats.reading import Reading, tally
from trustbook.errors import UsageError
from trustbook.measuring.own_data import Sizes
from trustbook.papers.exoc import inputs
from trustbook.papers.exoc.config import Config
from trustbook.papers.exoc.graphs import OUTCOME, RACE, Graph, Node

USE = (
    "The table takes Law School's place, with its graph: the group and one latent "
    "cause every feature and the outcome. The simulator and Adult stay ours."
)
FEWEST, FEWEST_IN_A_GROUP = 400, 20


def read(path: Path) -> Reading[Measurements]:
    reading = read_measurements(path, grouped=True)
    counts = pd.Series(reading.content.groups).value_counts()
    if not 2 <= len(counts) <= len(RACES):
        raise UsageError(
            f"{path}: 'group' must take two or three values, and takes {tally(counts.to_dict())}."
        )
    reading = reading.needing(FEWEST, counts.sum(), "rows")
    return reading.needing(FEWEST_IN_A_GROUP, counts.min(), "rows in each group")


def fit(sizes: Sizes, table: Measurements) -> None:
    sizes.at_most(len(table.outcome), "students")


def prepare(config: Config, device: torch.device, reading: Reading[Measurements]) -> inputs.Inputs:
    table, parents = reading.content, ("K", RACE)
    groups = pd.Series(table.groups)
    # Numbered, so that no heading can clash with a name in the graph.
    features = _standardised(table.features).set_axis(range(table.features.shape[1]), axis=1)
    people = features.add_prefix("feature ")
    nodes = [Node(name, "normal", parents) for name in people]
    people[RACE] = groups.map(groups.value_counts().index.get_loc)
    if table.outcome.nunique() == 2:
        people[OUTCOME] = (table.outcome == table.outcome.max()).astype(float)
        nodes.append(Node(OUTCOME, "bernoulli", parents))
    else:
        people[OUTCOME] = _standardised(table.outcome)
        nodes.append(Node(OUTCOME, "unit normal", parents, intercept=False))
    ours = inputs.prepare(config, device)
    return replace(
        ours, students=people, graph=Graph(("K",), tuple(nodes)), data=(reading.record, *ours.data)
    )


def _standardised(values: pd.DataFrame | pd.Series) -> pd.DataFrame:
    return (values - values.mean()) / values.std()
