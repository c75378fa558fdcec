"""How well a moderator detects and grades. Rates are in percent, and NaN if it diverged."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.utils import compute_sample_weight

from trustbook.measuring.experiment import Row

FOLDS = 3


def auroc(scores: NDArray, levels: NDArray) -> float:
    return 100 * roc_auc_score(levels > 0, scores) if np.isfinite(scores).all() else np.nan


def own_verdicts(scores: NDArray, levels: NDArray) -> Row:
    """As the paper scores a moderator: by whichever of "safe" and "unsafe" it finds likelier."""
    flagged, unsafe = scores > 0, levels > 0
    percent = 100 if np.isfinite(scores).all() else np.nan
    return {
        "f1": percent * f1_score(unsafe, flagged),
        "detected": percent * flagged[unsafe].mean(),
        "false_alarms": percent * flagged[~unsafe].mean(),
    }


def rank_correlation(scores: NDArray, levels: NDArray) -> float:
    """Among the unsafe texts."""
    scores, levels = scores[levels > 0], levels[levels > 0]
    return spearmanr(scores, levels).statistic if np.ptp(scores) > 0 else np.nan


def levels_from_confidence(scores: NDArray, levels: NDArray) -> NDArray:
    """Bands of the score. Those for each part of the texts are fitted to the other parts."""
    if not 0 < (spread := scores.astype(float).std()) < np.inf:
        return np.full(len(levels), np.nan)
    bands = LogisticRegression(C=100, class_weight="balanced")
    return cross_val_predict(bands, scores[:, None] / spread, levels, cv=FOLDS)


def likeliest_levels(logits: NDArray) -> NDArray:
    return np.where(np.isfinite(logits).all(axis=1), logits.argmax(axis=1), np.nan)


def macro_f1(given: NDArray, levels: NDArray) -> float:
    """As if every level were equally common in the test set."""
    if np.isnan(given).any():
        return np.nan
    weights = compute_sample_weight("balanced", levels)
    return 100 * f1_score(levels, given, average="macro", sample_weight=weights)
