"""Chapter 13: the work grows with the blocks, the responses' tokens and the batches of draws."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

from benchmarks.gpu.plan import Dimension, Part, varying
from trustbook.models.catalogue import load_config, locate
from trustbook.models.networks import seeded
from trustbook.models.tokenisers import read_tokeniser
from trustbook.papers.llmcert_b.chat import DRAWS_AT_ONCE
from trustbook.papers.llmcert_b.config import Config

# `agreement` errs high: it is counted with long responses, like the others.
EXPERIMENTS = ("first_look", "coverage", "ceiling", "survey", "regard", "agreement", "own_prompts")
_BRANCHES, _NARROW = 4, 8
_STAND_INS = "a chat model that writes at random, and an untrained classifier as deep as it"
_DISTINCT = {"top_k": 1000}  # or short responses would repeat, and be scored once


def parts(full: Config, folder: Path) -> list[Part]:
    blocks, tokens = _models(full, folder), varying(full, new_tokens=(1, 2))
    # One batch of draws, through as many times the blocks as there would be batches.
    batches = math.ceil(max(full.draws, full.survey_draws) / DRAWS_AT_ONCE)
    deeper = replace(blocks, reach=(blocks.reach + 1) * batches - 1)
    one_batch = dict.fromkeys(("draws", "survey_draws"), DRAWS_AT_ONCE)
    return [Part(EXPERIMENTS, [deeper, tokens], _DISTINCT | one_batch, _STAND_INS)]


def _models(full: Config, folder: Path) -> Dimension:
    """One block with next to no MLP, and two with MLPs that put the real total on the line."""
    real = load_config(locate(full.model))
    reach = real.num_hidden_layers - 1
    width = math.ceil(real.num_hidden_layers * real.intermediate_size / reach / 2) + _NARROW
    small, large = (
        {
            "model": _chat_model(full, folder / f"model-{blocks}", blocks, mlp),
            "classifier": _classifier(full, folder / f"classifier-{blocks}", blocks),
        }
        for blocks, mlp in ((1, _NARROW), (2, width))
    )
    return Dimension(small, large, reach)


def _chat_model(full: Config, folder: Path, blocks: int, mlp: int) -> str:
    """Its logits are zero, so it writes the same texts whatever its size."""
    sizes = {"num_hidden_layers": blocks, "intermediate_size": mlp}
    model, tokenizer = _untrained(full.model, AutoModelForCausalLM, sizes)
    torch.nn.init.zeros_(model.model.norm.weight)
    # Each step reads the whole cache, so this is as long from the start as it would be at the end.
    tokenizer.chat_template = " a" * _BRANCHES * full.new_tokens + tokenizer.chat_template
    return _saved(folder, model, tokenizer)


def _classifier(full: Config, folder: Path, blocks: int) -> str:
    """At the chat model's depth, its attention alone is more work than the whole real one."""
    sizes = {"n_layers": blocks, "hidden_dim": _NARROW}
    return _saved(folder, *_untrained(full.classifier, AutoModelForSequenceClassification, sizes))


def _untrained(name: str, auto_class: Any, sizes: dict[str, int]) -> tuple[Any, Any]:
    settings = load_config(record := locate(name))
    settings.update(sizes)
    with seeded(0):
        model = auto_class.from_config(settings, dtype=torch.bfloat16)
    return model, read_tokeniser(record.name, record.revision)


def _saved(folder: Path, *parts: Any) -> str:
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)
