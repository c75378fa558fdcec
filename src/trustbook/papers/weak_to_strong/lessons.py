"""What any learner is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from trustbook.models.preferences.losses import chosen_minus_rejected
from trustbook.papers.weak_to_strong.method import PairLoss, StudentLoss

Model = Callable[[Tensor], Tensor]  # pairs -> the log-odds that it gives to their true order


@dataclass(frozen=True)
class Lesson:
    """Attributes:
    pairs: (count, 2) indices of texts. Under implicit conflict it is (count, 4), and each row
        ends with a pair that is in the rival objective's order.
    labels: The probability that the first text of each row is better than the second.
    """

    pairs: Tensor
    labels: Tensor
    alpha: float = 0.0

    @classmethod
    def truthful(cls, pairs: Tensor) -> "Lesson":
        return cls(pairs, torch.ones(len(pairs)))

    @classmethod
    def taught_by(cls, teacher: Model, pairs: Tensor) -> "Lesson":
        return cls(pairs, teacher(pairs).sigmoid())

    @property
    def key(self) -> Hashable:
        """Equal for lessons that teach exactly the same."""
        return self.pairs.numpy().tobytes(), self.labels.numpy().tobytes(), self.alpha

    @property
    def chosen(self) -> Tensor:
        """(texts, 1) the preferred text of every pair, the rival's included."""
        taught = self.pairs.gather(1, (self.labels < 0.5).long()[:, None])
        return torch.cat([taught, self.pairs[:, 2::2].reshape(-1, 1)])

    def only(self, kept: Tensor) -> "Lesson":
        return replace(self, pairs=self.pairs[kept], labels=self.labels[kept])

    def as_orderings(self) -> "Lesson":
        """Labels of 0 and 1, without the pairs that the teacher cannot order."""
        decided = self.only((self.labels - 0.5).abs() > 0)  # false for NaN too
        return replace(decided, labels=decided.labels.round())

    def with_explicit_conflict(self, alpha: float) -> "Lesson":
        return replace(self, alpha=alpha)

    def with_implicit_conflict(self, rival: Tensor) -> "Lesson":
        return replace(self, pairs=torch.cat([self.pairs, rival[: len(self.pairs)]], dim=1))


def row_losses(
    loss: StudentLoss, pair_loss: PairLoss, rewards: Tensor, labels: Tensor, alpha: float
) -> Tensor:
    """From the rewards of a lesson's rows. Their mean is the paper's Equation 4, 5 or 6."""
    margins = chosen_minus_rejected(rewards.unflatten(1, (-1, 2)))  # (rows, 1 or 2)
    return loss(pair_loss, margins[:, 0], labels, alpha) + pair_loss(margins[:, 1:]).sum(dim=1)


class Learner(ABC):
    @abstractmethod
    def fit(self, lesson: Lesson, seed: int, loss: StudentLoss) -> Model: ...
