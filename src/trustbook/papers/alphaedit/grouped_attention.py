"""Attention over a tree, without the many pairs of nodes that belong to different texts."""

from dataclasses import dataclass, replace
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.models.decoders.token_tree import Tree

GROUP = 32


def grouped(tree: Tree) -> Tree:
    """The same tree, for a `Stack` to run. Only a CPU gains by it."""
    return replace(tree, sees=cast(Tensor, _Mask(tree.sees))) if tree.sees.is_cpu else tree


@dataclass(frozen=True)
class _Mask:
    """Takes over the attention that it is passed to, as PyTorch's own `CausalBias` does."""

    sees: Tensor

    def __getitem__(self, rows: Tensor | slice) -> "_Mask":
        return _Mask(self.sees[rows])

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, given: Any, named: Any) -> Any:
        if function is not F.scaled_dot_product_attention:
            return NotImplemented
        queries, keys, values, mask = given
        if len(mask.sees) <= GROUP:
            return function(queries, keys, values, mask.sees, **named)
        return _attend(queries, keys, values, mask.sees)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, sees: Tensor) -> Tensor:
    """Each group of neighbouring queries meets only the keys that one of them sees."""
    count = len(sees)
    rows = torch.arange(count + -count % GROUP, device=sees.device).clamp(max=count - 1)
    rows = rows.view(-1, GROUP)
    sees = sees[rows]
    seen = sees.any(dim=1).int()
    columns = seen.topk(int(seen.sum(dim=1).max())).indices

    def chosen(x: Tensor, nodes: Tensor) -> Tensor:
        """(1, heads, all nodes, size) -> (groups, heads, nodes, size)"""
        found = x[0].transpose(0, 1).index_select(0, nodes.flatten())
        return found.unflatten(0, nodes.shape).transpose(1, 2)

    mixed = F.scaled_dot_product_attention(
        chosen(queries, rows),
        chosen(keys, columns),
        chosen(values, columns),
        sees.gather(2, columns[:, None].expand(-1, GROUP, -1))[:, None],
        enable_gqa=True,
    )
    return mixed.transpose(1, 2).flatten(0, 1)[:count].transpose(0, 1)[None]
