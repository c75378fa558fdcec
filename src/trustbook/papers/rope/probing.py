"""Reading the queries, keys and values of a Llama-style model before they are rotated."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Projections:
    """Each is (layers * heads, passages, tokens, d), on the CPU. Shared keys are repeated."""

    queries: Tensor
    keys: Tensor
    values: Tensor


@torch.no_grad()
def projections(model: Any, tokens: Tensor) -> Projections:
    config, head_size = model.config, model.layers[0].self_attn.head_dim
    seen: dict[str, list[Tensor]] = {"q_proj": [], "k_proj": [], "v_proj": []}

    def keep(name: str, module: Any, inputs: Any, output: Tensor) -> None:
        by_head = output.unflatten(-1, (-1, head_size)).permute(2, 0, 1, 3).cpu()
        seen[name].append(by_head.repeat_interleave(config.num_attention_heads // len(by_head), 0))

    with ExitStack() as hooks:
        for layer in model.layers:
            for name in seen:
                projection = getattr(layer.self_attn, name)
                hooks.enter_context(projection.register_forward_hook(partial(keep, name)))
        model(tokens.to(model.device), use_cache=False)
    return Projections(*map(torch.cat, seen.values()))


@torch.no_grad()
def own_attention(model: Any, tokens: Tensor) -> Tensor:
    """(layers * heads, passages, tokens, tokens), as transformers computes it."""
    layers = model(tokens.to(model.device), use_cache=False, output_attentions=True).attentions
    return torch.cat(layers, dim=1).transpose(0, 1).cpu()
