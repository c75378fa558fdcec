"""Quicker ways for a CPU to compute the same layers."""

import math
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.backends.cpu import get_cpu_capability
from transformers.pytorch_utils import Conv1D

_GELU_SCALE, _GELU_CUBIC = 2 * math.sqrt(2 / math.pi), 0.044715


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


def use_onednn(model: Any) -> None:
    """The weights stay the layers' own, and can still be changed in place.

    MKL, the default, leaves AVX-512 idle on AMD's processors. Without AVX-512, it is the quicker
    of the two for every layer but the output layer.
    """
    if not torch.backends.mkldnn.is_available():
        return
    part = model if get_cpu_capability() == "AVX512" else model.get_output_embeddings()
    for layer in part.modules():
        if isinstance(layer, Conv1D):  # which stores the transpose of what oneDNN reads
            layer.weight.data = layer.weight.data.T.contiguous().T
        if isinstance(layer, Conv1D | nn.Linear):
            layer.forward = partial(_linear, layer)  # type: ignore[method-assign]


def _linear(layer: Any, x: Tensor) -> Tensor:
    weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
    if x.dtype != torch.float32 or not x.numel() or not x.is_cpu:
        return F.linear(x, weight, layer.bias)
    return F.linear(x.contiguous().to_mkldnn(), weight, layer.bias).to_dense()
