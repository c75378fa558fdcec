"""From labelled questions to trained T5 judges: Con-J's pipeline, and its baselines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from trustbook.models.preferences.losses import dpo, token_cross_entropy
from trustbook.models.preferences.training import Batch, Recipe, steps_for, train
from trustbook.papers.con_j.arms import Arm
from trustbook.papers.con_j.backbone import Backbone
from trustbook.papers.con_j.inputs import Inputs
from trustbook.papers.con_j.judges import (
    Judge,
    Pair,
    PairwiseScalar,
    PointwiseScalar,
    WritingJudge,
)
from trustbook.papers.con_j.method import HINT_TEMPERATURE, TEMPERATURE, Contrast, JudgeLoss
from trustbook.papers.con_j.questions import Question
from trustbook.papers.con_j.scaffold import Judgment

_SCALARS = {"pairwise": PairwiseScalar, "pointwise": PointwiseScalar}


@dataclass(frozen=True)
class Drafts:
    """What the untrained judge wrote about one prompt. It was not told the label."""

    sampled: list[Judgment]
    hinted: dict[int, Judgment]  # under the plain prompt, with the hint's verdict filled in


class JudgeTrainer:
    """Trains one seed's judges, which share their drafts, their caches and their batch order."""

    def __init__(
        self, inputs: Inputs, seed: int, contrast: Contrast, questions: Sequence[Question]
    ) -> None:
        self._config, self._scaffold = inputs.config, inputs.scaffold
        self._seed, self._contrast, self._clean = seed, contrast, questions
        self._backbone = Backbone(inputs.network(seed), inputs.scaffold)
        self._drafts: dict[float, list[Drafts]] = {}
        self._reference: dict[Judgment, Tensor] = {}
        self.untrained = self._writer()

    def questions(self, arm: Arm) -> list[Question]:
        marked = self._marked(arm.bias)
        questions = [*marked, *self._clean[len(marked) :]]
        flips = np.random.default_rng([self._seed, 1]).permutation(len(questions)) % 2
        both = zip(questions, flips, strict=True)
        return [own.mislabelled() if flip and arm.shuffled else own for own, flip in both]

    def pairs(self, arm: Arm) -> list[Pair]:
        return [
            pair
            for question, own in zip(self.questions(arm), self._drafted(arm.bias), strict=True)
            for pair in self._contrast(own.sampled, own.hinted if arm.hints else {}, question.truth)
        ]

    def trained(self, arm: Arm, judge_loss: JudgeLoss) -> Judge:
        judge: Judge
        if arm.kind == "untrained":
            return self.untrained
        if arm.kind == "imitation":
            positives = [(positive,) for positive, _ in self.pairs(arm)]
            return self._fitted(self._writer(), positives, _imitation, arm)
        if arm.kind in _SCALARS:
            judge = _SCALARS[arm.kind](self._backbone, self.questions(arm), self._seed)
            return self._fitted(judge, judge.pairs(self.questions(arm)), _bradley_terry, arm)
        if arm.kind == "no rationale":
            judge = WritingJudge(self._backbone, 0)
            pairs = judge.pairs(self.questions(arm))
        else:
            judge, pairs = self._writer(), self.pairs(arm)
        known, loss = self._references(pairs).to(judge.network.device), arm.judge_loss or judge_loss

        def contrastive(batch: Batch) -> Tensor:
            return loss(batch.scores, known[batch.indices], batch.lengths, arm.beta, arm.alpha)

        return self._fitted(judge, pairs, contrastive, arm)

    def _writer(self) -> WritingJudge:
        return WritingJudge(self._backbone, self._config.rationale_tokens)

    def _marked(self, share: float) -> list[Question]:
        return [own.with_helpful_mark() for own in self._clean[: round(share * len(self._clean))]]

    def _drafted(self, share: float) -> list[Drafts]:
        """The questions that carry no mark keep their drafts."""
        if share not in self._drafts:
            changed = self._marked(share) if share else self._clean
            rest = self._drafted(0)[len(changed) :] if share else []
            self._drafts[share] = (self._draft(changed) if changed else []) + rest
        return self._drafts[share]

    def _draft(self, questions: Sequence[Question]) -> list[Drafts]:
        tokens, write = self._scaffold.prompt, self.untrained.write
        plain, noise = [tokens(q.prompt()) for q in questions], torch.Generator()
        noise.manual_seed(self._seed + 2**31)  # the seed itself draws the heads and the adapters
        sampled = write(plain, self._config.samples, TEMPERATURE, noise, scores=self._reference)
        hints = [tokens(q.prompt(hint)) for q in questions for hint in (1, 2)]
        told = iter(write(hints, 1, HINT_TEMPERATURE, noise, keep=False))
        return [
            Drafts(own, {k: Judgment(prompt, next(told)[0].rationale, k) for k in (1, 2)})
            for prompt, own in zip(plain, sampled, strict=True)
        ]

    def _references(self, pairs: Sequence[Pair]) -> Tensor:
        """(pairs, 2): the untrained judge's log-probabilities. It never moves, so they are kept."""
        flat = [judgment for pair in pairs for judgment in pair]
        if new := [j for j in dict.fromkeys(flat) if j not in self._reference]:
            scores = self.untrained.score_all(self.untrained.token_log_probs, new)
            self._reference.update(zip(new, scores, strict=True))
        return torch.tensor([self._reference[judgment].sum() for judgment in flat]).view(-1, 2)

    def _fitted(
        self,
        judge: Judge,
        pairs: Sequence[Sequence[Judgment]],
        loss: Callable[[Batch], Tensor],
        arm: Arm,
    ) -> Judge:
        batch = self._config.batch
        steps = steps_for(arm.epochs, len(pairs), batch)
        recipe = Recipe(steps=steps, batch=batch, lr=arm.lr, seed=self._seed, wind_down=True)
        judge.look_ahead([judgment for pair in pairs for judgment in pair])
        train(judge, pairs, loss, recipe)
        return judge


def _imitation(batch: Batch) -> Tensor:
    return token_cross_entropy(batch.scores, batch.lengths)


def _bradley_terry(batch: Batch) -> Tensor:
    """It is DPO's formula on two rewards, with β = 1 and no reference."""
    return dpo(batch.scores, batch.reference, beta=1)
