"""Matrix products in bfloat16, the format in which T5 was pretrained."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_FEW_ROWS = 128


def has_matrix_unit(device: torch.device) -> bool:
    """Intel's AMX, on which such products are three times as quick. Most CPUs would be slowed."""
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("amx_bf16"))


def round_products(network: Any) -> None:
    """Weights in training, the residual stream, attention and the verdict stay in float32."""
    for block in (*network.encoder.block, *network.decoder.block):
        for parent in list(block.modules()):
            for name, layer in parent.named_children():
                if isinstance(layer, nn.Linear):
                    setattr(parent, name, _Rounded(layer.weight))
                elif isinstance(layer, nn.GELU):
                    layer.approximate = "none"  # quicker, and within 0.0005 of the tanh


def is_rounded(network: Any) -> bool:
    return isinstance(network.encoder.block[0].layer[0].SelfAttention.q, _Rounded)


def rounded_product(x: Tensor, weight: Tensor) -> Tensor:
    count = x.shape[:-1].numel()
    if count < _FEW_ROWS or not (extra := spare_rows(count)):
        return F.linear(x.bfloat16(), weight)
    rows = x.new_empty(count + extra, x.shape[-1], dtype=torch.bfloat16)
    rows[:count], rows[count:] = x.flatten(0, -2), 0
    return F.linear(rows, weight)[:count].unflatten(0, x.shape[:-1])


def spare_rows(count: int) -> int:
    """Up to the next of a few sizes: each new one compiles a kernel, and fragments the heap."""
    return -count % max(32, 2 ** (count.bit_length() - 5))


@contextmanager
def rounded_once(network: Any) -> Iterator[None]:
    """For many passes with no training between them."""
    layers = [layer for layer in network.modules() if isinstance(layer, _Rounded)]
    try:
        for layer in layers:
            layer.kept = layer.weight.detach().bfloat16()
        yield
    finally:
        for layer in layers:
            layer.kept = None


class _Rounded(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        if not weight.requires_grad:
            weight = nn.Parameter(weight.bfloat16().T.contiguous().T, requires_grad=False)
        self.weight = weight
        self.kept: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight if self.kept is None else self.kept
        if weight.requires_grad and x.shape[:-1].numel() < _FEW_ROWS:
            return F.linear(x.float(), weight)  # too few to repay rounding the weight
        return rounded_product(x, weight.bfloat16())
