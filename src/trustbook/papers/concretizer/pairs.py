"""Two ways to hold a sparse convolution's pairs of input and output, and to sum over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Pairs:
    """Every input is multiplied by all 27 weights. It is wasteful, but takes few operations."""

    sources: Tensor  # 27 × the input's row + the offset's number
    targets: Tensor
    outputs: int

    def convolve(self, features: Tensor, weight: Tensor) -> Tensor:
        offers = (features @ weight.flatten(1)).view(-1, weight.shape[2])
        total = offers.new_zeros(self.outputs, weight.shape[2])
        return total.index_add(0, self.targets, offers.index_select(0, self.sources))


@dataclass(frozen=True)
class PairsByOffset:
    """Only the products that reach an output are made, in one multiplication for each offset."""

    sources: Sequence[Tensor]  # for each offset, the inputs' rows
    order: Tensor  # of all the products, which brings each output's together
    starts: Tensor  # where in that order each output's begin

    @classmethod
    def of(cls, groups: Sequence[tuple[Tensor, Tensor]], outputs: int) -> "PairsByOffset":
        """From each offset's (sources, targets). No offset reaches a target twice."""
        sources, targets = zip(*groups, strict=True)
        counts = torch.cat(targets).bincount(minlength=outputs)
        starts = counts.cumsum(dim=0) - counts
        products = torch.arange(int(counts.sum()), device=counts.device)
        order, free = torch.empty_like(products), starts.clone()
        for own, numbers in zip(targets, products.split(list(map(len, targets))), strict=True):
            places = free.index_select(0, own)
            order.scatter_(0, places, numbers)
            free.scatter_(0, own, places + 1)
        return cls(sources, order, starts)

    def convolve(self, features: Tensor, weight: Tensor) -> Tensor:
        # For such short rows, `gather` is up to twice as quick as `index_select`.
        inputs = (features.gather(0, own[:, None].expand(-1, len(weight))) for own in self.sources)
        factors = zip(inputs, weight.unbind(dim=1), strict=True)
        if torch.is_grad_enabled() and (features.requires_grad or weight.requires_grad):
            products = torch.cat([x @ w for x, w in factors])
        else:  # spares a copy, but has no gradient
            products = features.new_empty(len(self.order), weight.shape[2])
            parts = products.split(list(map(len, self.sources)))
            for (x, w), part in zip(factors, parts, strict=True):
                torch.mm(x, w, out=part)
        return F.embedding_bag(self.order, products, self.starts, mode="sum")
