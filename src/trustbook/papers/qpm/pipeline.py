"""One split's dense model, and the sparse classifiers that can be made from it."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from trustbook.models.networks import percent_right
from trustbook.papers.qpm import rivals
from trustbook.papers.qpm.arms import PRUNED, RANDOM_POOL, RANDOM_SETS, RIVALS, SLDD, Arm
from trustbook.papers.qpm.backbones import Backbone
from trustbook.papers.qpm.classifier import Classifier, Training, features_of, maps_in_turn
from trustbook.papers.qpm.constants import DEAD, Candidates
from trustbook.papers.qpm.elastic_net import Layer
from trustbook.papers.qpm.inputs import Inputs
from trustbook.papers.qpm.method import DiversityLoss, Steps
from trustbook.papers.qpm.program import Solution, assign, heuristic

DENSE_DROPOUT, SPARSE_DROPOUT, SHORT_ROUND, ROUND_DECAY = 0.2, 0.1, 0.25, 0.9


class Pipeline:
    def __init__(self, inputs: Inputs, seed: int, beta: float, loss: DiversityLoss) -> None:
        self._labels, self._seed, config = inputs.labels, seed, inputs.config
        self.train, self.test = inputs.split(seed)
        self._training = Training(config.dense_epochs, config.dense_lr, DENSE_DROPOUT, beta, loss)
        self.dense = inputs.untuned_dense(seed).copy()
        self.dense.learn(self.train, inputs.labels, self._training, seed)
        maps = maps_in_turn(self.dense.backbone, self.train)
        self.candidates = Candidates.of(maps, inputs.labels[self.train])
        self._order_of_entry = torch.zeros(0)

    def sparse(self, arm: Arm, steps: Steps) -> tuple[Classifier, float]:
        """The arm's classifier after fine-tuning, and its accuracy before."""
        if arm.kind in RIVALS:
            return self._rival(arm)
        solution = self.solution(arm, steps)
        backbone, features = self._only(torch.tensor(solution.selected))
        table = torch.tensor(solution.assignment).float()
        model = self._classifier(backbone, Layer(table, torch.zeros(len(table))), features)
        before = self.accuracy(model)
        self._fine_tune(model, arm.epochs, arm.lr)
        return model, before

    def solution(self, arm: Arm, steps: Steps) -> Solution:
        """QPM's features for each class, or a control's. Every class gets a set of its own."""
        problem = self.candidates.problem(
            arm.features, arm.per_class, steps, arm.locality_weight, arm.similarity_weight
        )
        rng = np.random.default_rng(self._seed)
        if arm.kind == PRUNED:
            weights = (self.dense.weights / self.dense.spread).detach().cpu()
            effects = weights[:, self.candidates.alive] * self.candidates.features.std(dim=0)
            largest = effects.norm(dim=0).topk(arm.features).indices.numpy()
            return assign(replace(problem, affinity=effects.T.numpy()), largest)
        if arm.kind == RANDOM_POOL:
            return assign(problem, rng.permutation(len(problem.affinity))[: arm.features])
        best = heuristic(problem)
        if arm.kind == RANDOM_SETS:  # the same sets, dealt out to the classes by lot
            return replace(best, assignment=rng.permutation(best.assignment))
        return best

    def accuracy(self, model: Classifier) -> float:
        logits = model.logits(features_of(model.backbone, self.test))
        return percent_right(logits, self._labels[self.test])

    def _rival(self, arm: Arm) -> tuple[Classifier, float]:
        self.candidates.require(arm.features, arm.per_class)
        if len(self._order_of_entry) < arm.features:  # a smaller pool is the start of a larger one
            standard, labels = _standardised(self.candidates.features), self.candidates.labels
            self._order_of_entry = rivals.select_by_group_penalty(
                standard.float(), labels, arm.features
            )
        backbone, features = self._only(self._order_of_entry[: arm.features])
        model = self._classifier(backbone, self._rivals_layer(arm, features), features)
        before, lr = self.accuracy(model), arm.lr
        for stream in range(1, arm.rounds):
            self._fine_tune(model, max(1, round(SHORT_ROUND * arm.epochs)), lr, stream)
            features, lr = features_of(backbone, self.train).cpu(), ROUND_DECAY * lr
            model = self._classifier(backbone, self._rivals_layer(arm, features), features)
        self._fine_tune(model, arm.epochs, lr)
        return model, before

    def _only(self, kept: Tensor) -> tuple[Backbone, Tensor]:
        """A copy of the dense backbone for these candidates, and their features."""
        backbone = self.dense.backbone.only(self.candidates.alive[kept])
        return backbone, self.candidates.features[:, kept].float()

    def _rivals_layer(self, arm: Arm, features: Tensor) -> Layer:
        standard, labels = _standardised(features), self.candidates.labels
        if arm.kind == SLDD:
            return rivals.sldd_layer(standard, labels, arm.per_class, arm.surplus)
        return rivals.qsenn_layer(standard, labels, arm.per_class, arm.penalty)

    def _classifier(self, backbone: Backbone, layer: Layer, features: Tensor) -> Classifier:
        parts = layer.weights, features.mean(dim=0), features.std(dim=0).clamp(min=DEAD), layer.bias
        return Classifier(backbone, *(own.to(self._labels.device) for own in parts))

    def _fine_tune(self, model: Classifier, epochs: int, lr: float, stream: int = 0) -> None:
        """Every arm's last round has the same batches, from stream 0."""
        training = replace(self._training, epochs=epochs, lr=lr, dropout=SPARSE_DROPOUT)
        model.learn(self.train, self._labels, training, self._seed + 100_000 * stream)


def _standardised(features: Tensor) -> Tensor:
    """A feature that has died, or diverged, is zero."""
    return ((features - features.mean(dim=0)) / features.std(dim=0).clamp(min=DEAD)).nan_to_num()
