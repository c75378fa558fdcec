"""The network and the pool of questions that all of this chapter's seeds share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSeq2SeqLM

from trustbook.data.datasets.preferences import SKYWORK, Preference
from trustbook.data.datasets.short_reviews import load_short_reviews
from trustbook.data.record import DataRecord
from trustbook.errors import UsageError
from trustbook.measuring.alignment.corpus import first_pairs, in_fixed_order, load_source
from trustbook.measuring.experiment import Prepared
from trustbook.measuring.precision import precision_of
from trustbook.models.catalogue import load_config, locate
from trustbook.models.precision import make_trainable
from trustbook.models.pretrained import load_pretrained
from trustbook.papers.con_j import questions
from trustbook.papers.con_j.backbone import freeze_trunk, with_adapters
from trustbook.papers.con_j.config import Config
from trustbook.papers.con_j.questions import Question
from trustbook.papers.con_j.scaffold import Scaffold

REVIEW_WORDS, REVIEW_STRENGTH = 12, 1.0
POOL_FACTOR = 4


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    preferences: Sequence[Preference]  # empty for the film reviews

    @cached_property
    def _pretrained(self) -> tuple[Any, Any]:
        record = self.models[0]
        kind = load_config(record).model_type
        if kind != "t5":
            raise UsageError(f"The judge must be a T5 model, and {record.name} is a {kind}.")
        network, tokenizer = load_pretrained(
            record, AutoModelForSeq2SeqLM, self.device, precision_of(self)
        )
        if self.config.tuning == "top":
            freeze_trunk(network, self.config.tuned_blocks)
        elif self.config.tuning == "whole":
            make_trainable(network)
        return network, tokenizer

    def network(self, seed: int) -> Any:
        """Each judge trains a copy of the weights that ask for gradients."""
        network, config = self._pretrained[0], self.config
        return with_adapters(network, config.rank, seed) if config.tuning == "lora" else network

    @cached_property
    def scaffold(self) -> Scaffold:
        pool = self._pool(np.random.default_rng(0))
        texts = self._reviews["text"] if not self.preferences else (q.prompt() for q in pool)
        wording = pool[0].wording
        words = [*texts, Question(wording, "", "").prompt(hint=1)]
        return Scaffold(*self._pretrained, wording.opening, words)

    def split(self, rng: np.random.Generator) -> tuple[list[Question], list[Question]]:
        """Training questions, each in one order, and test questions, each in both."""
        count = self.config.train_pairs
        drawn = first_pairs(self._pool(rng), count + self.config.test_pairs)
        train, test = drawn[:count], drawn[count:]
        return questions.in_random_order(train, rng), questions.in_both_orders(test)

    def _pool(self, rng: np.random.Generator) -> list[Question]:
        if not self.preferences:
            return questions.about_reviews(self._reviews, rng)
        return [self._dialogues[i] for i in rng.permutation(len(self._dialogues))]

    @cached_property
    def _reviews(self) -> pd.DataFrame:
        return load_short_reviews(words=REVIEW_WORDS, strength=REVIEW_STRENGTH)

    @cached_property
    def _dialogues(self) -> list[Question]:
        """Only those that fit whole: cutting an answer short could change which is better."""
        asked = (
            Question(questions.ANSWERS, p.chosen, p.rejected, p.prompt)
            for p in in_fixed_order(self.preferences)
        )
        tokenizer, most = self._pretrained[1], self.config.prompt_tokens
        fitting = (q for q in asked if len(tokenizer(q.prompt())["input_ids"]) <= most)
        needed = self.config.train_pairs + self.config.test_pairs
        pool = list(islice(fitting, POOL_FACTOR * needed))
        return first_pairs(pool, needed) + pool[needed:]


def prepare(config: Config, device: torch.device) -> Inputs:
    return on_pairs(config, device, *load_source(config, SKYWORK))


def on_pairs(
    config: Config, device: torch.device, preferences: Sequence[Preference], source: DataRecord
) -> Inputs:
    models = (locate(config.model),)
    inputs = Inputs(
        config=config, device=device, data=(source,), models=models, preferences=preferences
    )
    _ = inputs.scaffold  # which loads the model, so that one that cannot judge is refused now
    return inputs
