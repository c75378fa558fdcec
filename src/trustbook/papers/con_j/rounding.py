"""The blocks' matrix products in bfloat16, the format in which T5 was pretrained."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_ROWS = 128


def has_matrix_unit(device: torch.device) -> bool:
    """Intel's AMX, on which such products are three times as quick. Most CPUs would be slowed."""
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("amx_bf16"))


def round_products(network: Any) -> None:
    """Weights in training, the residual stream, attention and the output layer stay float32."""
    for block in (*network.encoder.block, *network.decoder.block):
        for parent in list(block.modules()):
            for name, layer in parent.named_children():
                if isinstance(layer, nn.Linear):
                    setattr(parent, name, _Rounded(layer.weight))
                elif isinstance(layer, nn.GELU):
                    layer.approximate = "none"  # quicker, and within 0.0005 of the tanh


class _Rounded(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        if not weight.requires_grad:
            weight = nn.Parameter(weight.bfloat16().T.contiguous().T, requires_grad=False)
        self.weight = weight

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        if len(rows) < _ROWS:  # too few to repay rounding a weight that is in training
            return F.linear(x.to(self.weight.dtype), self.weight)
        # Each new shape compiles a kernel, and those that are kept fragment the heap.
        step = max(_ROWS // 4, 2 ** (len(rows).bit_length() - 4))
        rows = rows.bfloat16()
        padded = F.pad(rows, (0, 0, 0, extra)) if (extra := -len(rows) % step) else rows
        return F.linear(padded, self.weight.bfloat16())[: len(rows)].unflatten(0, x.shape[:-1])
