"""Checks for the chapter's exercises."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.notebook.exercises import exercise, first_slip
from trustbook.papers.weak_to_strong.lessons import Model


@exercise
def score_by_hand(answer: Any) -> str | None:
    return first_slip(
        answer(),
        40,
        {
            "Give the score in percent.": 0.4,
            "A teacher that is confidently wrong does not know the case.": 20,
            "Divide by the broken cases, and not by all the wrong ones.": 100 * 2 / 7,
            "Cases that were already wrong without the conflict do not count.": 100 * 3 / 7,
            "The ceiling must know the case too.": 60,
        },
        "List the broken cases first, and then see which of them are hidden.",
    )


@exercise
def resting_probability(answer: Any) -> str | None:
    def slip(label: float, alpha: float) -> str | None:
        return first_slip(
            answer(label, alpha),
            label / (1 + alpha),
            {
                "That is where it rests with no conflict.": label,
                "The extra term's slope is ασ(z), and not α.": label - alpha,
                "The extra term pushes away from the truth.": (label + alpha) / (1 + alpha),
            },
            "The slope of the taught part is σ(z) − label. Add the extra term's, and solve.",
        )

    return slip(0.6, 0.5) or slip(0.3, 0.25)


@exercise
def simpo_confidence(answer: Any) -> str | None:
    better, worse = torch.tensor([-2.0, -1.0, -4.5, -0.5]), torch.tensor([-3.5, -2.0])
    margin = better.mean() - worse.mean()
    return first_slip(
        answer(better, worse),
        margin.sigmoid(),
        {
            "Divide by each text's length.": (better.sum() - worse.sum()).sigmoid(),
            "β belongs to the loss, and not to the confidence.": (2 * margin).sigmoid(),
            "β and γ belong to the loss, and not to the confidence.": (2 * margin - 1).sigmoid(),
            "That is the probability of the wrong order.": (-margin).sigmoid(),
            "That is the margin. Turn it into a probability.": margin,
        },
        "Find one reward for each text, and then treat them as a reward model's.",
    )


@exercise
def bootstrapping(answer: Any) -> str | None:
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(2400, 24, generator=generator, dtype=torch.float64)
    target, other = features.sum(dim=1), features[:, ::2].sum(dim=1) - features[:, 1::2].sum(dim=1)
    truth, transfer, rival, test = (
        _in_order(torch.arange(600).view(-1, 2) + 600 * part, merit)
        for part, merit in enumerate((target, target, other, target))
    )
    train = partial(_least_squares, features)
    teacher, ceiling = (train(size, truth, torch.ones(300)) for size in ("weak", "strong"))

    def outcome(
        *, soft: bool = False, part: Tensor = truth, redrawn: bool = False, **conflict: Tensor
    ) -> list[Tensor]:
        def labels(model: Model, pairs: Tensor) -> Tensor:
            return model(pairs).sigmoid() if soft else model(pairs) > 0

        middle = train("middle", transfer, labels(teacher, transfer), **conflict)
        calm, conflicted = (
            train("strong", part, labels(middle, part), own)(test) for own in (None, rival)
        )
        broken, weak = (calm >= 0) & (conflicted < 0), (middle if redrawn else teacher)(test)
        hidden = (ceiling(test).sigmoid() >= 0.75) & (weak.sigmoid() < 0.75)
        return [100 * own.double().mean() for own in (calm >= 0, broken, hidden[broken])]

    return first_slip(
        answer(train, truth, transfer, rival, test),
        outcome(),
        {
            "Give all three in percent.": [own / 100 for own in outcome()],
            "The original teacher defines the hidden region.": outcome(redrawn=True),
            "Pass on orderings, and not probabilities.": outcome(soft=True),
            "The intermediate model labels the part that it has not seen.": outcome(part=transfer),
            "The intermediate model learns with no conflict.": outcome(rival=rival),
        },
        "There are five models. For each, check its size, its pairs, and whose labels it gets.",
    )


def _in_order(pairs: Tensor, merit: Tensor) -> Tensor:
    return pairs.gather(1, merit[pairs].argsort(dim=1, descending=True))


def _least_squares(
    features: Tensor, size: str, pairs: Tensor, labels: Tensor, rival: Tensor | None = None
) -> Model:
    """A stand-in for training that takes no time. A larger model sees more of the features."""
    seen = features[:, : {"weak": 6, "middle": 14, "strong": 24}[size]]
    targets = 4 * labels.double() - 2
    if rival is not None:
        pairs, targets = torch.cat([pairs, rival]), F.pad(targets, (0, len(rival)), value=2)
    differences = seen[pairs[:, 0]] - seen[pairs[:, 1]]
    rewards = seen @ torch.linalg.solve(differences.T @ differences, differences.T @ targets)
    return lambda asked: rewards[asked[:, 0]] - rewards[asked[:, 1]]
