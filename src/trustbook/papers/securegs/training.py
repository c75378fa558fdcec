"""Training anchors to show a cover through the public decoder, and a secret through the private."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from trustbook.papers.securegs import density
from trustbook.papers.securegs.anchors import Anchors, Decoder, first_anchors
from trustbook.papers.securegs.bits import Message
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.config import Config
from trustbook.papers.securegs.fidelity import picture_loss
from trustbook.papers.securegs.method import Steps
from trustbook.papers.securegs.optimiser import GrowingAdam, Pull, growth_steps
from trustbook.papers.securegs.rasteriser import project, render, tiled
from trustbook.papers.securegs.scenes import Subject, Views

RATES = {"features": 0.03, "offsets": 0.03, "log_scales": 0.01}
VOLUME_WEIGHT = 0.01


@dataclass(frozen=True)
class Plan:
    """What to hide, and the weight of its loss. With nothing, the model is Scaffold-GS."""

    secret: Views | None = None
    weight: float = 1
    messages: Sequence[Message] = ()


@dataclass
class Model:
    anchors: Anchors
    decoders: dict[str, Decoder]  # "cover", which is public, and perhaps "secret"

    @property
    def positions(self) -> Tensor:
        return self.anchors["positions"]

    def draw(self, part: str, camera: Camera) -> Tensor:
        return render(self.decoders[part](self.anchors, camera), camera)


def train(cover: Subject, plan: Plan, config: Config, seed: int, steps: Steps) -> Model:
    """The first anchors lie on the cover's points. Any that the secret needs must be grown."""
    points = cover.gaussians.centres
    views, decoders = {"cover": cover.train}, {"cover": Decoder(config.offsets, seed)}
    if plan.secret:
        views["secret"] = plan.secret
        decoders["secret"] = Decoder(config.offsets, seed, steps.hidden_centres)
    networks = nn.ModuleList([*decoders.values(), *plan.messages]).to(points.device)
    start = first_anchors(points, config.voxel, config.offsets, seed)
    parts = [part for own in decoders.values() for part in (own.blend, *own.networks.values())]
    rates = dict.fromkeys([*parts, *plan.messages], config.lr)
    if plan.secret:
        # At the usual rate, a black background can switch off all the private Gaussians for good.
        rates[decoders["secret"].networks["opacity"]] = config.private_opacity_lr
        rates[decoders["secret"].networks["offset"]] = config.private_offset_lr
    optimiser = GrowingAdam(start, RATES, rates, config.steps)
    model, weights = Model(optimiser.tables, decoders), {"cover": 1, "secret": plan.weight}
    control, rng = _DensityControl(model, config, steps), np.random.default_rng([seed, 1])
    growths = growth_steps(config)
    for step, turn in enumerate(rng.permutation(config.steps), start=1):
        features = model.anchors["features"]
        losses = [config.message_weight * own.loss(features) for own in plan.messages]
        drawn = {}
        for part, own in views.items():
            camera, target = (each[turn % len(each)] for each in (own.cameras, own.images))
            gaussians = decoders[part](model.anchors, camera)
            drawn[part] = splats = project(gaussians, camera)
            splats.centres.retain_grad()
            x, y, z = gaussians.scales.index_select(0, splats.sources).T
            volume = (x * y * z).sum() / max(1, len(x))
            own_loss = picture_loss(tiled(splats), target) + VOLUME_WEIGHT * volume
            losses.append(weights[part] * own_loss)
        optimiser.step(torch.stack(losses).sum())
        for part, splats in drawn.items():
            control.pulls[part].add(splats, step)
        if step in growths:
            control.grow_and_prune(optimiser, camera)
    for tensor in (*model.anchors.values(), *networks.parameters()):
        tensor.requires_grad_(False)
    return model


class _DensityControl:
    """Grows and prunes, from the cover's and the secret's gradients kept apart."""

    def __init__(self, model: Model, config: Config, steps: Steps) -> None:
        self._model, self._config, self._steps = model, config, steps
        self._secrets_own = model.positions[:0]
        self._start_afresh()

    @torch.no_grad()
    def grow_and_prune(self, optimiser: GrowingAdam, camera: Camera) -> None:
        model, config = self._model, self._config
        anchors, before = model.anchors, len(model.positions)
        centres = {part: own(anchors, camera).centres for part, own in model.decoders.items()}
        opacities = torch.stack([own.opacity for own in self.pulls.values()]).sum(dim=0)
        kept = ~density.transparent(opacities, config.offsets)
        threshold: Tensor | float = config.tau
        if "secret" in centres:
            points = density.GrowthPoints(centres["secret"], self.pulls["secret"].mean / config.tau)
            grown = density.grow(anchors, points, config)
            self._secrets_own = torch.cat([self._secrets_own, grown["positions"]])
            anchors = density.joined(anchors, grown)
        if len(self._secrets_own):
            region = self._steps.secret_region(self._secrets_own, 1.5 * config.voxel)
            threshold = self._steps.thresholds(centres["cover"], region, config.tau, config.r_down)
        points = density.GrowthPoints(centres["cover"], self.pulls["cover"].mean / threshold)
        anchors = density.joined(anchors, density.grow(anchors, points, config))
        optimiser.replace_rows(kept, {name: own[before:] for name, own in anchors.items()})
        self._start_afresh()

    def _start_afresh(self) -> None:
        positions, every = self._model.positions, {"cover": 1, "secret": self._config.secret_every}
        count = len(positions) * self._config.offsets
        self.pulls = {
            part: Pull(count, positions.device, every[part], self._steps.accumulate)
            for part in self._model.decoders
        }
