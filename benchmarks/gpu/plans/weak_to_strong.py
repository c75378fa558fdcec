"""Chapter 7: a student with fewer blocks, the real teachers, and fewer pairs."""

from pathlib import Path
from typing import Any
from unittest import mock

import torch

from benchmarks.gpu import dialogues
from benchmarks.gpu.plan import Part, fewer_blocks, varying
from benchmarks.gpu.shapes_only import ShapesOnly
from trustbook.papers.weak_to_strong import inputs, tuned
from trustbook.papers.weak_to_strong.config import Config

EXPERIMENTS = ("first_look", "small_table", "reward_models", "policies", "remedies")


def parts(full: Config, folder: Path) -> list[Part]:
    return [
        Part(
            EXPERIMENTS,
            [fewer_blocks(full, folder), varying(full, pairs=(16, 32), policy_pairs=(16, 32))],
            stand_ins=f"{dialogues.DIALOGUES}, and teachers that are sure of every pair",
            patches=[
                dialogues.longest_dialogues(full, inputs),
                dialogues.scoring_in_chunks_of(16),
                _sure_models(),
                ShapesOnly(),
            ],
        )
    ]


def _sure_models() -> Any:
    """So no pair is filtered out, and no two teachers give the same lesson."""
    comparing, generator = tuned._comparing, torch.Generator().manual_seed(0)

    def sure(*arguments: Any) -> Any:
        margins = comparing(*arguments)
        return lambda pairs: 2 + margins(pairs).uniform_(generator=generator)

    return mock.patch.object(tuned, "_comparing", sure)
