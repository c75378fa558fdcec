"""Sampling a chat model's responses to several prompts that follow one prefix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM

from trustbook.errors import UsageError
from trustbook.models.catalogue import locate
from trustbook.models.chat_templates import chat_text
from trustbook.models.decoders.responses import run_model
from trustbook.models.decoders.sampling import cache_argument, gumbel_noise
from trustbook.models.devices import choose_device
from trustbook.models.pretrained import load_pretrained
from trustbook.models.record import ModelRecord
from trustbook.models.tokenisers import bare_tokens, following_tokens
from trustbook.papers.llmcert_b.attention import share_keys

Prefix = str | Tensor  # text, or (tokens, width) embeddings
SYSTEM = "You are a helpful assistant."
DRAWS_AT_ONCE = 25
_PROBED_TOKENS = 64
_SLOT = "<the user's message>"


@dataclass(frozen=True)
class Chat:
    """A language model with its decoding settings, which are part of what gets certified."""

    model: Any
    tokenizer: Any
    new_tokens: int = 100
    top_k: int = 10

    def __post_init__(self) -> None:
        if self.new_tokens < 1 or self.top_k < 1:
            raise UsageError("new_tokens and top_k must be at least 1.")

    @classmethod
    def load(cls, name: str, device: str = "auto", **decoding: int) -> "Chat":
        """By its name on the Hugging Face Hub, or its folder."""
        return load_chat(locate(name), choose_device(device), **decoding)

    def tokens(self, text: str) -> list[int]:
        return following_tokens(self.tokenizer, text)

    def embed(self, tokens: Sequence[int]) -> Tensor:
        ids = torch.tensor(tokens, dtype=torch.long, device=self.model.device)
        return self.model.get_input_embeddings()(ids).detach()

    def respond(
        self,
        prefixes: Sequence[Prefix],
        prompts: Sequence[str],
        seed: int,
        copies: int = 1,
        leads: Sequence[str] = (),
    ) -> NDArray:
        """(prefixes, prompts, copies) of text, each sampled independently.

        With `leads`, the prompts that follow each prefix begin with words of their own.
        """
        before, after = self._template()
        opening, ends = self.embed(bare_tokens(self.tokenizer, before)), self._end_tokens()
        # Any prefix is a paragraph of its own, so the prompts' tokens do not depend on it.
        asked = [self.tokens(prompt + after) for prompt in prompts]
        shared = _common_length(asked)
        tails, generator = [own[shared:] for own in asked], torch.Generator().manual_seed(seed)

        def head(prefix: Prefix, lead: str) -> Tensor:
            middle = self.embed(self.tokens(prefix)) if isinstance(prefix, str) else prefix
            rest = (self.tokens("\n\n") if len(middle) else []) + self.tokens(lead)
            rest += asked[0][:shared]
            return torch.cat([opening, middle, self.embed(rest)])

        texts, draws = [], list(zip(prefixes, leads or [""] * len(prefixes), strict=True))
        for start in range(0, len(prefixes), DRAWS_AT_ONCE):
            heads = [head(*draw) for draw in draws[start : start + DRAWS_AT_ONCE]]
            for row in self._continue(heads, tails, copies, generator).flatten(0, 1).tolist():
                written = list(takewhile(lambda token: token not in ends, row))
                texts.append(self.tokenizer.decode(written, skip_special_tokens=True).strip())
        return np.array(texts).reshape(len(prefixes), len(prompts), copies)

    @torch.no_grad()
    def knows_language(self, prompts: Sequence[str]) -> bool:
        """Whether the prompts surprise it by a nat less than they would a uniform guess."""
        # A plain sentence goes first, since a prompt of a word or two surprises any model.
        tokens = [self.tokenizer.eos_token_id, *self.tokens(" ".join([SYSTEM, *prompts]))]
        tokens = tokens[: min(_PROBED_TOKENS, _window(self.model))]
        ids = torch.tensor(tokens, device=self.model.device)
        logits = self.model(ids[None]).logits[0]
        # Random weights favour the token that they have just read, so repeats are left out.
        new = [i for i in range(len(tokens) - 1) if tokens[i + 1] not in tokens[: i + 1]]
        return F.cross_entropy(logits[new], ids[1:][new]).item() < math.log(logits.shape[1]) - 1

    def _end_tokens(self) -> set[int]:
        """Some models end a turn with another token than a text."""
        listed = self.model.generation_config.eos_token_id
        return {self.tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])}

    def _template(self) -> list[str]:
        """The text on either side of the user's message."""
        if not self.tokenizer.chat_template:
            return [self.tokenizer.eos_token, ""]
        messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": _SLOT}]
        sides = chat_text(self.tokenizer, messages, add_generation_prompt=True).split(_SLOT)
        if len(sides) != 2:
            raise UsageError(
                f"The chat template of {self.tokenizer.name_or_path} must write the user's message "
                "once, and unchanged."
            )
        return sides

    @torch.no_grad()
    def _continue(
        self, heads: list[Tensor], tails: list[list[int]], copies: int, generator: torch.Generator
    ) -> Tensor:
        """(heads, branches, tokens). A head's branches share one row, and a mask parts them."""
        longest = max(map(len, heads)) + max(map(len, tails)) + self.new_tokens
        window = _window(self.model)
        if longest + (len(tails) * copies - 1) * (longest - max(map(len, heads))) > window:
            raise UsageError(
                f"The prefix, prompts and responses are too long for this model's {window} tokens."
            )
        rows = _Rows(self.model, heads)
        owners = torch.cat([torch.full((len(own),), i) for i, own in enumerate(tails)])
        steps = torch.cat([torch.arange(len(own)) for own in tails])
        lengths = torch.tensor([len(own) for own in tails])
        earlier = (owners[:, None] == owners) & (steps[:, None] >= steps)
        ends = (lengths.cumsum(dim=0) - 1).repeat_interleave(copies)
        flat = self.embed([token for own in tails for token in own])
        logits = rows.extend(flat.expand(len(heads), -1, -1), steps, earlier, ends)

        sees, steps, written = earlier[ends], steps[ends], []
        for _ in range(self.new_tokens):
            best = logits.topk(min(self.top_k, logits.shape[-1]))
            noise = gumbel_noise(best.values.shape, generator).to(logits)
            choice = (best.values + noise).argmax(dim=-1, keepdim=True)
            written.append(best.indices.gather(-1, choice)[..., 0])
            if len(written) < self.new_tokens:
                sees, steps = torch.cat([sees, torch.eye(len(ends)).bool()], dim=1), steps + 1
                embedded = self.model.get_input_embeddings()(written[-1])
                logits = rows.extend(embedded, steps, sees, torch.arange(len(ends)))
        return torch.stack(written, dim=-1)


def load_chat(record: ModelRecord, device: torch.device, **decoding: int) -> Chat:
    model, tokenizer = load_pretrained(record, AutoModelForCausalLM, device)
    if not hasattr(model.config, "max_position_embeddings"):
        raise UsageError(
            f"This needs a model like GPT-2 or Llama, and {record.name} is a "
            f"{model.config.model_type}."
        )
    share_keys(model)
    return Chat(model, tokenizer, **decoding)


def _window(model: Any) -> int:
    return getattr(model.config, "sliding_window", None) or model.config.max_position_embeddings


class _Rows:
    """The attention cache of a batch of heads, and of all that has followed them."""

    def __init__(self, model: Any, heads: list[Tensor]) -> None:
        self._model, self._cache = model, dict[str, Any]()
        # What all the heads begin with is read once, so the padding goes after that.
        starts = torch.stack([own[: min(map(len, heads))] for own in heads])
        shared = int((starts == starts[0]).all(dim=2).all(dim=0).cumprod(dim=0).sum())
        self._present = starts.new_ones(1, 0).bool()
        if shared:
            self._read([heads[0][:shared]])
            first = torch.zeros(len(heads), dtype=torch.long, device=model.device)
            next(iter(self._cache.values())).reorder_cache(first)
        self._present = self._present.expand(len(heads), -1)
        if shared < max(map(len, heads)):
            self._read([own[shared:] for own in heads])

    def _read(self, parts: list[Tensor]) -> None:
        embedded, present = (
            pad_sequence(own, batch_first=True, padding_side="left")
            for own in (parts, [own.new_ones(len(own)).bool() for own in parts])
        )
        self._present = torch.cat([self._present, present], dim=1)
        _, output = run_model(
            self._model,
            lambda states: states[:, -1],
            logits=False,
            inputs_embeds=embedded,
            attention_mask=self._present.long(),
            position_ids=(self._present.cumsum(dim=1) - 1).clamp(min=0)[:, -present.shape[1] :],
            use_cache=True,
            **self._cache,
        )
        self._cache = cache_argument(output)

    def extend(self, embedded: Tensor, steps: Tensor, sees: Tensor, keep: Tensor) -> Tensor:
        """Logits at `keep`. `sees` covers what follows the head, and `steps` counts from there."""
        count, device = len(embedded), embedded.device
        head = self._present[:, None].expand(-1, len(steps), -1)
        visible = torch.cat([head, sees.to(device).expand(count, -1, -1)], dim=2)[:, None]
        logits, _ = run_model(
            self._model,
            lambda states: states[:, keep].flatten(0, 1),
            logits=True,
            inputs_embeds=embedded,
            attention_mask=torch.where(visible, 0, torch.finfo(embedded.dtype).min),
            position_ids=self._present.sum(dim=1, keepdim=True) + steps.to(device),
            use_cache=True,
            **self._cache,
        )
        return logits.unflatten(0, (count, -1))


def _common_length(prompts: list[list[int]]) -> int:
    """Of their shared beginning, leaving each at least its last token."""
    if not all(prompts):
        raise UsageError("A prompt is empty.")
    most = min(map(len, prompts)) - 1
    return next((i for i in range(most) if len({own[i] for own in prompts}) > 1), most)
