"""GS-Hider (Zhang et al., 2024): render a map of features, and decode both scenes from that."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from trustbook.models.networks import seeded
from trustbook.papers.securegs.anchors import first_anchors
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.config import Config
from trustbook.papers.securegs.density import TRANSPARENT, rows_of
from trustbook.papers.securegs.fidelity import picture_loss
from trustbook.papers.securegs.optimiser import GrowingAdam, Pull, growth_steps
from trustbook.papers.securegs.rasteriser import Gaussians, project, render, tiled
from trustbook.papers.securegs.scenes import Subject, Views

CHANNELS, SHRINK = 16, 1.6
RATES = {"centres": 0.004, "log_scales": 0.02, "rotations": 0.01, "logits": 0.05, "features": 0.02}


@dataclass
class Hider:
    table: dict[str, Tensor]
    decoders: nn.ModuleDict

    @property
    def gaussians(self) -> Gaussians:
        own = self.table
        opacities, scales = own["logits"].sigmoid(), own["log_scales"].exp()
        return Gaussians(own["centres"], scales, own["rotations"], opacities, own["features"])

    @property
    def positions(self) -> Tensor:
        return self.table["centres"]

    def draw(self, part: str, camera: Camera) -> Tensor:
        return self.decode(part, render(self.gaussians, camera))

    def decode(self, part: str, features: Tensor) -> Tensor:
        return self.decoders[part](features[None].permute(0, 3, 1, 2))[0].permute(1, 2, 0)


def train_hider(cover: Subject, secret: Views, config: Config, seed: int) -> Hider:
    """It starts on the cover's points, with as many Gaussians as SecureGS's first anchors have."""
    points = cover.gaussians.centres
    anchors = first_anchors(points, config.voxel, config.offsets, seed)
    count = config.offsets * len(anchors["positions"])
    with seeded(seed):
        decoders = nn.ModuleDict(
            {part: _decoder(config.hider_width) for part in ("cover", "secret")}
        )
        centres = points[torch.randperm(len(points))[:count]]
        features = 0.3 * torch.randn(len(centres), CHANNELS).to(points)
    start = {
        "centres": centres,
        "log_scales": torch.full_like(centres, math.log(config.voxel / 4)),
        "rotations": centres.new_ones(len(centres), 4),
        "logits": centres.new_full((len(centres),), -1),
        "features": features,
    }
    rates: dict[nn.Module, float] = {decoders.to(points.device): config.hider_lr}
    point_rates = {name: config.hider_point_rate * own for name, own in RATES.items()}
    optimiser = GrowingAdam(start, point_rates, rates, config.steps)
    model, pull = Hider(optimiser.tables, decoders), Pull(len(centres), points.device)
    growths, rng = growth_steps(config), np.random.default_rng([seed, 1])
    for step, turn in enumerate(rng.permutation(config.steps) % len(cover.train.cameras), start=1):
        splats = project(model.gaussians, cover.train.cameras[turn])
        splats.centres.retain_grad()
        image = tiled(splats)
        shown = picture_loss(model.decode("cover", image), cover.train.images[turn])
        optimiser.step(
            shown
            + config.hider_weight * picture_loss(model.decode("secret", image), secret.images[turn])
        )
        pull.add(splats, step)
        if step in growths:
            _split(optimiser, pull, config.hider_tau, rng)
            pull = Pull(len(model.positions), points.device)
    for tensor in (*model.table.values(), *decoders.parameters()):
        tensor.requires_grad_(False)
    return model


@torch.no_grad()
def _split(optimiser: GrowingAdam, pull: Pull, tau: float, rng: np.random.Generator) -> None:
    """Drop the transparent Gaussians, and split those whose pull is above `tau` in two."""
    table, kept = optimiser.tables, pull.opacity >= TRANSPARENT
    parents = (kept & (pull.mean > tau)).nonzero()[:, 0]
    children = rows_of(table, parents.repeat(2))
    noise = torch.tensor(rng.normal(size=(2 * len(parents), 3))).to(table["centres"])
    children["centres"] += noise * children["log_scales"].exp().mean(dim=1, keepdim=True)
    children["log_scales"] -= math.log(SHRINK)
    optimiser.replace_rows(kept.index_fill(0, parents, False), children)


def _decoder(width: int) -> nn.Module:
    sizes = zip([CHANNELS, *[width] * 4], [*[width] * 4, 3], strict=True)
    layers = [own for a, b in sizes for own in (nn.Conv2d(a, b, 3, padding=1), nn.ReLU())]
    return nn.Sequential(*layers[:-1])
