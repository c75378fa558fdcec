"""A language model, tuned on a few review sentences to write more like them."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch
from torch import Tensor

from trustbook.models.context import require_context
from trustbook.models.decoders.decoder import Decoder
from trustbook.models.decoders.responses import Response, predictions, tokenise
from trustbook.models.decoders.sampling import continue_prompts, gumbel_noise, require_sampling
from trustbook.models.decoders.top_blocks import TopBlocks, top_blocks
from trustbook.models.minibatches import minibatches
from trustbook.models.precision import Descent
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.method import answer_loss

PROMPT, BATCH, LR, TOP_K = "Product review:", 8, 1e-3, 40


class Generators:
    """They can use only tokens that occur in `corpus`, which is quick and keeps them on topic."""

    def __init__(
        self, stack: Decoder, tokenizer: Any, corpus: Sequence[str], config: Config
    ) -> None:
        self._stack, self._tokenizer, self._config = stack, tokenizer, config
        used = {token for text in corpus for token in self._example(text).tokens}
        self._vocabulary = torch.tensor(sorted(used), device=stack.model.device)
        self._logits = stack.output_layer.in_float32(self._vocabulary)
        top_blocks(stack, config.tuned_blocks)  # which refuses a model with too few
        longest = len(self._example("").prompt) + config.tokens
        require_context(stack.model, longest, "A generated review")
        require_sampling(stack.model)

    def write(self, texts: Sequence[str], count: int, seed: int) -> list[str]:
        """From a new generator that is tuned on `texts`."""
        model, generator = self._tuned(texts, seed), torch.Generator().manual_seed(seed)

        def choose(rows: Tensor, states: Tensor) -> Tensor:
            best = self._logits(states).topk(min(TOP_K, len(self._vocabulary)))
            noisy = best.values + gumbel_noise(best.values.shape, generator).to(states)
            return self._vocabulary[best.indices.gather(1, noisy.argmax(dim=1, keepdim=True))[:, 0]]

        limits = {"end": self._tokenizer.eos_token_id, "max_tokens": self._config.tokens}
        prompts = [self._example("").prompt] * count
        written = continue_prompts(model, prompts, choose, logits=False, **limits)
        return [t.strip() for t in self._tokenizer.batch_decode(written, skip_special_tokens=True)]

    def _tuned(self, texts: Sequence[str], seed: int) -> Any:
        model = TopBlocks(self._stack, self._config.tuned_blocks).model
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        descent = Descent(torch.optim.AdamW(weights, LR, fused=True), self._stack.precision)
        examples = [self._example(text) for text in texts]
        batches = minibatches(torch.arange(len(examples)), BATCH, seed)
        for rows in islice(batches, self._config.generator_steps):
            batch = [
                Response(examples[i].prompt, examples[i].tokens[: self._config.tokens])
                for i in rows
            ]
            tokens = self._vocabulary.new_tensor([token for own in batch for token in own.tokens])
            logits = self._logits(predictions(model, batch, logits=False))
            descent.backward(answer_loss(logits, torch.searchsorted(self._vocabulary, tokens)))
            descent.step()
        return model

    def _example(self, text: str) -> Response:
        return tokenise(self._tokenizer, PROMPT, f" {text}")
