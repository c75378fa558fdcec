"""Reward models that are one vector of weights, on word counts or on a frozen encoder's output."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from trustbook.models.preferences.losses import chosen_minus_rejected
from trustbook.models.text_batches import read_each
from trustbook.papers.weak_to_strong.lessons import Learner, Lesson, Model, row_losses
from trustbook.papers.weak_to_strong.method import StudentLoss, bradley_terry

STEPS, FIRST_STEP, MOMENTUM = 100, 8.0, 0.8
WORD_PENALTY, ENCODER_PENALTY = 5e-3, 1e-3


@dataclass(frozen=True)
class LinearLearner(Learner):
    """Full-batch descent from zero, so that two students differ by their lessons alone."""

    features: Tensor  # (texts, width), on the CPU
    penalty: float

    def fit(self, lesson: Lesson, seed: int, loss: StudentLoss) -> Model:
        used, places = lesson.pairs.unique(return_inverse=True)
        features = self.features[used]
        weights = features.new_zeros(features.shape[1], requires_grad=True)
        optimiser = torch.optim.SGD([weights], FIRST_STEP, MOMENTUM, weight_decay=self.penalty)
        for step in range(STEPS):
            optimiser.param_groups[0]["lr"] = FIRST_STEP * (1 - step / STEPS)
            rewards = (features @ weights).index_select(0, places.flatten()).view_as(places)
            optimiser.zero_grad()
            row_losses(loss, bradley_terry, rewards, lesson.labels, lesson.alpha).mean().backward()
            optimiser.step()
        final = (self.features * weights.detach()).sum(dim=1)  # equal rows tie exactly
        return lambda asked: chosen_minus_rejected(final[asked])


def word_counter(texts: Sequence[str], words: int) -> LinearLearner:
    """It sees only which of the commonest words a text contains."""
    bags = [sorted(set(re.findall(r"[a-z']+", text.lower()))) for text in texts]
    commonest = Counter(word for bag in bags for word in bag).most_common(words)
    columns = {word: column for column, (word, _) in enumerate(commonest)}
    features = torch.zeros(len(texts), len(columns))
    for row, bag in enumerate(bags):
        features[row, [columns[word] for word in bag if word in columns]] = 1
    return LinearLearner(features, WORD_PENALTY)


def encoder_head(encoder: Any, tokenizer: Any, texts: Sequence[str]) -> LinearLearner:
    """It sees the mean of the encoder's states, centred and scaled to a mean square of 1."""

    def mean(output: Any, mask: Tensor) -> Tensor:
        states = output.last_hidden_state.float()
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    features = torch.from_numpy(read_each(encoder, tokenizer, texts, mean))
    features -= features.mean(dim=0)
    return LinearLearner(features / features.square().sum(dim=1).mean().sqrt(), ENCODER_PENALTY)


def narrowed(learner: LinearLearner, width: int) -> LinearLearner:
    """The same learner, confined to its features' leading principal components."""
    return LinearLearner(principal_components(learner.features, width), learner.penalty)


def principal_components(centred: Tensor, count: int) -> Tensor:
    exact = centred.double()
    return (exact @ torch.linalg.eigh(exact.T @ exact).eigenvectors[:, -count:]).float()
