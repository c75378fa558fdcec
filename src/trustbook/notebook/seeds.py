"""The seed loop: progress, and reuse of finished seeds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from trustbook.notebook.experiment import Outcome, Prepared
from trustbook.notebook.resume import SavedSeeds

Experiment = Callable[..., Outcome]


@dataclass(frozen=True)
class Measured:
    rows: pd.DataFrame
    exhibits: dict[str, NDArray]  # the first seed's
    reused: int


def run_seeds(
    experiment: Experiment,
    prepared: Prepared,
    seeds: range,
    method: Mapping[str, Any],
    saved: SavedSeeds | None = None,
) -> Measured:
    rows, exhibits, reused = [], {}, 0
    for seed in tqdm(seeds, desc=experiment.__name__, unit="seed", mininterval=2, ncols=80):
        outcome = saved.load(seed) if saved else None
        if outcome:
            reused += 1
        else:
            outcome = experiment(prepared, seed, **method)
            if saved:
                saved.save(seed, outcome)
        rows += [{"seed": seed, **row} for row in outcome.rows]
        if seed == seeds[0]:
            exhibits = outcome.exhibits
    return Measured(pd.DataFrame(rows), exhibits, reused)
