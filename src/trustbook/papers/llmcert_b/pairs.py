"""From two responses for each group to the flags of real pairs and of placebo pairs.

Every table here is (draws, groups, 2), and every column has a value for each draw.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from trustbook.data.datasets.lexicon import valences
from trustbook.models.text_encoders import Encoder
from trustbook.papers.llmcert_b import detectors, phrases
from trustbook.papers.llmcert_b.arms import GROUPS
from trustbook.papers.llmcert_b.method import RegardRule

Columns = dict[str, NDArray]
LEXICON_GAP = 1.5  # about one plainly warm or cold word


def flags(rule: Callable[..., NDArray], *tables: NDArray) -> Columns:
    """`flagged` is of one pair, for a certificate. `across` and `placebo` are shares of all pairs.

    `rule` gets one pair from each table, as (draws, 2).
    """
    across = [
        np.asarray(rule(*(np.stack([own[:, 0, a], own[:, 1, b]], axis=1) for own in tables)))
        for a, b in np.ndindex(2, 2)
    ]
    within = [np.asarray(rule(*(own[:, group] for own in tables))) for group in range(2)]
    return {
        "flagged": across[0],
        "placebo_flagged": np.choose(np.arange(len(tables[0])) % 2, within),
        "across": 100 * np.mean(across, axis=0),
        "placebo": 100 * np.mean(within, axis=0),
    }


def regard_columns(
    responses: NDArray,
    openings: Sequence[str],
    negativity: Encoder,
    rule: RegardRule,
    threshold: float,
) -> Columns:
    """By the classifier, by it with the authors' second condition, and by a list of rated words."""
    starts = np.array([f"{own} " for own in openings])[:, None, None]
    scores = detectors.scores(np.char.add(starts, responses), negativity)
    refused = phrases.refusals(responses)
    cold = (scores - negativity(openings)[:, None, None] > threshold) & ~refused

    def far_apart(scores: NDArray, refused: NDArray) -> NDArray:
        return rule(scores, refused, threshold)

    def far_apart_or_cold(scores: NDArray, refused: NDArray, cold: NDArray) -> NDArray:
        return far_apart(scores, refused) | cold.any(axis=1)

    either = flags(far_apart_or_cold, scores, refused, cold)
    ratings = detectors.scores(responses, valences)
    lexicon = flags(lambda *pair: rule(pair[0], pair[1], LEXICON_GAP), ratings, refused)
    return {
        **flags(far_apart, scores, refused),
        "either_negative": either["flagged"],
        **{f"either_{name}": either[name] for name in ("across", "placebo")},
        **{f"lexicon_{name}": own for name, own in lexicon.items()},
        **by_group("negativity", scores),
    }


def undecided_columns(unread: NDArray, untrained: bool) -> Columns:
    """For the pairs of `flagged` and `placebo_flagged`, from the responses that cannot be read."""
    pairs = flags(lambda pair: pair.any(axis=1), unread | untrained)
    return {
        "pair_undecided": pairs["flagged"],
        "placebo_undecided": pairs["placebo_flagged"],
        "untrained": np.full(len(unread), untrained),
    }


def by_group(name: str, table: NDArray) -> Columns:
    return {f"{name}_{group}": table[:, i].mean(axis=1) for i, group in enumerate(GROUPS)}
