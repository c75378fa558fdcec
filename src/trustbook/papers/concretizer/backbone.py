"""The network under attack. Its job is to find the coarse cells that hold an obstacle."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trustbook.models.networks import seeded
from trustbook.papers.concretizer.config import Config
from trustbook.papers.concretizer.pairs import Pairs, PairsByOffset
from trustbook.papers.concretizer.scenes import Scene
from trustbook.papers.concretizer.sparse import Layer, Sites, convolve
from trustbook.papers.concretizer.training import train

OBSTACLE_VOXELS = 3


class Map(NamedTuple):
    sites: Sites
    features: Tensor


class Residual(nn.Module):
    """Two submanifold layers, with a connection that skips both."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Layer(width, width), Layer(width, width)

    def forward(self, features: Tensor, pairs: Pairs | PairsByOffset) -> Tensor:
        change = convolve(self.first(features, pairs), self.second.weight, pairs)
        return (features + self.second.norm(change)).relu()


class Body(nn.ModuleList):
    """Submanifold layers, or as many residual pairs of them."""

    def __init__(self, width: int, layers: int, residual: bool) -> None:
        super().__init__(
            Residual(width) if residual else Layer(width, width) for _ in range(layers)
        )

    def forward(self, entering: Map) -> Map:
        sites, features = entering
        for layer in self:
            features = layer(features, sites.same)
        return Map(sites, features)


class Backbone(nn.Module):
    """Stage 0 keeps the grid. Each later one halves it, and then has submanifold layers."""

    def __init__(self, config: Config, residual: bool) -> None:
        super().__init__()
        self.entries = nn.ModuleList(Layer(a, b) for a, b in pairwise((3, *config.widths)))
        # In a plain backbone, stage 0's entry counts as one of its submanifold layers.
        self.stages = nn.ModuleList(
            Body(width, config.layers - (stage == 0 and not residual), residual)
            for stage, width in enumerate(config.widths)
        )
        self.head = nn.Linear(config.widths[-1], 1)

    def maps(self, scene: Scene) -> list[Map]:
        """What leaves each stage."""
        found = [self._stage(0, Map(scene.sites, scene.means))]
        for stage in range(1, len(self.stages)):
            found.append(self._stage(stage, found[-1]))
        return found

    def finish(self, released: Map, depth: int) -> Map:
        """From the map that left stage `depth`, the log-odds of an obstacle in each last cell."""
        for stage in range(depth + 1, len(self.stages)):
            released = self._stage(stage, released)
        return Map(released.sites, self.head(released.features)[:, 0])

    def _stage(self, stage: int, entering: Map) -> Map:
        sites, pairs = entering.sites.coarser if stage else (entering.sites, entering.sites.same)
        return self.stages[stage](Map(sites, self.entries[stage](entering.features, pairs)))


def obstacles(scene: Scene, config: Config) -> Tensor:
    """The keys of the last grid's cells that hold a few raised voxels."""
    scale = 2**config.depth
    shape = tuple(size // scale for size in config.shape)
    sites, rows = Sites.of(scene.sites.cells[scene.raised] // scale, shape)
    return sites.keys[rows.bincount() >= OBSTACLE_VOXELS]


def trained_backbone(
    scenes: Sequence[Scene], config: Config, residual: bool, seed: int
) -> Backbone:
    with seeded(seed):
        backbone = Backbone(config, residual).to(scenes[0].means.device)

    def loss(example: tuple[Scene, Tensor]) -> Tensor:
        scene, truth = example
        logits = backbone.finish(backbone.maps(scene)[-1], config.depth).features
        return F.binary_cross_entropy_with_logits(logits, truth)

    examples = [(scene, _labels(scene, config)) for scene in scenes]
    train(backbone, loss, examples, config.backbone_steps, config.lr, seed)
    return backbone


def _labels(scene: Scene, config: Config) -> Tensor:
    """For each active site of the last grid: 1 if it holds an obstacle."""
    sites = scene.sites
    for _ in range(config.depth):
        sites = sites.coarser[0]
    return torch.isin(sites.keys, obstacles(scene, config)).float()
