"""How readable a trained classifier is, as one row."""

import torch

from trustbook.measuring.experiment import Row
from trustbook.papers.qpm import metrics
from trustbook.papers.qpm.arms import Arm
from trustbook.papers.qpm.classifier import Classifier, features_of, maps_of
from trustbook.papers.qpm.inputs import Inputs
from trustbook.papers.qpm.method import Sid


@torch.no_grad()
def interpretability(model: Classifier, arm: Arm, inputs: Inputs, seed: int, sid: Sid) -> Row:
    """A dense model's features are measured on as many of them as the arm's pool has."""
    (train, test), photographs = inputs.split(seed), inputs.photographs
    maps = maps_of(model.backbone, test)
    logits, standard = model.logits(maps.mean(dim=2)), model.standardised(maps.mean(dim=2))
    largest = model.weights.cpu().argsort(dim=1, descending=True, stable=True)
    largest = largest[:, : arm.per_class].to(logits.device)
    best, second = logits.topk(2).indices.T
    own, other = (
        torch.zeros_like(standard).scatter(1, largest[c], 1).bool() for c in (best, second)
    )
    explained = (standard * (own & ~other)).sum(dim=1) - (standard * (other & ~own)).sum(dim=1)
    values = features_of(model.backbone.only(slice(arm.features)), train).cpu().double().numpy()
    weights = model.weights.cpu().numpy()
    related, unrelated = metrics.grounding(weights, photographs.related)
    return {
        "error": (-logits.topk(2).values.diff()[:, 0] - explained).abs().max().item(),
        "sid": 100 * sid(maps.take_along_dim(largest[best][..., None], dim=1)).mean().item(),
        "independence": metrics.class_independence(values, photographs.labels[train]),
        "contrastiveness": metrics.contrastiveness(values),
        "correlation": metrics.correlation(values),
        "grounding": related,
        "permuted": unrelated,
        "negative": 100 * float((weights < 0).sum() / max((weights != 0).sum(), 1)),
        "fewest": int((weights != 0).sum(axis=1).min()),
        "most": int((weights != 0).sum(axis=1).max()),
    }
