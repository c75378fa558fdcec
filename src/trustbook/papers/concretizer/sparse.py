"""Convolutions with a 3×3×3 kernel, on only the active sites of a grid."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from trustbook.papers.concretizer.pairs import Pairs, PairsByOffset

OFFSETS = torch.cartesian_prod(*[torch.arange(-1, 2)] * 3)  # in the order of conv3d's weights
MANY_SITES = 10_000  # from about here on, a CPU is quicker with pairs by offset
Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Sites:
    """Active cells, as their sorted places in the flattened grid. Pairs are found once."""

    keys: Tensor
    shape: Shape

    @classmethod
    def of(cls, cells: Tensor, shape: Shape) -> tuple["Sites", Tensor]:
        """From (count, 3) whole numbers inside the grid, with the row that each one got."""
        keys, rows = _keys(cells, shape).unique(return_inverse=True)
        return cls(keys, shape), rows

    def __len__(self) -> int:
        return len(self.keys)

    def only(self, kept: Tensor) -> "Sites":
        """`kept` is a mask, or rising rows."""
        return Sites(self.keys[kept], self.shape)

    @cached_property
    def cells(self) -> Tensor:
        columns, z = self.keys // self.shape[2], self.keys % self.shape[2]
        return torch.stack([columns // self.shape[1], columns % self.shape[1], z], dim=1)

    def rows_of(self, keys: Tensor) -> Tensor:
        """-1 for a cell that is not active."""
        rows = torch.searchsorted(self.keys, keys).clamp(max=len(self) - 1)
        return rows.where(self.keys[rows] == keys, -1)

    @cached_property
    def same(self) -> Pairs | PairsByOffset:
        """Submanifold: the outputs are these sites, and o hears from each active o + δ."""
        count, reached = len(self), self._reached()
        everyone = torch.arange(count, device=reached.device)
        # The second half of the offsets are the pairs of the first, read backwards.
        if count >= MANY_SITES and reached.device.type == "cpu":
            # NumPy's `nonzero` is four times as quick.
            found = (torch.from_numpy((row < count).nonzero()[0]) for row in reached.numpy())
            half = [
                (own, row.index_select(0, own)) for own, row in zip(found, reached, strict=True)
            ]
            mirrored = [(targets, sources) for sources, targets in reversed(half)]
            return PairsByOffset.of([*half, (everyone, everyone), *mirrored], count)
        rows = reached.new_full((27, count + 1), count)
        rows[:13, :count], rows[13, :count] = reached, everyone
        rows[14:].scatter_(1, reached.flip(0), everyone.expand(13, -1))
        heard = rows[:, :count].T.flatten()
        sources = (heard < count).nonzero()[:, 0]
        return Pairs(sources, heard.index_select(0, sources), count)

    def _reached(self) -> Tensor:
        """(13, sites): the row that each reaches by the first offsets, or else the row count."""
        count, padded = len(self), tuple(size + 2 for size in self.shape)  # so no offset wraps
        keys = _keys(self.cells + 1, padded)
        beyond_the_end = torch.cat([keys, keys.new_tensor([-1])])
        # A column's three cells have consecutive keys, so one search finds them all.
        lowest = keys - _keys(OFFSETS[2:12:3].to(keys), padded)[:, None]
        places, rows = torch.searchsorted(keys, lowest), keys.new_empty(13, count)
        for up in range(3):
            found = beyond_the_end.expand(len(places), -1).gather(1, places) == lowest + up
            rows[2 - up : 12 : 3] = places.where(found, count)
            places = places + found
        # In a site's own column, the cell above can only be the next row.
        following = torch.arange(1, count + 1, device=keys.device)
        rows[12] = following.where(beyond_the_end[1:] == keys + 1, count)
        return rows

    @cached_property
    def coarser(self) -> tuple["Sites", Pairs]:
        """Stride 2: o hears from each active 2o + δ, and is active if there is any."""
        doubled = self.cells[:, None] - OFFSETS.to(self.keys)
        halves = torch.where(doubled % 2 == 0, doubled // 2, -1)
        return _reaching(halves, tuple((size + 1) // 2 for size in self.shape))

    @cached_property
    def finer(self) -> tuple["Sites", Pairs]:
        """Its transpose, which has no way to know which of the 2o + δ were active."""
        children = 2 * self.cells[:, None] + OFFSETS.to(self.keys)
        return _reaching(children, tuple(2 * size for size in self.shape))


def convolve(features: Tensor, weight: Tensor, pairs: Pairs | PairsByOffset) -> Tensor:
    """(sites, in) and (in, 27, out) -> (outputs, out)."""
    return pairs.convolve(features, weight)


class Layer(nn.Module):
    """A convolution, batch norm and ReLU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inputs, len(OFFSETS), outputs) / (3 * inputs**0.5))
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, features: Tensor, pairs: Pairs | PairsByOffset) -> Tensor:
        return self.norm(convolve(features, self.weight, pairs)).relu()


def eroded(coarse: Sites) -> Sites:
    """The finer sites that could have been active: those with no inactive parent."""
    candidates, pairs = coarse.finer
    cells = candidates.cells
    parents = 1 + ((cells % 2 == 1) & (cells + 1 < cells.new_tensor(candidates.shape)))
    return candidates.only(pairs.targets.bincount() == parents.prod(dim=1))


def inside(cells: Tensor, shape: Shape) -> Tensor:
    return ((cells >= 0) & (cells < cells.new_tensor(shape))).all(dim=-1)


def _keys(cells: Tensor, shape: Shape) -> Tensor:
    return (cells[..., 0] * shape[1] + cells[..., 1]) * shape[2] + cells[..., 2]


def _reaching(cells: Tensor, shape: Shape) -> tuple[Sites, Pairs]:
    """`cells` holds where each input's 27 offsets land."""
    sources = inside(cells, shape).flatten().nonzero()[:, 0]
    sites, targets = Sites.of(cells.flatten(0, 1)[sources], shape)
    return sites, Pairs(sources, targets, len(sites))
