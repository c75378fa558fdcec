"""What passes between a chapter's `experiments.py` and the seed loop."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from numpy.typing import NDArray

from trustbook.data.record import DataRecord
from trustbook.measuring.parameters import ChapterConfig
from trustbook.models.record import ModelRecord

if TYPE_CHECKING:  # judging a record needs no PyTorch
    import torch

ConfigT = TypeVar("ConfigT", bound=ChapterConfig)
Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Prepared(Generic[ConfigT]):
    """What all seeds share. It must not depend on `seed` or `n_seeds`, or resuming would lie."""

    config: ConfigT
    device: "torch.device"
    data: tuple[DataRecord, ...] = ()
    models: tuple[ModelRecord, ...] = ()


@dataclass(frozen=True)
class Outcome:
    """One seed of one experiment: tidy rows, and arrays to look at that decide no claim."""

    rows: list[Row]
    exhibits: dict[str, NDArray] = field(default_factory=dict)


Experiment = Callable[..., Outcome]
ExperimentT = TypeVar("ExperimentT", bound=Experiment)


def seeds_shifted_by(shift: int) -> Callable[[ExperimentT], ExperimentT]:
    """For an experiment that was designed after the chapter's usual seeds had been seen."""

    def mark(experiment: ExperimentT) -> ExperimentT:
        vars(experiment)["seed_shift"] = shift
        return experiment

    return mark


def seeds_of(experiment: Experiment, first: int, count: int) -> list[int]:
    start = first + getattr(experiment, "seed_shift", 0)
    return list(range(start, start + count))
