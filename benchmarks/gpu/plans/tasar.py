"""Chapter 18, with its real networks, trained for a few steps and attacked on a few clips."""

from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from benchmarks.gpu.plan import Dimension, Part, varying
from trustbook.data.datasets.motion_capture import load_capture
from trustbook.papers.tasar import attack_setup
from trustbook.papers.tasar.attack_setup import TEST_SHARE, AttackSetup
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.training import BATCH, train

FEW_STEPS, MORE_STEPS = 2, 6
_success = AttackSetup.success


def parts(full: Config, folder: Path) -> list[Part]:
    steps = full.epochs * ((1 - TEST_SHARE) * len(load_capture().labels) // BATCH)
    attacks = varying(full, iterations=(1, 2), head_steps=(2, 4))
    longer = Dimension(
        {**attacks.small, "epochs": FEW_STEPS},
        {**attacks.large, "epochs": MORE_STEPS},
        max(attacks.reach, (steps - FEW_STEPS) / (MORE_STEPS - FEW_STEPS)),
    )
    return [
        Part(
            ["first_look", "mixtures", "identities", "smoothness", "transfer", "defence"],
            [longer, varying(full, clips=(2, 3))],
            patches=[
                mock.patch.object(attack_setup, "train", _one_step_for_each_epoch),
                mock.patch.object(AttackSetup, "success", _success_on_every_clip),
            ],
        )
    ]


def _one_step_for_each_epoch(
    network: nn.Module, clips: Tensor, labels: Tensor, *rest: Any
) -> nn.Module:
    return train(network, clips[:BATCH], labels[:BATCH], *rest)


def _success_on_every_clip(setup: AttackSetup, victim: str, moved: Tensor) -> float:
    """A barely trained victim may get no clip right, and would then not be run."""
    setup._right[victim] = torch.arange(len(moved), device=moved.device)
    return _success(setup, victim, moved)
