"""What passes between a chapter's `experiments.py` and the seed loop."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import torch
from numpy.typing import NDArray

from trustbook.evidence.result import DataRecord, ModelRecord
from trustbook.notebook.config import ChapterConfig

ConfigT = TypeVar("ConfigT", bound=ChapterConfig)
Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Prepared(Generic[ConfigT]):
    """What all seeds share. It must not depend on `seed` or `n_seeds`, or resuming would lie."""

    config: ConfigT
    device: torch.device
    data: tuple[DataRecord, ...] = ()
    models: tuple[ModelRecord, ...] = ()


@dataclass(frozen=True)
class Outcome:
    """One seed of one experiment: tidy rows, and arrays to look at that decide no claim."""

    rows: list[Row]
    exhibits: dict[str, NDArray] = field(default_factory=dict)
