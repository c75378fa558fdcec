"""A linear layer on the means of a backbone's maps, dense or sparse, and how both are trained."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
import torch.nn.functional as F
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from trustbook.models.minibatches import minibatches
from trustbook.models.precision import Descent, precision_in
from trustbook.papers.qpm.backbones import AT_ONCE, Backbone
from trustbook.papers.qpm.method import DiversityLoss

BATCH, HEAD_C, HEAD_LR = 32, 0.1, 1e-3


@dataclass(frozen=True)
class Training:
    epochs: int
    lr: float
    dropout: float
    beta: float
    diversity_loss: DiversityLoss


class Classifier(nn.Module):
    """Its logits are linear in the features, which are standardised by fixed statistics."""

    def __init__(
        self,
        backbone: Backbone,
        weights: Tensor,
        centre: Tensor,
        spread: Tensor,
        bias: Tensor | float = 0,
    ) -> None:
        super().__init__()
        self.backbone, self.weights, self.bias = backbone, weights, bias
        self.centre, self.spread = centre, spread

    @classmethod
    def dense(cls, backbone: Backbone, features: Tensor, labels: Tensor) -> "Classifier":
        """Its weights start from logistic regression, and go on learning."""
        centre, spread = features.mean(dim=0), features.std(dim=0).mean().expand(features.shape[1])
        fitted = LogisticRegression(C=HEAD_C, fit_intercept=False, max_iter=500, tol=1e-5)
        fitted.fit(((features - centre) / spread).cpu().double(), labels.cpu())
        weights = nn.Parameter(torch.tensor(fitted.coef_).to(features))
        return cls(backbone, weights, centre, spread)

    def copy(self) -> "Classifier":
        """Of a dense one, to be trained apart."""
        weights = nn.Parameter(self.weights.detach().clone())
        return Classifier(self.backbone.only(slice(None)), weights, self.centre, self.spread)

    def standardised(self, features: Tensor) -> Tensor:
        return (features - self.centre) / self.spread

    def logits(self, features: Tensor) -> Tensor:
        return self.standardised(features) @ self.weights.T + self.bias

    def learn(self, rows: Tensor, labels: Tensor, training: Training, seed: int) -> None:
        steps = training.epochs * max(1, len(rows) // BATCH)
        trained = [own for own in self.backbone.parameters() if own.requires_grad]
        groups: list[dict[str, Any]] = [{"params": trained}]
        if self.weights.requires_grad:
            groups.append({"params": [self.weights], "lr": HEAD_LR})
        optimiser = torch.optim.Adam(groups, training.lr, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        descent = Descent(optimiser, precision_in(self))
        batches = torch.stack(list(islice(minibatches(rows, BATCH, seed), steps)))
        generator = torch.Generator().manual_seed(seed + 1)
        draws = (torch.rand(len(own), len(self.centre), generator=generator) for own in batches)
        masks = torch.stack([own >= training.dropout for own in draws])
        for batch, kept in zip(batches.to(labels.device), masks.to(labels.device), strict=True):
            maps = self.backbone(batch)
            logits = self.logits(maps.mean(dim=2) * kept / (1 - training.dropout))
            loss = F.cross_entropy(logits, labels[batch])
            if training.beta:
                predicted = self.weights[logits.argmax(dim=1)]
                loss = loss + training.beta * training.diversity_loss(maps, predicted)
            descent.backward(loss)
            descent.step()
            schedule.step()


@torch.no_grad()
def maps_in_turn(backbone: Backbone, rows: Tensor) -> Iterator[Tensor]:
    """A few images at a time, since a dense model's maps of a training set take gigabytes."""
    for some in rows.to(next(backbone.parameters()).device).split(AT_ONCE):
        yield backbone(some).contiguous()


def maps_of(backbone: Backbone, rows: Tensor) -> Tensor:
    return torch.cat(list(maps_in_turn(backbone, rows)))


def features_of(backbone: Backbone, rows: Tensor) -> Tensor:
    return torch.cat([maps.mean(dim=2) for maps in maps_in_turn(backbone, rows)])
