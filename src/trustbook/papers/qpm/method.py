"""The diversity loss, the program's constants and SID. Maps are (images, features, positions)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

DiversityLoss = Callable[[Tensor, Tensor], Tensor]
Affinities = Callable[[Tensor, Tensor], Tensor]
Similarities = Callable[[Tensor, int], Tensor]
Localities = Callable[[Tensor, Tensor], Tensor]
Sid = Callable[[Tensor], Tensor]


def diversity_loss(maps: Tensor, weights: Tensor) -> Tensor:
    """`weights` holds the row of each image's predicted class."""
    features = maps.mean(dim=2)
    strength = features / features.amax(dim=1, keepdim=True).clamp(min=1e-5)
    importance = weights.abs() / (weights.norm(dim=1, keepdim=True) + 1e-5)
    claims = maps.softmax(dim=2) * (strength * importance)[..., None]
    return -claims.max(dim=1).values.sum(dim=1).mean()


def affinities(features: Tensor, labels: Tensor) -> Tensor:
    """(features, classes): each feature's correlation with being in each class, scaled to ±1."""
    members = F.one_hot(labels).to(features)
    first, second = (F.normalize(own - own.mean(dim=0), dim=0) for own in (features, members))
    correlations = first.T @ second
    return correlations / correlations.abs().max()


def localities(features: Tensor, peaks: Tensor) -> Tensor:
    """How sharply each feature peaks when it is active, centred and scaled to ±1."""
    sharpness = (peaks * features).sum(dim=0) / features.sum(dim=0)
    low, high = sharpness.quantile(0.25), sharpness.quantile(0.75)
    clipped = sharpness.clamp(low - 1.5 * (high - low), high + 1.5 * (high - low))
    centred = clipped - clipped.mean()
    return centred / centred.abs().max().clamp(min=1e-12)


def enough_unalike(alike: Tensor, pool: int) -> bool:
    """Greedily: take the feature with the fewest look-alikes, and strike those out."""
    left = torch.ones_like(alike[0])
    for _ in range(pool):
        if not left.any():
            return False
        chosen = (alike @ left).masked_fill(left == 0, len(left)).argmin()
        left *= 1 - alike[chosen]
        left[chosen] = 0
    return True


def similarities(affinity: Tensor, pool: int) -> Tensor:
    """Cosines between rows, ignored below the least ε at which a whole pool can be unalike."""
    unit = F.normalize(affinity, dim=1)
    cosines = (unit @ unit.T).relu().fill_diagonal_(0)
    low, epsilon = 0.0, 1.0
    for _ in range(12):  # bisection
        middle = (low + epsilon) / 2
        enough = enough_unalike((cosines >= middle).to(cosines), pool)
        low, epsilon = (low, middle) if enough else (middle, epsilon)
    kept = cosines * (cosines >= epsilon)
    return kept / kept.max().clamp(min=1e-12)


def sid(maps: Tensor) -> Tensor:
    """For each image, how little its maps overlap: from 1/features if all are equal, to 1."""
    scaled = maps / maps.abs().mean(dim=2, keepdim=True).clamp(min=1e-5)
    return scaled.softmax(dim=2).amax(dim=1).sum(dim=1) / maps.shape[1]


@dataclass(frozen=True)
class Steps:
    """Those that make the program's three constants."""

    affinities: Affinities = affinities
    localities: Localities = localities
    similarities: Similarities = similarities


_MAPS = (torch.arange(48.0).view(4, 3, 4) ** 2).sin().relu() * 3

PROBES: dict[str, Callable[[Any], Any]] = {
    "diversity_loss": lambda step: step(_MAPS, _MAPS[..., 0] - 1),
    "affinities": lambda step: step(_MAPS.mean(dim=2), torch.tensor([0, 1, 1, 2])),
    "localities": lambda step: step(_MAPS.mean(dim=2), _MAPS.softmax(dim=2).amax(dim=2)),
    "similarities": lambda step: step(_MAPS.flatten(0, 1) - 1, 3),
    "sid": lambda step: step(_MAPS),
}
