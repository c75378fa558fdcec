"""MNIST for this chapter: its split, features for the linear model, and the small network."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

from trustbook.models.networks import mlp, percent_right
from trustbook.papers.synthetic_data.config import GENERATOR_SHARE, POOL_SHARE
from trustbook.papers.synthetic_data.generators import Gaussian

COMPONENTS = 100
Labelled = tuple[NDArray, NDArray]


@dataclass(frozen=True)
class Split:
    """Disjoint indices: what the generator may see, the classifier's pool, and the test set."""

    generator: NDArray
    pool: NDArray
    test: NDArray

    @classmethod
    def draw(cls, count: int, rng: np.random.Generator) -> "Split":
        first = int(GENERATOR_SHARE * count)
        return cls(*np.split(rng.permutation(count), [first, first + int(POOL_SHARE * count)]))


def signed_features(pixels: NDArray, y: NDArray, fit_on: NDArray) -> NDArray:
    """`y * x`, with `x` as near to the theory's model as a linear map can make it.

    The map, fitted on the indices `fit_on`, puts the origin between the class means, keeps the
    leading principal components, and whitens the covariance within the classes.
    """
    x, labels = pixels[fit_on].astype(float), y[fit_on]
    centre = (x[labels > 0].mean(axis=0) + x[labels < 0].mean(axis=0)) / 2
    x -= centre
    axes = np.linalg.eigh(x.T @ x)[1][:, -COMPONENTS:]
    # Fix the sign that LAPACK leaves free, so that every machine gets the same features.
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(COMPONENTS)])
    within = Gaussian.fit(labels[:, None] * x @ axes)
    whiten = (within.axes.T / within.scales) @ within.axes
    return y[:, None] * (pixels - centre) @ (axes @ whiten)


def synthesise(seen: Labelled, per_class: int, rng: np.random.Generator) -> Labelled:
    """Images from one Gaussian per digit."""
    pixels, labels = seen
    classes = np.unique(labels)
    images = [Gaussian.fit(pixels[labels == digit]).sample(per_class, rng) for digit in classes]
    return np.concatenate(images).clip(0, 1).astype(np.float32), np.repeat(classes, per_class)


def network_accuracy(
    train: Labelled, test: Labelled, *, steps: int, lr: float, seed: int, device: torch.device
) -> float:
    """Train the paper's 784-128-10 network, and return its test accuracy in percent."""
    x, y, test_x, test_y = (torch.as_tensor(array, device=device) for array in (*train, *test))
    network = mlp([784, 128, 10], seed).to(device)
    optimiser = torch.optim.SGD(network.parameters(), lr, momentum=0.9, weight_decay=1e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    batches = np.random.default_rng(seed).integers(len(x), size=(steps, 64))
    for batch in torch.as_tensor(batches, device=device):
        optimiser.zero_grad()
        F.cross_entropy(network(x[batch]), y[batch]).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return percent_right(network(test_x), test_y)
