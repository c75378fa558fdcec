"""The data and models that all of this chapter's seeds share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoModelForSeq2SeqLM

from trustbook.data import rated_sentences
from trustbook.data.mnist import Digits, load_digits
from trustbook.evidence.result import ModelRecord
from trustbook.models.pretrained import load_pretrained
from trustbook.notebook.experiment import Prepared
from trustbook.papers.synthetic_data import generators, sentiment
from trustbook.papers.synthetic_data.config import Config

SMALL_WRITER = ModelRecord(
    name="google/flan-t5-small", revision="0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab", megabytes=311
)
BASE_WRITER = ModelRecord(
    name="google/flan-t5-base", revision="7bcac572ce56db69c1ea7c8af255c5d7c9672fc2", megabytes=994
)
ENCODER = ModelRecord(
    name="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    megabytes=92,
)


@dataclass(frozen=True)
class Reviews:
    """Real sentences, then synthetic ones."""

    texts: list[str]
    labels: NDArray  # 1 for positive: as people rated it, or as the generator was asked
    real: int
    encoder: Any
    encoded: sentiment.Encoded


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    digits: Digits
    sentences: pd.DataFrame

    @cached_property
    def reviews(self) -> Reviews:
        """Written once, when first needed. Each seed then draws its own share of them."""
        rng = np.random.default_rng(0)
        polar = self.sentences[self.sentences["rating"].abs() >= 1]
        real = polar.iloc[rng.permutation(len(polar))[: self.config.text_pool]]
        texts, labels = real["text"].tolist(), (real["rating"] > 0).astype(int).tolist()

        writer, tokenizer = load_pretrained(self.models[0], AutoModelForSeq2SeqLM, self.device)
        quotations = generators.phrases(texts)
        count = self.config.text_synthetic * 3 // 4  # per class: half as many again as a seed uses
        for label, word in enumerate(("negative", "positive")):
            for text in generators.write_reviews(writer, tokenizer, word, count, rng):
                if not generators.phrases([text]) & quotations:
                    texts.append(text)
                    labels.append(label)

        encoder, tokenizer = load_pretrained(ENCODER, AutoModel, self.device)
        encoded = sentiment.encode(encoder, tokenizer, texts, self.config.tuned_layers)
        return Reviews(texts, np.array(labels), len(real), encoder, encoded)


def prepare(config: Config, device: torch.device) -> Inputs:
    digits = load_digits(original=config.original_mnist)
    return Inputs(
        config=config,
        device=device,
        data=(*digits.records, rated_sentences.SOURCE.record),
        models=(BASE_WRITER if config.profile == "full" else SMALL_WRITER, ENCODER),
        digits=digits,
        sentences=rated_sentences.load_rated_sentences(),
    )
