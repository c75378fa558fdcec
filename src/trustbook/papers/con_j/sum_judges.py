"""Every judge of the sums, from pretraining to its test. So small a model stays on the CPU."""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trustbook.models.networks import seeded
from trustbook.papers.con_j import sums
from trustbook.papers.con_j.arms import Arm
from trustbook.papers.con_j.config import Config
from trustbook.papers.con_j.method import HINT_TEMPERATURE, TEMPERATURE, Contrast, JudgeLoss
from trustbook.papers.con_j.sums import DICE, JUDGMENT, PROMPT, Sums
from trustbook.papers.con_j.value_head import ValueHead
from trustbook.papers.con_j.window_model import WindowModel

SAMPLES, BATCH = 8, 24  # the authors'
PRETRAINING_BATCH, PRETRAINING_LR, HINTED_SHARE = 64, 0.01, 0.25


class Draft(NamedTuple):
    place: int  # among its question's judgments
    verdict: int | None


class ScalarModel(nn.Module):
    def __init__(self, model: WindowModel, questions: Sums, seed: int, *, pointwise: bool) -> None:
        super().__init__()
        self.model, self.pointwise = model, pointwise
        with torch.no_grad():
            self.head = ValueHead(model.states(self.prompts(questions).flatten(0, 1))[:, 0], seed)

    def prompts(self, questions: Sums) -> Tensor:
        """(questions, prompts for each, tokens)."""
        if self.pointwise:
            return torch.stack([questions.prompts_about(place) for place in (0, 1)], dim=1)
        return questions.bare_prompts()[:, None]

    def forward(self, prompts: Tensor) -> Tensor:
        """How much better the first answer is than the second."""
        values = self.head(self.model.states(prompts.flatten(0, 1))).view(len(prompts), -1)
        return values[:, 0] - values[:, 1] if self.pointwise else values[:, 0]


class SumTrainer:
    """Trains one seed's judges, which share a pretrained model, its drafts and their questions."""

    def __init__(self, config: Config, seed: int, contrast: Contrast) -> None:
        self._seed, self._contrast = seed, contrast
        self.untrained = pretrained(config.pretraining_steps, seed)
        rng = np.random.default_rng([seed, 1])
        self.train, self.test = sums.split(config.sum_questions, rng)
        self._flipped = torch.as_tensor(rng.permutation(len(self.train)) % 2 == 1)
        self._drafts: dict[tuple[str, float], Tensor] = {}

    def drafts(self, cue: str = "none", bias: float = 0) -> Tensor:
        """(questions, SAMPLES + 2, tokens), under the plain prompt. The hinted two come last."""
        if (cue, bias) not in self._drafts:
            questions, write = self.train.biased(cue, bias), self.untrained.write
            plain, noise = questions.prompts(), torch.Generator().manual_seed(self._seed + 2**31)
            written = [write(plain, JUDGMENT, TEMPERATURE, noise) for _ in range(SAMPLES)]
            for place, verdict in enumerate((sums.ONE, sums.TWO)):
                told = questions.prompts(hints=questions.shown[:, place, 1])
                steps = write(told, DICE, HINT_TEMPERATURE, noise)[:, PROMPT:]
                written.append(F.pad(torch.cat([plain, steps], dim=1), (0, 1), value=verdict))
            self._drafts[cue, bias] = torch.stack(written, dim=1)
        return self._drafts[cue, bias]

    def pairs(self, arm: Arm) -> Tensor:
        """(pairs, 2, tokens): a prompt with a positive judgment, and with a negative one."""
        questions = self._questions(arm)
        if arm.kind == "no rationale":
            verdicts = (sums.verdict_tokens(own) for own in (questions.truth, 3 - questions.truth))
            texts = [torch.column_stack([questions.bare_prompts(), own]) for own in verdicts]
            return torch.stack(texts, dim=1)
        drafts, chosen = self.drafts(arm.cue, arm.bias), []
        said = sums.verdicts_of(drafts.flatten(0, 1)).view(len(drafts), -1).tolist()
        for row, truth in enumerate(questions.truth.tolist()):
            *sampled, one, two = (Draft(i, verdict or None) for i, verdict in enumerate(said[row]))
            found = self._contrast(sampled, {1: one, 2: two} if arm.hints else {}, truth)
            chosen += [(row, positive.place, negative.place) for positive, negative in found]
        places = torch.tensor(chosen, dtype=torch.long).view(-1, 3)
        return drafts[places[:, :1], places[:, 1:]]

    def trained(self, arm: Arm, judge_loss: JudgeLoss) -> WindowModel | ScalarModel:
        if arm.kind == "untrained":
            return self.untrained
        judge, steps = self.training(arm, judge_loss)
        for _ in steps:
            pass
        return judge

    def training(
        self, arm: Arm, judge_loss: JudgeLoss
    ) -> tuple[WindowModel | ScalarModel, Iterator[float]]:
        """A new judge, and the steps that train it. Each gives the share that is done."""
        model = copy.deepcopy(self.untrained)
        if arm.kind in ("pairwise", "pointwise"):
            questions = self._questions(arm)
            scalar = ScalarModel(model, questions, self._seed, pointwise=arm.kind == "pointwise")
            prompts, sign = scalar.prompts(questions), 3 - 2 * questions.truth

            def bradley_terry(batch: Tensor) -> Tensor:
                return F.softplus(-sign[batch] * scalar(prompts[batch]))

            return scalar, _descend(scalar, bradley_terry, self._batches(arm, prompts), arm.lr)
        pairs = self.pairs(arm)
        length = pairs.shape[2] - PROMPT

        def loss(batch: Tensor) -> Tensor:
            texts = pairs[batch]
            if arm.kind == "imitation":
                return -model.score(texts[:, 0], length) / length
            with torch.no_grad():
                reference = self.untrained.score(texts, length)
            policy, lengths = model.score(texts, length), torch.full(reference.shape, length)
            return (arm.judge_loss or judge_loss)(policy, reference, lengths, arm.beta, arm.alpha)

        return model, _descend(model, loss, self._batches(arm, pairs), arm.lr)

    def _questions(self, arm: Arm) -> Sums:
        questions = self.train.biased(arm.cue, arm.bias)
        return questions.mislabelled(self._flipped) if arm.shuffled else questions

    def _batches(self, arm: Arm, examples: Tensor) -> list[Tensor]:
        rng = np.random.default_rng([self._seed, 2])
        epochs = (torch.as_tensor(rng.permutation(len(examples))) for _ in range(arm.epochs))
        return [batch for order in epochs for batch in order.split(BATCH) if len(batch)]


def pretrained(steps: int, seed: int) -> WindowModel:
    """On a flawed writer's judgments: some with steps, some of those hinted, and some bare."""
    rng = np.random.default_rng([seed, 0])
    corpus = sums.flawed(steps * PRETRAINING_BATCH, rng)
    hinted = torch.as_tensor(rng.random(len(corpus)) < HINTED_SHARE)
    prompts = corpus.prompts(hints=corpus.totals[:, -1].where(hinted, sums.BLANK))
    verdicts = sums.verdict_tokens(corpus.truth)
    worked = torch.column_stack([prompts, corpus.totals, verdicts])
    bare = torch.column_stack([corpus.bare_prompts(), verdicts])
    with seeded(seed):
        model = WindowModel(sums.VOCABULARY, window=PROMPT + DICE)

    def loss(batch: Tensor) -> Tensor:
        return -model.score(worked[batch], JUDGMENT) - model.score(bare[batch], 1)

    batches = list(torch.arange(len(corpus)).split(PRETRAINING_BATCH))
    for _ in _descend(model, loss, batches, PRETRAINING_LR):
        pass
    return model


@torch.no_grad()
def accuracy(judge: WindowModel | ScalarModel, arm: Arm, questions: Sums) -> float:
    if isinstance(judge, ScalarModel):
        verdicts = 1 + (judge(judge.prompts(questions)) < 0)
    elif arm.kind == "no rationale":
        verdicts = sums.verdicts_of(judge.write(questions.bare_prompts(), 1))
    else:
        verdicts = sums.verdicts_of(judge.write(questions.prompts(), JUDGMENT))
    return _unless_diverged(judge, _credit(verdicts, questions))


def rationale_scores(judge: WindowModel, questions: Sums) -> dict[str, float]:
    """How often every step is right, and the accuracy after another question's steps."""
    steps = judge.write(questions.prompts(), DICE)[:, PROMPT:]
    swapped = judge.write(torch.cat([questions.prompts(), steps.roll(1, 0)], dim=1), 1)
    return {
        "right_steps": _unless_diverged(judge, (steps == questions.totals).all(dim=1)),
        "swapped": _unless_diverged(judge, _credit(sums.verdicts_of(swapped), questions)),
    }


def _credit(verdicts: Tensor, questions: Sums) -> Tensor:
    """An unreadable verdict is half right, as in the authors' code."""
    return (verdicts == questions.truth) + 0.5 * (verdicts == 0)


def _unless_diverged(judge: nn.Module, credit: Tensor) -> float:
    finite = all(weights.isfinite().all() for weights in judge.parameters())
    return 100 * credit.double().mean().item() if finite else np.nan


def _descend(
    model: nn.Module, loss: Callable[[Tensor], Tensor], batches: list[Tensor], lr: float
) -> Iterator[float]:
    optimiser = torch.optim.Adam(model.parameters(), lr, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, len(batches))
    for step, batch in enumerate(batches, start=1):
        optimiser.zero_grad()
        loss(batch).mean().backward()
        optimiser.step()
        schedule.step()
        yield step / len(batches)
