"""The texts and the pretrained model that all of this chapter's seeds share."""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModel

from trustbook.data import speeches
from trustbook.evidence.result import ModelRecord
from trustbook.models.networks import seeded
from trustbook.models.pretrained import load_pretrained
from trustbook.notebook.experiment import Prepared
from trustbook.papers.rope.config import Config

SMALL = ModelRecord(
    name="HuggingFaceTB/SmolLM2-135M-Instruct",
    revision="12fd25f77366fa6b3b4b768ec3050bf629380bac",
    megabytes=272,
)
LARGER = ModelRecord(
    name="HuggingFaceTB/SmolLM2-360M-Instruct",
    revision="a10cc1512eabd3dde888204e902eca88bddb4951",
    megabytes=727,
)
_CHARACTERS_PER_TOKEN = 8  # generous, so that an excerpt always has enough tokens


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    addresses: list[str]
    model: Any
    tokenizer: Any
    losses: dict[tuple[float, ...], float] = field(default_factory=dict)  # by seed and frequencies

    @property
    def head_size(self) -> int:
        return self.model.config.head_dim

    @property
    def base(self) -> float:
        return self.model.config.rope_parameters["rope_theta"]

    @cached_property
    def untrained(self) -> Any:
        """The same architecture, with its projections drawn afresh."""
        model = copy.deepcopy(self.model)
        with seeded(0), torch.no_grad():
            for weights in model.parameters():
                std = model.config.initializer_range
                weights.copy_(std * torch.randn(weights.shape) if weights.ndim > 1 else 1)
        return model

    def passages(self, rng: np.random.Generator, count: int, tokens: int) -> Tensor:
        """(count, tokens) excerpts, each from a random place in a different address."""
        length = _CHARACTERS_PER_TOKEN * tokens
        long_enough = [text for text in self.addresses if len(text) > 2 * length]
        excerpts = []
        for i in rng.choice(len(long_enough), count, replace=False):
            start = rng.integers(len(long_enough[i]) - length)
            excerpts.append(long_enough[i][start : start + 2 * length].partition(" ")[2])
        return torch.tensor([ids[:tokens] for ids in self.tokenizer(excerpts).input_ids])


def prepare(config: Config, device: torch.device) -> Inputs:
    record = LARGER if config.profile == "full" else SMALL
    model, tokenizer = load_pretrained(record, AutoModel, device, attn_implementation="eager")
    return Inputs(
        config=config,
        device=device,
        data=(speeches.SOURCE.record,),
        models=(record,),
        addresses=speeches.load_speeches()["text"].tolist(),
        model=model,
        tokenizer=tokenizer,
    )
