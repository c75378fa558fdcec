"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import beats_guessing, exceeds
from trustbook.evidence.pairing import at_largest, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed

ROUNDING, PERCENT, STEPS, POINT = 1e-8, 10, 10, 1
PRIVATE = ("DP, noisy output", "DP, noisy steps")
LOGISTIC = "logistic regression, {forgotten} of {examples} images forgotten"
RIDGE = "ridge regression on {ridge_examples} examples (<table|{regression}>)"


def growth(rows: pd.DataFrame, arm: str) -> pd.Series:
    """How many times the excess loss doubles, from the smallest dimension to the largest."""
    low, high = (
        per_seed(rows, "excess", arm=arm, dimension=d)
        for d in rows["dimension"].agg(["min", "max"])
    )
    return np.log2(high / low)


def saving(rows: pd.DataFrame, arm: str, **where: Any) -> pd.Series:
    """Steps saved, in percent of retraining's."""
    ours, theirs = (per_seed(rows, "steps", arm=own, **where) for own in (arm, "retraining"))
    return 100 * (1 - ours / theirs)


def _worst(rows: pd.DataFrame, arm: str, outliers: str) -> pd.Series:
    return saving(rows, arm, outliers=rows["outliers"].agg(outliers), offset=rows["offset"].max())


def _climb(rows: pd.DataFrame, arm: str) -> pd.Series:
    low, high = (
        per_seed(rows, "steps", arm=arm, offset=b) for b in sorted(set(rows["offset"]))[-2:]
    )
    return high - low


def _overspending(*arms: str) -> Callable[[pd.DataFrame], dict[str, pd.Series]]:
    names = {"spent": "divergence", "allowed": "excess loss"}
    return lambda rows: {
        f"{arm}, {name}": (select(rows, arm=arm)[column] - 1).clip(lower=0)
        for arm in arms
        for column, name in names.items()
    }


CLASSIFIES = beats_guessing(
    "retraining",
    lambda rows: per_seed(at_largest(rows, "dimension"), "accuracy", arm="retraining"),
    50,
    "chance",
)
RETRAINING_TAKES_TIME = exceeds(
    STEPS,
    lambda rows: per_seed(rows, "steps", arm="retraining"),
    f"retraining took under {STEPS} steps, which leaves nothing to save",
)
OUTLIERS_COST = exceeds(
    STEPS,
    lambda rows: _climb(rows, "Algorithm 1"),
    f"the largest offset did not cost Algorithm 1 {STEPS} steps more",
)


def _robust_saving(name: str, statement: str, outliers: str, **more: Any) -> EmpiricalClaim:
    return EmpiricalClaim(
        id=name,
        statement=statement,
        control="retraining from zero, with the same stopping rule",
        experiment="offsets",
        measure=lambda rows: {"against retraining": _worst(rows, "Algorithm 2", outliers)},
        precondition=RETRAINING_TAKES_TIME,
        threshold=PERCENT,
        quantity="% fewer steps",
        scale=RIDGE,
        **more,
    )


CLAIMS = (
    ExactClaim(
        id="certified",
        statement="After random deletions, Algorithm 1's divergence is within qε, and its excess "
        "loss is within α.",
        origin="paper",
        control="noise enough for differential privacy, whose excess loss must be over α",
        experiment="dimensions",
        measure=_overspending("Algorithm 1"),
        precondition=must_exceed(1, PRIVATE[0], column="allowed"),
        threshold=ROUNDING,
        quantity="over the bound, as a share of it",
        scale=LOGISTIC,
        paper_result="Proved in the paper.",
    ),
    EmpiricalClaim(
        id="separation",
        statement="Under one budget, differential privacy's excess loss grows with the dimension "
        "faster than Algorithm 1's.",
        origin="paper",
        control="noise on the output, and noise on every step with its settings tuned",
        experiment="dimensions",
        measure=lambda rows: {
            f"against {a}": growth(rows, a) - growth(rows, "Algorithm 1") for a in PRIVATE
        },
        precondition=CLASSIFIES,
        threshold=1,
        quantity="more doublings",
        scale=LOGISTIC,
        paper_result="A separation from unlearning “for free” by differential privacy.",
    ),
    EmpiricalClaim(
        id="more-accurate",
        statement="At the largest d, Algorithm 1 also classifies better than private descent.",
        origin="ours",
        control="noise on every step, with its settings tuned",
        experiment="dimensions",
        measure=lambda rows: {
            "on test images": paired(
                rows, "accuracy", "Algorithm 1", PRIVATE[1], dimension=rows["dimension"].max()
            )
        },
        precondition=CLASSIFIES,
        threshold=POINT,
        quantity="accuracy points",
        scale=LOGISTIC,
    ),
    EmpiricalClaim(
        id="faster",
        statement="After random deletions, Algorithm 1 is quicker than retraining at every d.",
        origin="ours",
        control="retraining from zero, with the same stopping rule",
        experiment="dimensions",
        measure=lambda rows: {
            f"d = {d}": saving(rows, "Algorithm 1", dimension=d) for d in rows["dimension"].unique()
        },
        precondition=(CLASSIFIES, RETRAINING_TAKES_TIME),
        threshold=PERCENT,
        quantity="% fewer steps",
        scale=LOGISTIC,
    ),
    ExactClaim(
        id="linear-shift",
        statement="Adding b to the forgotten labels moves the ridge solution by (b/n) H⁻¹ Σ xᵢ.",
        origin="ours",
        control="the same formula without H, which must fail the same check",
        experiment="offsets",
        measure=errors_of("Algorithm 1", column="shift_error"),
        precondition=must_exceed(ROUNDING, "Algorithm 1", column="naive_error"),
        threshold=ROUNDING,
        quantity="as a share of the shift",
        scale=RIDGE,
    ),
    EmpiricalClaim(
        id="one-outlier",
        statement="A single outlier can make Algorithm 1 slower than retraining.",
        origin="paper",
        control="retraining from zero, with the same stopping rule",
        experiment="offsets",
        measure=lambda rows: {
            "fewest outliers, largest offset": -_worst(rows, "Algorithm 1", "min")
        },
        precondition=RETRAINING_TAKES_TIME,
        threshold=PERCENT,
        quantity="% more steps",
        scale=RIDGE,
        paper_result="Unlearning time can exceed that of retraining, even for a single sample.",
    ),
    ExactClaim(
        id="trimming",
        statement="With at most f wild inputs, a trimmed mean stays within the others' range.",
        origin="ours",
        control="the plain mean, and one wild input too many, which must both fail",
        experiment="trimming",
        measure=errors_of("trimmed"),
        precondition=must_exceed(ROUNDING, "plain mean", "one too many"),
        threshold=ROUNDING,
        quantity="outside that range",
        scale=RIDGE,
    ),
    ExactClaim(
        id="certified-outliers",
        statement="Whatever the outliers, both algorithms keep within qε and within α.",
        origin="paper",
        control="adding the noise without descending first, which must break the certificate",
        experiment="offsets",
        measure=_overspending("Algorithm 1", "Algorithm 2"),
        precondition=must_exceed(1, "noise alone", column="spent"),
        threshold=ROUNDING,
        quantity="over the bound, as a share of it",
        scale=RIDGE,
        paper_result="Proved in the paper.",
    ),
    EmpiricalClaim(
        id="plateau",
        statement="Between the two largest offsets, Algorithm 2's unlearning time grows less than "
        "Algorithm 1's.",
        origin="paper",
        control="Algorithm 1 on the same data",
        experiment="offsets",
        measure=lambda rows: {
            "over all counts of outliers": _climb(rows, "Algorithm 1") - _climb(rows, "Algorithm 2")
        },
        precondition=(RETRAINING_TAKES_TIME, OUTLIERS_COST),
        threshold=STEPS,
        quantity="steps",
        scale=RIDGE,
        paper_result="Robust training provably amortises the unlearning time.",
    ),
    _robust_saving(
        "robust-saves",
        "With the fewest outliers, Algorithm 2 is quicker than retraining.",
        "min",
        origin="ours",
    ),
    _robust_saving(
        "robust-saves-many",
        "With the most outliers, Algorithm 2 is still quicker than retraining.",
        "max",
        origin="ours",
    ),
)
