"""A language model, tuned on a few review sentences to write more like them."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.models.decoders.responses import Response, predictions, tokenise
from trustbook.models.decoders.sampling import continue_prompts, gumbel_noise
from trustbook.models.decoders.stack import Stack
from trustbook.models.decoders.top_blocks import TopBlocks
from trustbook.models.minibatches import minibatches
from trustbook.papers.bingoguard.config import Config

PROMPT, BATCH, LR, TOP_K = "Review:", 8, 5e-4, 40


class Generators:
    """They can use only tokens that occur in `corpus`, which is quick and keeps them on topic."""

    def __init__(self, stack: Stack, tokenizer: Any, corpus: Sequence[str], config: Config) -> None:
        self._stack, self._tokenizer, self._config = stack, tokenizer, config
        used = {token for text in corpus for token in self._example(text).tokens}
        self._vocabulary = torch.tensor(sorted(used), device=stack.model.device)
        self._outputs = stack.model.get_output_embeddings().weight[self._vocabulary]

    def write(self, texts: Sequence[str], count: int, seed: int) -> list[str]:
        """From a new generator that is tuned on `texts`."""
        model, generator = self._tuned(texts, seed), torch.Generator().manual_seed(seed)

        def choose(rows: Tensor, states: Tensor) -> Tensor:
            best = F.linear(states, self._outputs).topk(min(TOP_K, len(self._vocabulary)))
            noisy = best.values + gumbel_noise(best.values.shape, generator).to(states)
            return self._vocabulary[best.indices.gather(1, noisy.argmax(dim=1, keepdim=True))[:, 0]]

        limits = {"end": self._tokenizer.eos_token_id, "max_tokens": self._config.tokens}
        prompts = [self._example("").prompt] * count
        written = continue_prompts(model, prompts, choose, logits=False, **limits)
        return [t.strip() for t in self._tokenizer.batch_decode(written, skip_special_tokens=True)]

    def _tuned(self, texts: Sequence[str], seed: int) -> Any:
        model = TopBlocks(self._stack, self._config.tuned_blocks).model
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, LR, fused=True)
        examples = [self._example(text) for text in texts]
        batches = minibatches(torch.arange(len(examples)), BATCH, seed)
        for rows in islice(batches, self._config.generator_steps):
            batch = [
                Response(examples[i].prompt, examples[i].tokens[: self._config.tokens])
                for i in rows
            ]
            tokens = self._vocabulary.new_tensor([token for own in batch for token in own.tokens])
            logits = F.linear(predictions(model, batch, logits=False), self._outputs)
            F.cross_entropy(logits, torch.searchsorted(self._vocabulary, tokens)).backward()
            optimiser.step()
            optimiser.zero_grad()
        return model

    def _example(self, text: str) -> Response:
        return tokenise(self._tokenizer, PROMPT, f" {text}")
