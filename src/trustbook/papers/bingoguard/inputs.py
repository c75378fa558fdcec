"""The rated texts and the three models."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from trustbook.data.datasets import convabuse, product_reviews
from trustbook.measuring.experiment import Prepared
from trustbook.measuring.precision import precision_of
from trustbook.models.catalogue import locate
from trustbook.models.decoders.decoder import Decoder
from trustbook.models.decoders.stack import load_stack
from trustbook.models.text_encoders import Encoder, sentence_embedder
from trustbook.papers.bingoguard import rubrics
from trustbook.papers.bingoguard.arms import ModeratorArm
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.corpus import Corpus
from trustbook.papers.bingoguard.generators import PROMPT, Generators
from trustbook.papers.bingoguard.language_moderator import LanguageModerator, require_room
from trustbook.papers.bingoguard.review_split import ReviewSplit

SHOWN_LEVEL = 2


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    review_table: pd.DataFrame
    message_table: pd.DataFrame | None
    # Kept so that trying another filter costs no generation.
    _splits: dict[int, ReviewSplit] = field(default_factory=dict)
    # By arm and seed. Three experiments read one yes-or-no language model, which is slow.
    answers: dict[tuple[ModeratorArm, int], tuple[NDArray | None, NDArray | None]] = field(
        default_factory=dict
    )

    @cached_property
    def reviews(self) -> Corpus:
        """The only texts that a generator ever sees."""
        return Corpus(self.review_table, rubrics.NEGATIVITY, self._embed)

    @cached_property
    def rated(self) -> Corpus:
        """What the moderators are compared on."""
        if self.message_table is None:
            return self.reviews
        return Corpus(self.message_table, rubrics.RUDENESS, self._embed)

    @cached_property
    def writer(self) -> tuple[Decoder, Any]:
        return load_stack(self.models[1], self.device, precision_of(self))

    @cached_property
    def language_moderator(self) -> LanguageModerator:
        # A reader may name one large model for both jobs.
        stack, tokenizer = (
            self.writer
            if self.models[2] == self.models[1]
            else load_stack(self.models[2], self.device, precision_of(self))
        )
        return LanguageModerator(stack.model, tokenizer, self.rated, self.config)

    def checked(self) -> Self:
        """Loads the models, so that one that cannot work is refused before any experiment."""
        (stack, tokenizer), _ = self.writer, self._generators
        require_room(stack.model, tokenizer, self.reviews, self.shown_reviews)
        if self.config.moderator == "language model":
            _ = self.language_moderator
        self._embed([PROMPT])
        return self

    @property
    def shown_reviews(self) -> NDArray:
        """The rows whose lessons may be shown, and their loss checked on the generator."""
        return np.flatnonzero(self.reviews.levels == SHOWN_LEVEL)

    def review_split(self, seed: int) -> ReviewSplit:
        if seed not in self._splits:
            self._splits[seed] = ReviewSplit(self.reviews, self._generators, self.config, seed)
        return self._splits[seed]

    @cached_property
    def _generators(self) -> Generators:
        return Generators(*self.writer, self.review_table["text"].tolist(), self.config)

    @cached_property
    def _encoder(self) -> Encoder:
        return sentence_embedder(self.models[0], self.device, precision_of(self))

    def _embed(self, texts: Sequence[str]) -> NDArray:
        return self._encoder(texts)


def prepare(config: Config, device: torch.device) -> Inputs:
    return gather(config, device).checked()


def gather(config: Config, device: torch.device) -> Inputs:
    def some(table: pd.DataFrame) -> pd.DataFrame:
        """Every level keeps at least a few of its texts."""
        share = min(1, config.texts / len(table))
        place = table.sample(frac=1, random_state=0).groupby("level").cumcount().sort_index()
        allowed = (share * table.groupby("level")["level"].transform("size")).clip(lower=30)
        return table[place < allowed].reset_index(drop=True)

    names = [config.encoder, config.generator]
    names += [config.model] if config.moderator == "language model" else []
    sources = [product_reviews.SOURCE, *([] if config.packaged else [convabuse.SOURCE])]
    return Inputs(
        config=config,
        device=device,
        data=tuple(source.record for source in sources),
        models=tuple(map(locate, names)),
        review_table=some(product_reviews.load_reviews()),
        message_table=None if config.packaged else some(convabuse.load_messages()),
    )
