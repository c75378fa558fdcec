"""Quicker ways for a CPU to compute the same layers."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.backends.cpu import get_cpu_capability
from transformers.pytorch_utils import Conv1D

_GELU_SCALE, _GELU_CUBIC = 2 * math.sqrt(2 / math.pi), 0.044715
_FEW_ROWS = 64


def use_sigmoid_gelu(network: nn.Module) -> None:
    """In place of the tanh that `fuse_activations` leaves, which takes over twice as long."""
    for layer in network.modules():
        if isinstance(layer, nn.GELU) and layer.approximate == "tanh":
            layer.forward = _gelu  # type: ignore[method-assign, assignment]


def _gelu(x: Tensor) -> Tensor:
    if x.requires_grad or not x.is_cpu:
        return F.gelu(x, approximate="tanh")
    slope = torch.addcmul(x.new_tensor(_GELU_SCALE), x, x, value=_GELU_SCALE * _GELU_CUBIC)
    return slope.mul_(x).sigmoid_().mul_(x)


def use_quick_products(model: Any) -> None:
    """The weights stay the layers' own, and can still be changed in place.

    MKL, the default, is the quicker on Intel's processors, but leaves AVX-512 idle on AMD's, where
    oneDNN is. Without AVX-512, oneDNN wins only on the output layer.
    """
    if "Intel" in torch.cpu.get_capabilities()["cpu_name"]:
        part, product = model, _weights_first
    elif torch.backends.mkldnn.is_available():
        part = model if get_cpu_capability() == "AVX512" else model.get_output_embeddings()
        product = _by_onednn
    else:
        return
    for layer in part.modules():
        if isinstance(layer, Conv1D):  # which stores the transpose of what both products read
            layer.weight.data = layer.weight.data.T.contiguous().T
        if isinstance(layer, Conv1D | nn.Linear):
            layer.forward = partial(_linear, layer, product)  # type: ignore[method-assign]


def _linear(layer: Any, product: Callable[..., Tensor], x: Tensor) -> Tensor:
    weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
    usual = x.dtype != torch.float32 or not x.numel() or not x.is_cpu
    return (F.linear if usual else product)(x, weight, layer.bias)


def _by_onednn(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return F.linear(x.contiguous().to_mkldnn(), weight, bias).to_dense()


def _weights_first(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """With few rows, as in decoding, MKL is half as fast again this way round."""
    rows = x.reshape(-1, x.shape[-1])
    if not 1 < len(rows) <= _FEW_ROWS:
        return F.linear(x, weight, bias)
    found = (weight @ rows.T).T.contiguous().view(*x.shape[:-1], -1)
    return found if bias is None else found + bias
