"""Scaffold-GS's anchors (Lu et al., 2024), and the networks that turn them into Gaussians."""

import math

import torch
from torch import Tensor, nn

from trustbook.models.networks import mlp
from trustbook.papers.securegs.cameras import DISTANCE, Camera
from trustbook.papers.securegs.method import HiddenCentres
from trustbook.papers.securegs.rasteriser import Gaussians

FEATURES, FIRST_OPACITY = 32, 0.4
# For each anchor: positions (3), features (32), log_scales (6) and the cover's offsets (k, 3).
Anchors = dict[str, Tensor]


def new_anchors(positions: Tensor, features: Tensor, size: float, offsets: int) -> Anchors:
    return {
        "positions": positions,
        "features": features,
        "log_scales": positions.new_full((len(positions), 6), math.log(size)),
        "offsets": positions.new_zeros(len(positions), offsets, 3),
    }


def first_anchors(points: Tensor, voxel: float, offsets: int, seed: int) -> Anchors:
    """One in each voxel that holds a point."""
    positions = voxel * (points / voxel).round().unique(dim=0)
    features = torch.randn(len(positions), FEATURES, generator=torch.Generator().manual_seed(seed))
    return new_anchors(positions, 0.1 * features.to(positions), voxel, offsets)


def blended(features: Tensor, weights: Tensor) -> Tensor:
    """Each feature mixed with two coarser copies, made of every second and every fourth number."""
    copies = (features[:, ::stride].repeat(1, stride) for stride in (1, 2, 4))
    return (torch.stack(list(copies)) * weights.T[..., None]).sum(dim=0)


class Decoder(nn.Module):
    """The public one uses the stored offsets. One that is given `place` predicts its own."""

    def __init__(self, offsets: int, seed: int, place: HiddenCentres | None = None) -> None:
        super().__init__()
        sizes = {"opacity": 1, "colour": 3, "scale": 3, "rotation": 4} | (
            {"offset": 3} if place else {}
        )
        first_seed = 16 * seed + 8 * bool(place)
        self.networks = nn.ModuleDict(
            {
                name: mlp([FEATURES + 4, FEATURES, offsets * size], first_seed + i)
                for i, (name, size) in enumerate(sizes.items())
            }
        )
        self.blend = mlp([4, FEATURES, 3], first_seed + len(sizes))
        if place:  # a Gaussian that starts switched off gets no gradient
            nn.init.constant_(self.networks["opacity"].get_parameter("2.bias"), FIRST_OPACITY)
        self._offsets, self._place = offsets, place

    def forward(self, anchors: Anchors, camera: Camera) -> Gaussians:
        """Anchor by anchor. A Gaussian whose opacity is not above zero is never drawn."""
        positions, scales = anchors["positions"], anchors["log_scales"].exp()
        ray = positions - camera.position.to(positions)
        distance = ray.norm(dim=1, keepdim=True)
        view = torch.cat([ray / distance, distance / DISTANCE - 1], dim=1)
        features = blended(anchors["features"], self.blend(view).softmax(dim=1))
        given = torch.cat([features, view], dim=1)
        said = {k: own(given).unflatten(1, (self._offsets, -1)) for k, own in self.networks.items()}
        if self._place:
            centres = self._place(positions, said["offset"])
        else:
            centres = positions[:, None] + anchors["offsets"] * scales[:, None, :3]
        parts = (
            centres,
            scales[:, None, 3:] * said["scale"].sigmoid(),
            said["rotation"],
            said["opacity"][..., 0].tanh(),
            said["colour"].sigmoid(),
        )
        return Gaussians(*(own.flatten(0, 1) for own in parts))
