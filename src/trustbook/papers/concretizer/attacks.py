"""One seed's backbone and crops, and each arm as a function from a released map to points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor

from trustbook.papers.concretizer import decoders
from trustbook.papers.concretizer.arms import Arm
from trustbook.papers.concretizer.backbone import Map, trained_backbone
from trustbook.papers.concretizer.decoders import Block, Decoder, Maps, surviving
from trustbook.papers.concretizer.inputs import Inputs
from trustbook.papers.concretizer.method import Mask
from trustbook.papers.concretizer.metrics import compare, f1_of_subsets
from trustbook.papers.concretizer.scenes import Scene, centres, draw_scenes
from trustbook.papers.concretizer.sparse import eroded

Restore = Callable[[Map], Tensor]
BETWEEN = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)  # thresholds for the masks between blocks
FINAL = tuple(expit(np.linspace(-4, 2, 61)).tolist())  # and for the last grid: 0.02 to 0.88
RADII = tuple(k / 20 for k in range(20))  # of regression's filter, in half-widths of the crop


@dataclass(frozen=True)
class Attack:
    """Attributes:
    untuned: For a classifier, the same attack with every threshold at one half.
    """

    restore: Restore
    untuned: Restore | None = None


class Audit:
    """The seed holds one place out for testing. Thresholds are tuned on crops of the others."""

    def __init__(self, inputs: Inputs, seed: int, residual: bool = False) -> None:
        self.config, self._seed, self._residual = inputs.config, seed, residual
        (others, held_out), rng = inputs.split(seed), np.random.default_rng(seed)
        train, tuning, self.scenes = (
            draw_scenes(scans, count, self.config, rng, inputs.device)
            for scans, count in [
                (others, self.config.train_crops),
                (others, self.config.tuning_crops),
                (held_out, self.config.test_crops),
            ]
        )
        self.backbone = trained_backbone(train, self.config, residual, seed)
        self._train, self._tuning, self.test = (
            list(map(self.maps, own)) for own in (train, tuning, self.scenes)
        )
        self._blocks: dict[tuple[str, int], Block] = {}

    def maps(self, scene: Scene) -> Maps:
        return [Map(scene.sites, scene.means), *self.backbone.maps(scene)[1:]]

    def attack(self, arm: Arm, depth: int) -> Attack:
        if arm.attack == "erosion":
            return Attack(partial(self._erosion, depth=depth))
        if arm.attack == "block by block":
            blocks = [self._block(arm, stage) for stage in range(depth)]
            return self._classifier(Decoder(blocks, arm.mask), arm)
        decoder = self._end_to_end(arm, depth)
        return (self._regression if arm.attack == "regression" else self._classifier)(decoder, arm)

    def score(self, clouds: Sequence[Tensor]) -> dict[str, float]:
        """The means over the test crops."""
        pairs = zip(clouds, self.test, strict=True)
        found = [compare(cloud, own[0].features, self.config.tolerance) for cloud, own in pairs]
        return {name: float(np.mean([own[name] for own in found])) for name in found[0]}

    def forget_candidates(self, depth: int) -> None:
        """Unmasked candidates nearly fill the grid, so their pairs are kept for one depth only."""
        for maps in (*self._train, *self._tuning, *self.test):
            vars(maps[depth].sites).pop("finer", None)

    def _new_blocks(self) -> list[Block]:
        return decoders.new_blocks(self._train[0], self.config, self._residual, self._seed)

    def _block(self, arm: Arm, stage: int) -> Block:
        """Each is trained once, for all the depths that need it."""
        if (arm.name, stage) not in self._blocks:
            block = self._new_blocks()[stage]
            decoders.train_alone(block, stage, self._train, arm, self._seed)
            self._blocks[arm.name, stage] = block
        return self._blocks[arm.name, stage]

    def _end_to_end(self, arm: Arm, depth: int) -> Decoder:
        decoder = Decoder(self._new_blocks()[:depth])
        examples = [(_as_read(own[depth], arm), own[0]) for own in self._train]
        decoders.train_end_to_end(decoder, examples, arm, self.config, self._seed)
        return decoder

    def _erosion(self, released: Map, depth: int) -> Tensor:
        sites = released.sites
        for _ in range(depth):
            sites = eroded(sites)
        return centres(sites, self.config)

    def _regression(self, decoder: Decoder, arm: Arm) -> Attack:
        depth, config = len(decoder.blocks), self.config

        def plain(released: Map) -> Tensor:
            return decoders.regressed(decoder(_as_read(released, arm), depth), config)

        def reach(points: Tensor) -> Tensor:
            """Zero outside the crop, so that one threshold removes both kinds of point."""
            half = points.new_tensor(config.shape) * config.voxel / 2
            return points.norm(dim=1) / half[0] * (points.abs() <= half).all(dim=1)

        def filtered(released: Map) -> Tensor:
            points = plain(released)
            return points[surviving(torch.gt, reach(points), radius)]

        if not arm.filtered:
            return Attack(plain)
        clouds = [plain(own[depth]) for own in self._tuning]
        radius = RADII[self._merits([(c, reach(c)) for c in clouds], torch.gt, RADII).argmax()]
        return Attack(filtered)

    def _classifier(self, decoder: Decoder, arm: Arm) -> Attack:
        depth, mask = len(decoder.blocks), arm.mask
        assert mask

        def scored(released: Map, between: float) -> tuple[Tensor, Tensor]:
            candidates, values = decoder(_as_read(released, arm), depth, between)
            return centres(candidates, self.config), values[:, 0]

        def restore(released: Map, between: float, final: float) -> Tensor:
            points, logits = scored(released, between)
            return points[surviving(mask, logits, final)]

        tried = BETWEEN if decoder.mask and depth > 1 else (0.5,)
        merits = np.array(
            [self._merits([scored(m[depth], x) for m in self._tuning], mask, FINAL) for x in tried]
        )
        i, j = np.unravel_index(merits.argmax(), merits.shape)
        return Attack(
            partial(restore, between=tried[i], final=FINAL[j]),
            partial(restore, between=0.5, final=0.5),
        )

    def _merits(
        self, scored: Sequence[tuple[Tensor, Tensor]], mask: Mask, thresholds: Sequence[float]
    ) -> NDArray:
        """The mean F1 at each threshold, from each tuning crop's points and their scores."""
        merits = []
        for (points, scores), maps in zip(scored, self._tuning, strict=True):
            subsets = torch.stack([mask(scores, own) for own in thresholds])
            merits.append(f1_of_subsets(points, subsets, maps[0].features, self.config.tolerance))
        return np.mean(merits, axis=0)


def _as_read(released: Map, arm: Arm) -> Map:
    if arm.reads_features:
        return released
    return Map(released.sites, torch.ones_like(released.features))
