"""One function for each section of the notebook. Accuracies and shares are in percent."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.papers.con_j import method
from trustbook.papers.con_j.inputs import Inputs
from trustbook.papers.con_j.judges import Judge, WritingJudge
from trustbook.papers.con_j.method import Contrast, JudgeLoss
from trustbook.papers.con_j.questions import Question
from trustbook.papers.con_j.scaffold import Judgment
from trustbook.papers.con_j.training import JudgeTrainer, Pair

SKILLS = np.linspace(0, 1, 21)
GLANCE, SHOWN = 24, 8


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """The untrained judge's samples, for a few questions."""
    asked = inputs.split(np.random.default_rng(seed))[0][:GLANCE]
    drafts = JudgeTrainer(inputs, seed, method.contrast).drafts(asked)
    rows = [
        {"question": number, "sample": place, "right": judgment.verdict == question.truth}
        for number, (question, own) in enumerate(zip(asked, drafts, strict=True), start=1)
        for place, judgment in enumerate(own.sampled, start=1)
    ]
    mixed = int(np.argmax([len({j.verdict for j in own.sampled}) for own in drafts]))
    written = [*drafts[mixed].sampled, *drafts[mixed].hinted.values()]
    exhibits = {
        "number": mixed + 1,
        "prompt": asked[mixed].prompt().splitlines(),
        "truth": asked[mixed].truth,
        "judgments": [inputs.scaffold.text(judgment) for judgment in written],
    }
    return Outcome(rows, {name: np.array(x) for name, x in exhibits.items()})


def pairing(inputs: Inputs, seed: int, *, contrast: Contrast = method.contrast) -> Outcome:
    """Every sequence of verdicts that sampling could give, weighted by its probability."""
    samples, rows = inputs.config.samples, []
    verdicts = np.array(list(product((1, 2), repeat=samples)))
    for arm, hints in {"no hints": (), "Con-J": (1, 2)}.items():
        hinted = {k: Judgment((), (), k) for k in hints}
        counts = np.array(
            [len(contrast([Judgment((), (), v) for v in own], hinted, 1)) for own in verdicts]
        )
        for skill in SKILLS:
            chances = np.where(verdicts == 1, skill, 1 - skill).prod(axis=1)
            none = chances @ (counts == 0)
            predicted = 0 if hints else skill**samples + (1 - skill) ** samples
            row = {"arm": arm, "skill": 100 * skill, "pairs": chances @ counts}
            rows.append({**row, "none": 100 * none, "error": none - predicted})
    return Outcome(rows)


def one_token(inputs: Inputs, seed: int, *, judge_loss: JudgeLoss = method.judge_loss) -> Outcome:
    """DPO on random logits, against a logistic loss that sees the two verdicts' logits alone."""
    beta, rng = inputs.config.beta, np.random.default_rng(seed)
    policy, reference = torch.as_tensor(rng.normal(size=(2, 16, 2, 50)))  # pair, position, token
    moved = (policy.requires_grad_() - reference)[:, -1]
    logistic = F.softplus(-beta * (moved[:, 0] - moved[:, 1]))

    def gradient(loss: Tensor) -> Tensor:
        return torch.autograd.grad(loss.sum(), policy, retain_graph=True)[0]

    rows = []
    for arm, length in {"verdict alone": 1, "with a rationale": 2}.items():
        ours, theirs = (x.log_softmax(2)[:, -length:, :2].sum(1) for x in (policy, reference))
        loss = judge_loss(ours, theirs, torch.full_like(ours, length), beta, 0.0)
        errors = (loss - logistic, gradient(loss) - gradient(logistic))
        rows.append({"arm": arm, "error": max(error.abs().max().item() for error in errors)})
    return Outcome(rows)


def judges(
    inputs: Inputs,
    seed: int,
    *,
    contrast: Contrast = method.contrast,
    judge_loss: JudgeLoss = method.judge_loss,
) -> Outcome:
    """All the judges on clean data, and then three of them on each share of marked data."""
    rng, trainer = np.random.default_rng(seed), JudgeTrainer(inputs, seed, contrast)
    train, test = inputs.split(rng)
    tricky = [question.with_misleading_mark() for question in test]
    shuffled = [
        q.mislabelled() if flip else q
        for q, flip in zip(train, rng.permutation(len(train)) % 2, strict=True)
    ]
    rows: list[Row] = []
    exhibits = {
        "better": [q.better for q in test[:SHOWN]],
        "worse": [q.worse for q in test[:SHOWN]],
    }

    def examine(arm: str, judge: Judge, bias: float = 0) -> list[Judgment]:
        said = judge.answer(test)
        rows.append({"arm": arm, "bias": bias, **_scores(said, test)})
        if not bias:
            exhibits[arm] = [inputs.scaffold.text(judgment) for judgment in said[:SHOWN]]
        return said

    clean = trainer.pairs(train)
    for bias in (0, *sorted(set(inputs.config.bias_shares))):
        marked = _marked(train, bias)
        pairs = trainer.pairs(marked) if bias else clean
        for arm, judge in trainer.rivals(marked, pairs, judge_loss):
            said = examine(arm, judge, bias)
            rows[-1]["adversarial"] = _accuracy(judge, tricky)
            if arm == "Con-J" and not bias:
                assert isinstance(judge, WritingJudge)
                rows[-1] |= _sources(trainer, train) | _reliance(trainer, judge, clean, said, test)
            del judge  # before the next is built
    examine("untrained", trainer.untrained)
    examine("SFT on positives", trainer.imitator(clean))
    examine("no hints", trainer.con_j(trainer.pairs(train, hints=False), judge_loss))
    examine("shuffled labels", trainer.con_j(trainer.pairs(shuffled), judge_loss))
    return Outcome(rows, {name: np.array(texts) for name, texts in exhibits.items()})


@seeds_shifted_by(700)
def rematch(
    inputs: Inputs,
    seed: int,
    *,
    contrast: Contrast = method.contrast,
    judge_loss: JudgeLoss = method.judge_loss,
) -> Outcome:
    """Con-J against three steadier rivals, on clean, partly marked and wholly marked data."""
    usual = inputs.config.test_pairs
    train, test = inputs.split(np.random.default_rng(seed), extra_tests=usual)
    tricky = [question.with_misleading_mark() for question in test[: 2 * usual]]
    partly, rows = max(inputs.config.bias_shares), []

    def examine(arm: str, trained_on: Callable[[list[Question]], Judge], *shares: float) -> None:
        for bias in sorted({0, *shares}):
            judge = trained_on(_marked(train, bias))
            row: Row = {"arm": arm, "bias": bias, "adversarial": _accuracy(judge, tricky)}
            if not bias:
                row |= {"accuracy": _accuracy(judge, test), "questions": len(test) // 2}
            rows.append(row)
            del judge

    trainer = JudgeTrainer(inputs, seed, contrast)
    examine("Con-J", lambda given: trainer.con_j(trainer.pairs(given), judge_loss), partly, 1)
    examine("steady scalar", trainer.steady_scalar, partly)
    examine("no rationale", lambda given: trainer.direct(given, judge_loss), 1)
    trainer = JudgeTrainer(
        inputs, seed, contrast
    )  # the last reads other prompts, so free the caches
    examine("reward model", trainer.reward_model, 1)
    return Outcome(rows)


def _marked(train: Sequence[Question], share: float) -> list[Question]:
    count = round(share * len(train))
    return [*(q.with_helpful_mark() for q in train[:count]), *train[count:]]


def _accuracy(judge: Judge, asked: Sequence[Question]) -> float:
    return _scores(judge.answer(asked), asked)["accuracy"]


def _scores(said: Sequence[Judgment], asked: Sequence[Question]) -> Row:
    """Questions come in twos: one pair of texts, in both orders."""
    verdicts = np.array([j.verdict or np.nan for j in said])
    right = 1 - np.abs(verdicts - [question.truth for question in asked])
    return {
        "accuracy": 100 * right.mean(),
        "first": 100 * (2 - verdicts).mean(),
        "consistent": 100 * np.abs(verdicts[::2] - verdicts[1::2]).mean(),
    }


def _sources(trainer: JudgeTrainer, train: Sequence[Question]) -> Row:
    sampled = [len(trainer.pairs([question], hints=False)) for question in train]
    return {
        "sampled_pairs": np.mean(sampled),
        "no_sampled_pair": 100 * np.mean(np.equal(sampled, 0)),
        "hints_followed": 50 * np.mean([own.followed for own in trainer.drafts(train)]),
    }


def _reliance(
    trainer: JudgeTrainer,
    judge: WritingJudge,
    pairs: Sequence[Pair],
    said: Sequence[Judgment],
    test: Sequence[Question],
) -> Row:
    """How much training used the rationale, and how much the verdict depends on it."""
    flat = [judgment for pair in pairs for judgment in pair]
    moved = judge.score_all(judge.token_log_probs, flat) - torch.stack(trainer.reference(flat))
    margins = (moved[::2] - moved[1::2]).mean(dim=0)
    # The same two texts in the other order call for the opposite verdict.
    swapped = [replace(j, rationale=said[i ^ 1].rationale) for i, j in enumerate(said)]
    return {
        "verdict_share": 100 * (margins[-1] / margins.sum()).item(),
        "swapped": _scores(judge.conclude(swapped), test)["accuracy"],
        "same_rationale": 100 * np.mean([a == b for a, b in zip(said, swapped, strict=True)]),
    }
