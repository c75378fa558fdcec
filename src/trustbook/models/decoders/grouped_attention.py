"""Attention over a tree, without the many pairs of nodes that belong to different texts."""

import torch
import torch.nn.functional as F
from torch import Tensor

GROUP = 32


def grouped_attention(queries: Tensor, keys: Tensor, values: Tensor, sees: Tensor) -> Tensor:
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
