"""Chosen and rejected responses, as tokens: film reviews, or a paper's own dialogues."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from trustbook.data.datasets import rated_sentences
from trustbook.data.datasets.preferences import HubDataset, Preference, load_preferences
from trustbook.data.datasets.short_reviews import load_short_reviews
from trustbook.data.record import DataRecord
from trustbook.errors import UsageError
from trustbook.measuring.alignment.config import AlignmentConfig
from trustbook.models.decoders.responses import Response, tokenise

REVIEW_PROMPT = "Movie review:"
REVIEW_WORDS, REVIEW_STRENGTH = 10, 0.8
PROMPT_TOKENS = 96


def load_source(
    config: AlignmentConfig, dataset: HubDataset
) -> tuple[list[Preference], DataRecord]:
    """The paper's dataset where the run asks for it. Otherwise no pairs, and the film reviews."""
    return load_preferences(dataset) if config.dialogues else ([], rated_sentences.SOURCE.record)


def review(tokenizer: Any, text: str) -> Response:
    return tokenise(tokenizer, REVIEW_PROMPT, f" {text}")


def review_pairs(tokenizer: Any, count: int, max_tokens: int) -> list[tuple[Response, Response]]:
    """A positive review is chosen over a negative one."""
    table = load_short_reviews(words=REVIEW_WORDS, strength=REVIEW_STRENGTH)
    positive, negative = (
        (r for text in side["text"] if len((r := review(tokenizer, text)).tokens) <= max_tokens)
        for side in (table[table["rating"] > 0], table[table["rating"] < 0])
    )
    return first_pairs(zip(positive, negative, strict=False), count)


def dialogue_pairs(
    tokenizer: Any, preferences: Sequence[Preference], count: int, max_tokens: int
) -> list[tuple[Response, Response, Preference]]:
    """Only those that fit whole: cutting an answer short could change which is better."""

    def fitting() -> Iterable[tuple[Response, Response, Preference]]:
        for pair in in_fixed_order(preferences):
            a, b = (tokenise(tokenizer, pair.prompt, f" {x}") for x in (pair.chosen, pair.rejected))
            if len(a.prompt) <= PROMPT_TOKENS and max(len(a.tokens), len(b.tokens)) <= max_tokens:
                yield a, b, pair

    return first_pairs(fitting(), count)


def in_fixed_order(preferences: Sequence[Preference]) -> Iterator[Preference]:
    """Shuffled alike for every seed, so that the first few are a fair sample of the dataset."""
    return (preferences[i] for i in np.random.default_rng(0).permutation(len(preferences)))


def first_pairs(pairs: Iterable[Any], count: int) -> list[Any]:
    found = list(islice(pairs, count))
    if len(found) < count:
        raise UsageError(
            f"{count} pairs are needed, and the data has only {len(found)} that are short enough. "
            "Ask for fewer pairs."
        )
    return found
