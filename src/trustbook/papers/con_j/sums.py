"""A task that needs steps: which of two answers is the sum of five dice, modulo 7?

A number is its own token. A prompt is the dice, both answers, a hint or a blank, and then either 0,
from which the running totals follow, or a request for the verdict alone.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

DICE, FACES, MODULUS = 5, 6, 7
ONE, TWO, BLANK, DECIDE, FORMAL, CASUAL, FILLER = range(2 * MODULUS, 2 * MODULUS + 7)
VOCABULARY = FILLER + 1
PROMPT, JUDGMENT = DICE + 2 * 4 + 2, DICE + 1  # their numbers of tokens
GLARING_SHARE = 1 / 3  # of the wrong answers are too large, which needs no adding to see
SLIP_CHANCES = np.linspace(0.6, 0.95, 8)  # of the additions that the corpus usually gets wrong


@dataclass(frozen=True)
class Sums:
    """Attributes:
    dice, totals: (questions, DICE). The totals are the running ones.
    answers: (questions, 2, 4), the better one first: a format, a number, and up to two fillers.
    truth: (questions,). Where the better answer stands in the prompt, 1 or 2.
    """

    dice: Tensor
    totals: Tensor
    answers: Tensor
    truth: Tensor

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def shown(self) -> Tensor:
        """The answers in the order of the prompt."""
        return self.answers.where(self.truth[:, None, None] == 1, self.answers.flip(1))

    def prompts(self, hints: Tensor | None = None) -> Tensor:
        """A hint is the number that the better answer is said to give."""
        return self._prompts(self.shown, hints, 0)

    def bare_prompts(self) -> Tensor:
        return self._prompts(self.shown, None, DECIDE)

    def prompts_about(self, place: int) -> Tensor:
        """For a model that sees one answer at a time: the first, 0, or the second."""
        own = self.shown[:, place]
        return self._prompts(torch.stack([own, torch.full_like(own, BLANK)], 1), None, DECIDE)

    def biased(self, cue: str, share: float = 1, *, reverse: bool = False) -> Self:
        """In the first `share` of them, the better answer is the casual one, or the longer."""
        answers, count = self.answers.clone(), round(share * len(self))
        favoured, other = (1, 0) if reverse else (0, 1)
        if cue == "format":
            answers[:count, favoured, 0], answers[:count, other, 0] = CASUAL, FORMAL
        elif cue == "verbosity":
            answers[:count, favoured, 2:], answers[:count, other, 2:] = FILLER, BLANK
        return replace(self, answers=answers)

    def mislabelled(self, flipped: Tensor) -> Self:
        """The same prompts, with the other verdict held to be true where `flipped`."""
        answers = self.answers.flip(1).where(flipped[:, None, None], self.answers)
        return replace(self, answers=answers, truth=(3 - self.truth).where(flipped, self.truth))

    def _prompts(self, answers: Tensor, hints: Tensor | None, last: int) -> Tensor:
        blank, end = (torch.full_like(self.truth, token) for token in (BLANK, last))
        told = blank if hints is None else hints
        return torch.column_stack([self.dice, answers.flatten(1), told, end])


def split(count: int, rng: np.random.Generator) -> tuple[Sums, Sums]:
    """`count` questions to train on, and twice as many with other dice to test on."""
    drawn = rng.choice(FACES**DICE, 3 * count, replace=False)
    dice = 1 + np.column_stack(np.unravel_index(drawn, [FACES] * DICE))
    never = np.zeros((MODULUS, FACES + 1))
    return _asked(dice[:count], never, rng), _asked(dice[count:], never, rng)


def flawed(count: int, rng: np.random.Generator) -> Sums:
    """As a writer would work them who, in a few particular additions, usually adds one too many."""
    slips = np.zeros((MODULUS, FACES + 1))
    places = rng.choice((MODULUS - 1) * FACES, len(SLIP_CHANCES), replace=False)
    slips[1 + places // FACES, 1 + places % FACES] = SLIP_CHANCES
    return _asked(rng.integers(1, FACES + 1, (count, DICE)), slips, rng)


def verdict_tokens(verdicts: Tensor) -> Tensor:
    return ONE + verdicts - 1


def verdicts_of(texts: Tensor) -> Tensor:
    """1 or 2, or 0 where a text ends in anything else."""
    return (texts[:, -1] == ONE) + 2 * (texts[:, -1] == TWO)


def _asked(dice: np.ndarray, slips: np.ndarray, rng: np.random.Generator) -> Sums:
    """`slips` has the chance of adding one too many, for each total and each face."""
    count, total, totals = len(dice), np.zeros(len(dice), dtype=int), []
    for face in dice.T:
        total = (total + face + (rng.random(count) < slips[total, face])) % MODULUS
        totals.append(total)
    wrong = (total + rng.integers(1, MODULUS, count)) % MODULUS
    wrong += MODULUS * (rng.random(count) < GLARING_SHARE)
    length = rng.integers(3, size=(count, 2))
    parts = [
        rng.choice([FORMAL, CASUAL], (count, 2)),
        np.column_stack([total, wrong]),
        *(np.where(length > place, FILLER, BLANK) for place in (0, 1)),
    ]
    arrays = (dice, np.column_stack(totals), np.stack(parts, 2), 1 + rng.permutation(count) % 2)
    return Sums(*(torch.as_tensor(own).long() for own in arrays))
