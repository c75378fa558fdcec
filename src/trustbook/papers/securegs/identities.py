"""Two checks that hold at any size: of the rasteriser, and of the public file."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from trustbook.data.formats.ply import read_ply
from trustbook.measuring.experiment import Outcome, Row
from trustbook.papers.securegs import method
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.inputs import Inputs
from trustbook.papers.securegs.method import HiddenCentres, Steps
from trustbook.papers.securegs.public_file import ANCHORS, WEIGHTS, load_public, save_public
from trustbook.papers.securegs.rasteriser import Gaussians, all_pairs, project, tiled
from trustbook.papers.securegs.scenes import SUNK, SceneSetup
from trustbook.papers.securegs.training import Model, Plan, train

COUNT, SIDE, TILES = 150, 22, (1, 4, 5, 32)
BRIEF = {"side": 16, "views": 6, "points": 600, "steps": 10, "growths": 1}


def against_all_pairs(inputs: Inputs, seed: int) -> Outcome:
    """Real points with random shapes, in float64: the image, and five gradients."""
    rng = np.random.default_rng(seed)
    some, camera = (
        inputs.cover[rng.permutation(len(inputs.cover.points))[:COUNT]],
        Camera.on_ring(seed, SIDE),
    )
    shapes = (rng.uniform(0.01, 0.3, (COUNT, 3)), rng.normal(size=(COUNT, 4)), rng.random(COUNT))
    leaves = [
        torch.tensor(own).double().requires_grad_() for own in (some.points, *shapes, some.colours)
    ]
    gaussians, weights = Gaussians(*leaves), torch.tensor(rng.normal(size=(SIDE, SIDE, 3)))

    def with_gradients(image: Tensor) -> list[Tensor]:
        return [image, *torch.autograd.grad((weights * image).sum(), leaves, retain_graph=True)]

    splats, shuffled = project(gaussians, camera), gaussians[torch.tensor(rng.permutation(COUNT))]
    fields = ("centres", "covariances", "opacities", "colours")
    backwards = replace(splats, **{name: getattr(splats, name).flip(0) for name in fields})
    images = [("tiled", tiled(project(shuffled, camera), tile)) for tile in TILES]
    expected = with_gradients(all_pairs(splats))
    rows = [
        {"arm": arm, "error": ((own - wanted).norm() / wanted.norm()).item()}
        for arm, image in [*images, ("furthest first", tiled(backwards))]
        for own, wanted in zip(with_gradients(image), expected, strict=True)
    ]
    return Outcome(rows)


def public_file(
    inputs: Inputs, seed: int, *, hidden_centres: HiddenCentres = method.hidden_centres
) -> Outcome:
    """A briefly trained scene with a secret, saved and opened again beside one without."""
    config = inputs.config.model_copy(update=BRIEF)
    setup = SceneSetup(inputs.cover, inputs.secret, config, seed, torch.device("cpu"))
    clean, hiding = (
        train(setup.cover, plan, config, seed, Steps(hidden_centres))
        for plan in (Plan(), Plan(setup.secrets[SUNK].train))
    )
    (_, usual), (opened, fields) = map(_saved_and_opened, (clean, hiding))
    rounded = replace(opened, anchors={k: own.half().float() for k, own in opened.anchors.items()})
    rows: list[Row] = [{"arm": "fields", "error": len(fields ^ usual)}]
    for camera in setup.cover.train.cameras:
        rows += [
            {
                "arm": arm,
                "error": (own.draw("cover", camera) - hiding.draw("cover", camera))
                .abs()
                .max()
                .item(),
            }
            for arm, own in {"opened": opened, "half precision": rounded}.items()
        ]
    return Outcome(rows)


def _saved_and_opened(model: Model) -> tuple[Model, set[str]]:
    """With the names of all that the files hold."""
    with tempfile.TemporaryDirectory() as folder:
        save_public(model, folder)
        vertices, opened = (
            read_ply(ANCHORS, Path(folder, ANCHORS).read_bytes()),
            load_public(folder),
        )
        with np.load(Path(folder, WEIGHTS)) as weights:
            return opened, {*(vertices.dtype.names or ()), *weights}
