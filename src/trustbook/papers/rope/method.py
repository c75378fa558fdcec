"""RoPE, and p-RoPE, which stops its slowest pairs."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Frequencies = Callable[[int, float, float], Tensor]
Rotate = Callable[[Tensor, Tensor, Tensor], Tensor]


def frequencies(d: int, base: float, p: float) -> Tensor:
    """(d / 2,) radians per token, fastest first. `p = 1` is RoPE, and `p = 0` rotates nothing."""
    g = base ** (-2 * torch.arange(d // 2, dtype=torch.float64) / d)
    g[int(p * d / 2) :] = 0
    return g


def rotate(x: Tensor, positions: Tensor, g: Tensor) -> Tensor:
    """Turn each pair of `x` by its position times its frequency.

    Pair `k` is coordinates `k` and `k + d / 2`, as in the Llama models of transformers.

    Args:
        x: (..., tokens, d) queries or keys.
        positions: (tokens,), on the CPU.
        g: (d / 2,) frequencies, on the CPU, where angles can be float64 for any device.
    """
    angles = positions[:, None] * g
    cos, sin = angles.cos().to(x), angles.sin().to(x)
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


PROBES: dict[str, Callable[[Any], Any]] = {
    "frequencies": lambda f: f(16, 100.0, 0.7),
    "rotate": lambda f: f(torch.arange(12.0).view(3, 4), torch.arange(3), torch.tensor([1, 0.1])),
}
