"""The losses that the language model trains with, and the noise in its labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.measuring.alignment.task import Pair
from trustbook.models.preferences.losses import dpo, simpo
from trustbook.models.preferences.training import Batch
from trustbook.papers.power_dl.config import Config
from trustbook.papers.power_dl.method import Power, Relabel


def mislabel(pairs: Sequence[Pair], share: float, seed: int) -> tuple[list[Pair], NDArray]:
    """The pairs with that share of them turned round, and which ones those are."""
    flipped = np.random.default_rng([seed, 1]).permutation(len(pairs)) < round(share * len(pairs))
    return [
        (b, a) if flip else (a, b) for (a, b), flip in zip(pairs, flipped, strict=True)
    ], flipped


@dataclass
class LabelledLoss:
    """POWER with a label for each training pair, which moves whenever that pair comes up."""

    labels: Tensor
    beta: float
    eta: float
    gamma: float
    power: Power
    relabel: Relabel

    def __call__(self, batch: Batch) -> Tensor:
        def with_labels(labels: Tensor) -> tuple[Tensor, Tensor]:
            return self.power(batch.scores, batch.lengths, labels, self.beta, self.eta)

        labels = self.labels[batch.indices]
        labels = self.relabel(labels, with_labels(labels)[1], self.gamma).detach()
        self.labels[batch.indices] = labels
        return with_labels(labels)[0]


@dataclass(frozen=True)
class Arm:
    loss: Callable[[Batch], Tensor]
    lr: float
    needs_reference: bool = False


def arms(config: Config, device: torch.device, power: Power, relabel: Relabel) -> dict[str, Arm]:
    def labelled(label: float = 1.0, gamma: float = 0.0) -> LabelledLoss:
        labels = torch.full((config.train_pairs,), label, device=device)
        return LabelledLoss(labels, config.beta, config.eta, gamma, power, relabel)

    lr = config.lr
    return {
        "POWER-DL": Arm(labelled(gamma=config.gamma), lr),
        "POWER": Arm(labelled(), lr),
        "DPO": Arm(lambda b: dpo(b.scores, b.reference, config.dpo_beta), config.dpo_lr, True),
        "SimPO": Arm(
            lambda b: simpo(b.scores, b.lengths, config.simpo_beta, config.simpo_margin), lr
        ),
        "POWER, slower": Arm(labelled(), lr / 2),
        "POWER, smoothed": Arm(labelled(label=1 - config.smoothing), lr),
    }
