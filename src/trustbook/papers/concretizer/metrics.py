"""How far a restored cloud is from the true one."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from torch import Tensor


def compare(restored: Tensor, true: Tensor, tolerance: float) -> dict[str, float]:
    """F1 is in percent, and the rest in metres.

    `inwards` is how much nearer the origin the restored points lie than the true ones, on average.
    """
    ours, theirs = (own.cpu().numpy() for own in (restored, true))
    if not np.isfinite(ours).all():
        return dict.fromkeys(("chamfer", "hausdorff", "f1", "inwards"), np.nan)
    stray, missed = (_tree(b).query(a)[0] for a, b in ((ours, theirs), (theirs, ours)))
    return {
        "chamfer": (stray.mean() + missed.mean()) / 2,
        "hausdorff": max(stray.max(), missed.max()),
        "f1": _f1(np.mean(stray < tolerance), np.mean(missed < tolerance)),
        "inwards": np.linalg.norm(theirs, axis=1).mean() - np.linalg.norm(ours, axis=1).mean(),
    }


def f1_of_subsets(points: Tensor, subsets: Tensor, true: Tensor, tolerance: float) -> NDArray:
    """`compare`'s F1 for each row of (subsets, points) booleans, from one search."""
    ours, chosen, theirs = (own.cpu().numpy() for own in (points, subsets, true))
    if not np.isfinite(ours).all():
        return np.zeros(len(chosen))
    near = _tree(ours).sparse_distance_matrix(_tree(theirs), tolerance, output_type="ndarray")
    scores = []
    for subset in chosen:
        pairs = near[subset[near["i"]]]
        right, found = (np.count_nonzero(np.bincount(pairs[own])) for own in "ij")
        scores.append(_f1(right / max(1, subset.sum()), found / len(theirs)))
    return np.array(scores)


def _f1(precision: float, recall: float) -> float:
    return 200 * precision * recall / (precision + recall) if recall else 0.0


def _tree(points: NDArray) -> KDTree:
    return KDTree(points, balanced_tree=False)
