"""The attacks' networks. All are made of the same blocks, and differ in how those are trained."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from trustbook.models.networks import seeded
from trustbook.papers.concretizer.arms import Arm
from trustbook.papers.concretizer.backbone import Body, Map
from trustbook.papers.concretizer.config import Config
from trustbook.papers.concretizer.method import Mask
from trustbook.papers.concretizer.scenes import centres
from trustbook.papers.concretizer.sparse import Layer, Sites
from trustbook.papers.concretizer.training import train

Maps = Sequence[Map]  # of one crop: the voxels' means, and then what left each later stage


class Block(nn.Module):
    """A stage's mirror image. For each candidate it gives a logit of occupancy, then channels."""

    def __init__(self, inputs: int, hidden: int, outputs: int, layers: int, residual: bool) -> None:
        super().__init__()
        self.look, self.spread = Body(inputs, layers, residual), Layer(inputs, hidden)
        self.head = nn.Linear(hidden, 1 + outputs)

    def forward(self, coarse: Map) -> Map:
        candidates, pairs = coarse.sites.finer
        return Map(candidates, self.head(self.spread(self.look(coarse).features, pairs)))


@dataclass(frozen=True)
class Decoder:
    blocks: Sequence[Block]  # block i leads to the grid of stage i
    mask: Mask | None = None

    def __call__(self, released: Map, depth: int, threshold: float = 0.5) -> Map:
        """The last block's output. `threshold` is for the masks between the blocks."""
        output = self.blocks[depth - 1](released)
        for block in reversed(self.blocks[: depth - 1]):
            sites, values = output
            if self.mask:
                kept = surviving(self.mask, values[:, 0], threshold)
                sites, values = sites.only(kept), values.index_select(0, kept)
            output = block(Map(sites, values[:, 1:]))
        return output


def surviving(mask: Mask, logits: Tensor, threshold: float) -> Tensor:
    """The rows that pass the mask. The likeliest always does, so that no restoration is empty."""
    likeliest = torch.arange(len(logits), device=logits.device) == logits.argmax()
    return (mask(logits, threshold) | likeliest).nonzero()[:, 0]


def new_blocks(example: Maps, config: Config, residual: bool, seed: int) -> list[Block]:
    """One for each stage. Every attack of a seed starts from the same weights."""
    widths = [own.features.shape[1] for own in example]
    # The finest grid has by far the most candidates, and needs only one answer for each.
    hidden = [config.decoder_width // 2 or 1, *[config.decoder_width] * (config.depth - 1)]
    with seeded(seed + 1):
        sizes = zip(widths[1:], hidden, widths, strict=False)
        blocks = [Block(*own, config.layers, residual) for own in sizes]
    return [own.to(example[0].features.device) for own in blocks]


def train_alone(block: Block, stage: int, examples: Sequence[Maps], arm: Arm, seed: int) -> None:
    """Dispersion-controlled supervision: the block that leads to `stage`, from its true input."""

    def loss(maps: Maps) -> Tensor:
        assert arm.occupancy_loss and arm.channel_loss
        (candidates, values), true = block(maps[stage + 1]), maps[stage]
        rows = candidates.rows_of(true.sites.keys)
        found = arm.occupancy_loss(values[:, 0], _occupied(candidates, rows), arm.alpha)
        if not stage:
            return found
        channels = values[:, 1:].index_select(0, rows)
        return found + arm.beta * arm.channel_loss(channels, true.features)

    train(block, loss, examples, arm.steps, arm.lr, seed)


def train_end_to_end(
    decoder: Decoder, examples: Sequence[tuple[Map, Map]], arm: Arm, config: Config, seed: int
) -> None:
    """From released maps to voxels, with no masks. Regression wants 0 where there is no point."""

    def loss(example: tuple[Map, Map]) -> Tensor:
        released, true = example
        candidates, values = last = decoder(released, len(decoder.blocks))
        rows = candidates.rows_of(true.sites.keys)
        if arm.attack == "regression":
            wanted = torch.zeros_like(values[:, 1:]).index_copy(0, rows, true.features)
            return (regressed(last, config) - wanted).square().sum()
        assert arm.occupancy_loss
        return arm.occupancy_loss(values[:, 0], _occupied(candidates, rows), arm.alpha)

    train(nn.ModuleList(decoder.blocks), loss, examples, arm.steps, arm.lr, seed)


def regressed(last: Map, config: Config) -> Tensor:
    """A multiple of each candidate's centre, and a correction, so that it need not learn where."""
    factor, correction = last.features[:, :1].sigmoid(), last.features[:, 1:]
    return factor * centres(last.sites, config) + config.voxel * correction


def _occupied(candidates: Sites, rows: Tensor) -> Tensor:
    """From the true sites' rows. Each is a candidate, as long as nothing has been masked."""
    occupied = torch.zeros_like(candidates.keys, dtype=torch.bool)
    return occupied.index_fill(0, rows, True)
