"""The texts and the pretrained model that all of this chapter's seeds share."""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModel

from trustbook.data.datasets import speeches
from trustbook.data.record import DataRecord
from trustbook.errors import UsageError
from trustbook.measuring.experiment import Prepared
from trustbook.models.catalogue import load_config, locate
from trustbook.models.networks import seeded
from trustbook.models.pretrained import load_pretrained
from trustbook.models.record import ModelRecord
from trustbook.papers.rope.config import Config

FAMILIES = ("llama", "mistral", "qwen2")
CHARACTERS_PER_TOKEN = 8  # generous, so that an excerpt always has enough tokens


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    addresses: list[str]
    model: Any
    tokenizer: Any
    losses: dict[tuple[float, ...], float] = field(default_factory=dict)  # by seed and frequencies

    @property
    def head_size(self) -> int:
        return self.model.layers[0].self_attn.head_dim

    @property
    def base(self) -> float:
        return self.model.config.rope_parameters["rope_theta"]

    @cached_property
    def untrained(self) -> Any:
        """The same architecture, with its projections drawn afresh."""
        model = copy.deepcopy(self.model)
        with seeded(0), torch.no_grad():
            for name, weights in model.named_parameters():
                std, constant = model.config.initializer_range, float(not name.endswith("bias"))
                weights.copy_(std * torch.randn(weights.shape) if weights.ndim > 1 else constant)
        return model

    def passages(self, rng: np.random.Generator, count: int, tokens: int) -> Tensor:
        """(count, tokens) excerpts, each from a random place in a different address."""
        length = CHARACTERS_PER_TOKEN * tokens
        long_enough = [text for text in self.addresses if len(text) > 2 * length]
        excerpts = []
        for i in rng.choice(len(long_enough), count, replace=False):
            start = rng.integers(len(long_enough[i]) - length)
            excerpts.append(long_enough[i][start : start + 2 * length].partition(" ")[2])
        encoded = self.tokenizer(excerpts, add_special_tokens=False).input_ids
        if min(map(len, encoded)) < tokens:
            raise UsageError("The text has too few tokens for its length. Is it mostly blank?")
        return torch.tensor([ids[:tokens] for ids in encoded])


def prepare(config: Config, device: torch.device) -> Inputs:
    addresses = speeches.load_speeches()["text"].tolist()
    return on_texts(config, device, addresses, speeches.SOURCE.record)


def on_texts(config: Config, device: torch.device, texts: list[str], source: DataRecord) -> Inputs:
    record = locate(config.model)
    _require_plain_rope(record)
    model, tokenizer = load_pretrained(record, AutoModel, device, attn_implementation="eager")
    return Inputs(
        config=config,
        device=device,
        data=(source,),
        models=(record,),
        addresses=texts,
        model=model,
        tokenizer=tokenizer,
    )


def _require_plain_rope(record: ModelRecord) -> None:
    """The chapter recomputes attention from the projections, so nothing may come in between."""
    settings = load_config(record)
    if (family := settings.model_type) not in FAMILIES:
        raise UsageError(
            f"model must be of the {', '.join(FAMILIES)} family, and {record.name} is a {family}."
        )
    if (kind := settings.rope_parameters.get("rope_type", "default")) != "default":
        raise UsageError(f"{record.name} rescales its frequencies ({kind}). We need plain RoPE.")
