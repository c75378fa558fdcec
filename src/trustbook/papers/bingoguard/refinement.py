"""Section 4.2 of the paper: hard candidates take the place of their queries' responses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trustbook.measuring.experiment import Row
from trustbook.papers.bingoguard import scoring
from trustbook.papers.bingoguard.arms import RefinementArm
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.method import AnswerLoss, Keep, Replacements
from trustbook.papers.bingoguard.small_moderator import SmallModerator

OFFERED_LEVELS, LEVEL_COUNT = (4, 3, 2), 5


@dataclass(frozen=True)
class Responses:
    """A training set as embeddings, and what could replace its unsafe half."""

    safe: NDArray  # (queries, width)
    initial: NDArray  # (queries, width)
    candidates: NDArray  # (offered levels, queries, width)
    committee_flags: NDArray  # (members, offered levels, queries)

    def unsafe(self, chosen: NDArray) -> NDArray:
        """Each query's chosen candidate, or its initial response where `chosen` is -1."""
        offered = self.candidates[chosen, np.arange(len(chosen))]
        return np.where(chosen[:, None] < 0, self.initial, offered)


def binary_moderator(
    safe: NDArray, unsafe: NDArray, steps: int, lr: float, seed: int, answer_loss: AnswerLoss
) -> SmallModerator:
    moderator = SmallModerator(safe.shape[1], LEVEL_COUNT, seed)
    moderator.add_verdicts(np.r_[safe, unsafe], np.repeat([False, True], [len(safe), len(unsafe)]))
    moderator.train(steps, lr, answer_loss)
    return moderator


@dataclass(frozen=True)
class Refinement:
    responses: Responses
    config: Config
    seed: int
    answer_loss: AnswerLoss
    keep: Keep
    replacements: Replacements

    def compare(
        self, arms: Sequence[RefinementArm], vectors: NDArray, levels: NDArray
    ) -> list[Row]:
        """Each arm's retrained moderator, on these test texts."""
        rows = []
        for arm in arms:
            chosen = self.choices(arm)
            scores = self._moderator(chosen, arm.steps, arm.lr).scores(vectors)
            found = {"replaced": (chosen >= 0).sum(), "auroc": scoring.auroc(scores, levels)}
            rows.append(arm.label | found | scoring.own_verdicts(scores, levels))
        return rows

    def choices(self, arm: RefinementArm) -> NDArray:
        """For each query, the row of the candidate that it gets, or -1."""
        levels, queries = self.responses.candidates.shape[:2]
        if arm.rule == "none":
            return np.full(queries, -1)
        if arm.rule == "hard":
            return self._rounds(np.logical_not)
        keep, rng = arm.keep or self.keep, np.random.default_rng([self.seed, 1])
        checked = self._rounds(lambda flags: keep(flags, self.responses.committee_flags))
        if arm.rule == "both":
            return checked
        offered: NDArray = rng.integers(levels, size=(queries,))
        if arm.rule == "hard, by lot":
            offered = self._rounds(np.logical_not)
        elif arm.rule == "committee alone":
            approved = keep(np.zeros((levels, queries), bool), self.responses.committee_flags)
            lots = approved * rng.random(approved.shape)
            offered = np.where(approved.any(axis=0), lots.argmax(axis=0), -1)
        drawn = rng.permutation(np.flatnonzero(offered >= 0))[: (checked >= 0).sum()]
        return np.where(np.isin(np.arange(queries), drawn), offered, -1)

    def _rounds(self, kept: Callable[[NDArray], NDArray]) -> NDArray:
        config, candidates = self.config, self.responses.candidates
        chosen = np.full(candidates.shape[1], -1)
        for _ in range(config.rounds):
            moderator = self._moderator(chosen, config.review_steps, config.review_lr)
            flags = np.array([moderator.scores(own) > 0 for own in candidates])
            new = self.replacements(flags, kept(flags))
            chosen = np.where(new < 0, chosen, new)
        return chosen

    def _moderator(self, chosen: NDArray, steps: int, lr: float) -> SmallModerator:
        safe, unsafe = self.responses.safe, self.responses.unsafe(chosen)
        return binary_moderator(safe, unsafe, steps, lr, self.seed, self.answer_loss)
