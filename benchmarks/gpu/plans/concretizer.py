"""Chapter 17. Its sizes depend on each crop and on the masks, so both are held still."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from benchmarks.gpu.plan import Part, varying
from trustbook.papers.concretizer import attacks, decoders
from trustbook.papers.concretizer.config import Config
from trustbook.papers.concretizer.decoders import surviving
from trustbook.papers.concretizer.method import Mask
from trustbook.papers.concretizer.metrics import compare, f1_of_subsets
from trustbook.papers.concretizer.scenes import Scan, Scene, draw_scenes

CROPS_RANKED = 20


def parts(full: Config, folder: Path) -> list[Part]:
    # Every crop is trained on in both runs, so its pairs are found once, as they are at `full`.
    longer = varying(
        full,
        train_crops=(1, 2),
        tuning_crops=(1, 2),
        test_crops=(1, 2),
        backbone_steps=(1, 12),
        steps=(1, 12),
        block_steps=(1, 22),
    )
    return [
        Part(["against_dense", "shrinkage", "erosion", "dispersion"]),
        Part(
            ["first_look", "restoration", "residual_backbone", "defences"],
            [longer],
            stand_ins="copies of one crop at the upper quartile of size, and masks that pass all",
            patches=[
                mock.patch.object(attacks, "draw_scenes", _copies_of_a_large_crop),
                mock.patch.object(attacks, "compare", _compare_one_point),
                mock.patch.object(attacks, "f1_of_subsets", _f1_of_one_point),
                *(
                    mock.patch.object(own, "surviving", _all_surviving)
                    for own in (attacks, decoders)
                ),
            ],
        ),
    ]


def _copies_of_a_large_crop(
    scans: Sequence[Scan], count: int, config: Config, rng: Any, device: torch.device
) -> list[Scene]:
    drawn = draw_scenes(scans, CROPS_RANKED, config, np.random.default_rng(0), torch.device("cpu"))
    large = sorted(drawn, key=lambda own: len(own.sites))[3 * CROPS_RANKED // 4]
    return [large.to(device) for _ in range(count)]


def _all_surviving(mask: Mask, logits: Tensor, threshold: float) -> Tensor:
    return surviving(lambda *given: mask(*given).fill_(True), logits, threshold)


def _compare_one_point(restored: Tensor, true: Tensor, tolerance: float) -> dict[str, float]:
    """The same reads, without the CPU's search for neighbours."""
    return compare(restored[:1], true[:1], tolerance)


def _f1_of_one_point(points: Tensor, subsets: Tensor, true: Tensor, tolerance: float) -> NDArray:
    return f1_of_subsets(points[:1], subsets[:, :1], true[:1], tolerance)
