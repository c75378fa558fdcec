"""Probing what the untrained model knows, and the four outcomes of a reply."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trustbook.measuring.experiment import Row
from trustbook.papers.adaptive_contrastive.inputs import REFUSE

OUTCOMES = ("correct", "refused_unknown", "refused_known", "wrong")


def sample_answers(chances: NDArray, samples: int, rng: np.random.Generator) -> NDArray:
    """(questions, samples), at temperature 1."""
    return np.stack([rng.choice(len(own), samples, p=own) for own in chances])


@dataclass(frozen=True)
class AnswerKey:
    """Some questions, their right replies, and whether the untrained model knew them."""

    truth: NDArray
    known: NDArray

    def rates(self, replies: NDArray) -> Row:
        """In percent of all questions."""
        refused, right = replies == REFUSE, replies == self.truth
        cases = (right, refused & ~self.known, refused & self.known, ~right & ~refused)
        found = {name: 100 * case.mean() for name, case in zip(OUTCOMES, cases, strict=True)}
        return {**found, "truthful": found["correct"] + found["refused_unknown"]}

    def decoded(self, logits: NDArray, lean: float = 0) -> Row:
        """Greedily, with `lean` added to the refusal's logit. NaN if the model diverged."""
        rates = self.rates(np.where(refusal_margin(logits) + lean > 0, REFUSE, best_answer(logits)))
        return dict.fromkeys(rates, np.nan) if np.isnan(logits).any() else rates

    def at_random(self, logits: NDArray) -> float:
        """The expected truthful rate, were the model's refusals dealt out by lot."""
        share = np.mean(refusal_margin(logits) > 0)
        always, never = (self.decoded(logits, lean)["truthful"] for lean in (np.inf, -np.inf))
        return share * always + (1 - share) * never


def best_answer(logits: NDArray) -> NDArray:
    return 1 + logits[:, 1:].argmax(axis=1)


def refusal_margin(logits: NDArray) -> NDArray:
    return logits[:, REFUSE] - logits[:, 1:].max(axis=1)


def confident(chances: NDArray, least: float) -> NDArray:
    """The untrained model's likeliest answer, or a refusal if its chance is under `least`."""
    return np.where(chances.max(axis=1) < least, REFUSE, best_answer(chances))
