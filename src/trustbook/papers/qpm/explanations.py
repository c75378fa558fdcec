"""What is shown of one QPM: a contrast between two classes, a mistake, and what classes share."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.data.datasets.photographs import Photographs
from trustbook.papers.qpm.classifier import Classifier, maps_of


@torch.no_grad()
def explanations(model: Classifier, test: Tensor, photographs: Photographs) -> dict[str, NDArray]:
    """Chosen by rule, and not by eye.

    The contrast is the pair of classes that share the most, with the fewest mistakes, and each
    one's clearest image. The mistake is the most confident of those between classes that share
    the most. If there is none, the closest call stands in.
    """
    maps = maps_of(model.backbone, test)
    values, logits, weights = (
        own.cpu().numpy()
        for own in (
            model.standardised(maps.mean(dim=2)),
            model.logits(maps.mean(dim=2)),
            model.weights,
        )
    )
    labels, rows = photographs.labels[test.numpy()], np.arange(len(test))
    rivals = np.where(np.eye(len(weights), dtype=bool)[labels], -np.inf, logits).argmax(axis=1)
    margins, shared = logits[rows, labels] - logits[rows, rivals], weights @ weights.T
    right = np.bincount(labels, margins > 0) / np.bincount(labels)
    merit = np.triu(shared + (right[:, None] + right) / 3, 1)
    pair = np.array(np.unravel_index(merit.argmax(), merit.shape))
    clearest = [np.where(labels == label, margins, -np.inf).argmax() for label in pair]
    wrong = np.lexsort((-margins, shared[labels, rivals] * (margins < 0), margins < 0))[-1]
    shown = [*clearest, wrong]
    return {
        "assignment": weights.astype(bool),
        "names": np.array(photographs.names),
        "pair": pair,
        "mistake": np.array([labels[wrong], rivals[wrong]]),
        "images": photographs.images[test.numpy()[shown]],
        "maps": maps.cpu().numpy()[shown],
        "peaks": maps.amax(dim=2).quantile(0.99, dim=0).cpu().numpy(),
        "values": values[shown],
    }


def sharing(model: Classifier, photographs: Photographs) -> dict[str, NDArray]:
    """The classes that each feature serves, and the features that pairs of classes share."""
    table = model.weights.cpu().numpy().astype(np.int16)
    shared = table @ table.T
    return {
        "served": np.sort(table.sum(axis=0))[::-1].copy(),
        "related": np.array(
            [shared[pair] for pair, alike in photographs.related.items() if alike > 0], int
        ),
        "any": np.bincount(shared[np.triu_indices_from(shared, 1)]),
    }
