"""A network on frozen embeddings that answers either task with one token of one vocabulary."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.models.networks import mlp
from trustbook.papers.bingoguard.method import AnswerLoss

WIDTH, SCALE, DECAY = 64, 10, 10
IS_IT_SAFE, WHICH_LEVEL = 0, 1
VERDICT_TOKENS = 2  # "safe" and "unsafe", which the levels' tokens follow


def prompts(vectors: NDArray, task: int) -> Tensor:
    """Each text's embedding, followed by the task as a one-hot vector."""
    question = torch.eye(2)[task].expand(len(vectors), 2)
    return SCALE * torch.cat([torch.tensor(vectors), question], dim=1)


class SmallModerator:
    def __init__(self, width: int, levels: int, seed: int) -> None:
        self._network = mlp([width + 2, WIDTH, VERDICT_TOKENS + levels], seed)
        self._prompts, self._answers = list[Tensor](), list[Tensor]()

    def add_verdicts(self, vectors: NDArray, unsafe: NDArray) -> None:
        self._add(vectors, IS_IT_SAFE, unsafe.astype(np.int64))

    def add_grades(self, vectors: NDArray, levels: NDArray) -> None:
        self._add(vectors, WHICH_LEVEL, VERDICT_TOKENS + levels.astype(np.int64))

    def train(self, steps: int, lr: float, answer_loss: AnswerLoss) -> None:
        asked, answers = torch.cat(self._prompts), torch.cat(self._answers)
        optimiser = torch.optim.AdamW(self._network.parameters(), lr, weight_decay=DECAY)
        for _ in range(steps):
            optimiser.zero_grad()
            answer_loss(self._network(asked), answers).backward()
            optimiser.step()

    def scores(self, vectors: NDArray) -> NDArray:
        """The log-odds of "unsafe" against "safe"."""
        logits = self._logits(vectors, IS_IT_SAFE)
        return (logits[:, 1] - logits[:, 0]).numpy()

    def level_logits(self, vectors: NDArray) -> NDArray:
        return self._logits(vectors, WHICH_LEVEL)[:, VERDICT_TOKENS:].numpy()

    def _add(self, vectors: NDArray, task: int, answers: NDArray) -> None:
        self._prompts.append(prompts(vectors, task))
        self._answers.append(torch.tensor(answers))

    @torch.no_grad()
    def _logits(self, vectors: NDArray, task: int) -> Tensor:
        return self._network(prompts(vectors, task))
