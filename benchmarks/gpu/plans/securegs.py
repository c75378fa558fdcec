"""Chapter 19. Anchors grow over hundreds of steps, so a grown scene stands in from the first."""

import math
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from torch import Tensor

from benchmarks.gpu.plan import Part, varying
from benchmarks.gpu.repeats import run_once_for_each
from trustbook.papers.securegs import density, scenes, training
from trustbook.papers.securegs.anchors import Anchors, first_anchors
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.config import Config
from trustbook.papers.securegs.hider import Hider
from trustbook.papers.securegs.rasteriser import Gaussians
from trustbook.papers.securegs.training import Model

NEVER = 1e9  # a gradient that no Gaussian reaches


def parts(full: Config, folder: Path) -> list[Part]:
    return [
        Part(["against_all_pairs", "public_file"]),
        Part(
            ["first_look", "against_hider", "hiding", "payloads"],
            [replace(varying(full, steps=(1, 2)), adds_memory=False)],
            parameters={"tau": NEVER, "hider_tau": NEVER},
            stand_ins="untrained anchors that fill the cover's finest grid, in place of grown ones",
            patches=[
                mock.patch.object(training, "first_anchors", _grown_everywhere),
                mock.patch.object(density, "TRANSPARENT", -1),
                mock.patch.object(scenes, "render", run_once_for_each(_scene, scenes.render)),
                mock.patch.object(Model, "draw", run_once_for_each(_model, Model.draw)),
                mock.patch.object(Hider, "draw", run_once_for_each(_model, Hider.draw)),
            ],
        ),
    ]


def _grown_everywhere(points: Tensor, voxel: float, *rest: Any) -> Anchors:
    """Their Gaussians are shrunk, since training switches many off."""
    anchors = first_anchors(points, voxel / 2 ** (density.LEVELS - 1), *rest)
    return anchors | {"log_scales": anchors["log_scales"] - math.log(2)}


def _scene(gaussians: Gaussians, camera: Camera) -> Hashable:
    return len(gaussians.centres), camera.width


def _model(model: Model | Hider, part: str, camera: Camera) -> Hashable:
    return len(model.positions), part, camera.width
