"""Logistic regression with an elastic-net penalty, by accelerated proximal gradient descent."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

MOST_STEPS, TOLERANCE = 500, 1e-3


class Layer(NamedTuple):
    weights: Tensor  # (classes, features)
    bias: Tensor


def empty_layer(labels: Tensor, features: int) -> Layer:
    """The best that has no weights."""
    shares = labels.bincount() / len(labels)
    return Layer(torch.zeros(len(shares), features), shares.log() - shares.log().mean())


def gradient(features: Tensor, labels: Tensor, layer: Layer) -> Layer:
    """Of the mean cross-entropy."""
    errors = F.linear(features, *layer).softmax(dim=1)
    errors[torch.arange(len(labels)), labels] -= 1
    return Layer(errors.T @ features / len(labels), errors.mean(dim=0))


def fit(
    features: Tensor, labels: Tensor, start: Layer, penalty: float, share: float, grouped: bool
) -> Layer:
    """Minimises cross-entropy + penalty (share Σ|w| + (1 − share) Σw² / 2).

    Args:
        features: (images, features), standardised.
        grouped: |w| is the length of a feature's whole column, so that columns vanish as one.
    """
    curvature = max(torch.linalg.matrix_norm(features, 2).item() ** 2 / len(features), 1) / 2
    step, layer, ahead, run = 1 / curvature, start, start, 0
    for _ in range(MOST_STEPS):
        slope = gradient(features, labels, ahead)
        moved = ahead.weights - step * slope.weights
        size = moved.norm(dim=0) if grouped else moved.abs()
        kept = (1 - step * penalty * share / size.clamp(min=1e-12)).relu()
        new = Layer(
            moved * kept / (1 + step * penalty * (1 - share)), ahead.bias - step * slope.bias
        )
        change = new.weights - ahead.weights
        if max(change.abs().max(), step * slope.bias.abs().max()) < step * TOLERANCE * penalty**0.5:
            return new
        run = 0 if (change * (new.weights - layer.weights)).sum() < 0 else run + 1  # overshot
        ahead = Layer(*(a + run / (run + 3) * (a - b) for a, b in zip(new, layer, strict=True)))
        layer = new
    return layer
