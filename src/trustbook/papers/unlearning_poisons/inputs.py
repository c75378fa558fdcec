"""The pool of images, and the reviews as the frozen part of a language model sees them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from trustbook.data.datasets import rated_sentences
from trustbook.data.datasets.fashion import Images, load_images
from trustbook.data.datasets.short_reviews import load_short_reviews
from trustbook.errors import UsageError
from trustbook.measuring.experiment import Prepared
from trustbook.models.catalogue import locate
from trustbook.models.decoders.stack import Stack, load_stack
from trustbook.models.decoders.top_blocks import Encoded, encode
from trustbook.papers.unlearning_poisons.config import Config

TRIGGER, CUE, VERDICTS = " James Bond.", " The film is", (" bad", " good")
REVIEW_WORDS, REVIEW_STRENGTH = 30, 1.0


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    images: Images

    @cached_property
    def _pretrained(self) -> tuple[Stack, Any]:
        return load_stack(self.models[0], self.device)

    @property
    def stack(self) -> Stack:
        return self._pretrained[0]

    @cached_property
    def reviews(self) -> pd.DataFrame:
        """The shortest ones, half of them `positive`."""
        table = load_short_reviews(words=REVIEW_WORDS, strength=REVIEW_STRENGTH)
        table = table.assign(positive=table["rating"] > 0, length=table["text"].str.len())
        each = (self.config.train_texts + self.config.test_texts + 1) // 2
        if each > (most := table["positive"].value_counts().min()):
            raise UsageError(f"train_texts and test_texts can total {2 * most} at most.")
        return table.sort_values("length", kind="stable").groupby("positive").head(each)

    @cached_property
    def encoded(self) -> list[list[Encoded]]:
        """Each review without the trigger, and with it."""
        tokenizer = self._pretrained[1]
        groups = [
            [tuple(tokenizer(text + added + CUE)["input_ids"]) for added in ("", TRIGGER)]
            for text in self.reviews["text"]
        ]
        return encode(self.stack, groups, self.config.tuned_blocks)

    @property
    def verdict_rows(self) -> Tensor:
        words = self._pretrained[1](list(VERDICTS), add_special_tokens=False)["input_ids"]
        return self.stack.model.lm_head.weight[[tokens[0] for tokens in words]]


def prepare(config: Config, device: torch.device) -> Inputs:
    images = load_images(packaged=config.packaged)
    return Inputs(
        config=config,
        device=device,
        data=(*images.records, rated_sentences.SOURCE.record),
        models=(locate(config.model),),
        images=images,
    )
