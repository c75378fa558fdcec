"""Chapter 4: fewer blocks, and two arms that take all the others' steps and checkpoints."""

from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.gpu import dialogues
from benchmarks.gpu.plan import Dimension, Part
from benchmarks.gpu.shapes_only import ShapesOnly
from trustbook.papers.trust_region import experiments
from trustbook.papers.trust_region.arms import Arm, text_arms
from trustbook.papers.trust_region.config import Config

ON_THE_CPU = ("first_look", "walk", "resets", "periods", "toy_world", "small_model")


def parts(full: Config, folder: Path) -> list[Part]:
    blocks, (work, two_arms) = dialogues.both_with_fewer_blocks(full, folder), _two_arms(full)
    return [
        # These launch nothing of their own, at any size.
        Part(
            ON_THE_CPU,
            parameters={**blocks.small, "toy_steps": 16, "small_steps": 2, "small_samples": 2},
            patches=[dialogues.longest_dialogues(full)],
        ),
        Part(
            ("gold_agreement", "language_model"),
            [blocks, work],
            stand_ins=f"{dialogues.DIALOGUES}, and {dialogues.REWARD_MODEL}",
            patches=[
                dialogues.longest_dialogues(full),
                dialogues.scoring_in_chunks_of(8),
                two_arms,
                ShapesOnly(),
            ],
        ),
    ]


def _two_arms(full: Config) -> tuple[Dimension, Any]:
    """A fixed and a soft reference, each with one checkpoint and then with two."""
    arms = text_arms(full)
    reach = (sum(len(arm.checkpoints) for arm in arms) + 1) // 2 - 1
    steps = max(sum(a.checkpoints[-1] for a in arms if a.moves == moves) for moves in (False, True))

    def line(total: int, least: int) -> tuple[int, int]:
        """Two values on the way to `total`."""
        rise = (total - least) // reach
        return total - reach * rise, total - (reach - 1) * rise

    both = zip(line(steps, 8), line(full.sft_steps, 2), strict=True)
    small, large = ({"steps": a, "sft_steps": b} for a, b in both)

    def two(config: Config) -> list[Arm]:
        checkpoints = {"checkpoints": tuple(sorted({small["steps"], config.steps}))}
        kept = ("DPO, fixed", "DPO, soft")
        return [arm.model_copy(update=checkpoints) for arm in arms if arm.title in kept]

    return Dimension(small, large, reach), mock.patch.object(experiments, "text_arms", two)
