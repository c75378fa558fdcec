"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, exceeds, finite
from trustbook.evidence.pairing import paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed

ROUNDING, POINTS, FLUENCY, LESS_DRIFT, HARMED = 1e-8, 2, 20, 10, 0.01
TAKEN = 10
SCALE = "{model}, layers {layers}, {target_steps} steps for each target"
LONG = SCALE + ", checkpoints at {checkpoints} edits"
SHORT = SCALE + ", {short_edits} edits"
DRIFT = "% less held-out KL"


def last(rows: pd.DataFrame, arm: str) -> pd.DataFrame:
    """All rows at this arm's last checkpoint."""
    return select(rows, edits=select(rows, arm=arm)["edits"].max())


def less_drift(rows: pd.DataFrame, arm: str, control: str) -> pd.Series:
    ours, theirs = (per_seed(last(rows, arm), "kl", arm=own) for own in (arm, control))
    return 100 * (1 - ours / theirs)


def at_equal_uptake(rows: pd.DataFrame, control: str) -> pd.Series:
    """AlphaEdit's saving in KL, against the control's sweep at the same mean probability.

    NaN if the sweep never gets as weak. If it never gets as strong, its best stands in.
    """

    def saving(own: pd.DataFrame) -> float:
        ours = select(own, arm="AlphaEdit", factor=1).iloc[0]
        sweep = select(own, arm=control).sort_values("probability")
        # The control may use any setting that does at least as well.
        cheapest = sweep["kl"][::-1].cummin()[::-1]
        theirs = np.exp(
            np.interp(ours["probability"], sweep["probability"], np.log(cheapest), left=np.nan)
        )
        return 100 * (1 - ours["kl"] / theirs)

    return pd.Series({seed: saving(own) for seed, own in rows.groupby("seed")})


def _exact(name: str, statement: str, arm: str, control: str, **more: Any) -> ExactClaim:
    return ExactClaim(
        id=name,
        statement=statement,
        control=f"{control}, which must fail the same check",
        experiment="identities",
        measure=errors_of(arm),
        precondition=must_exceed(ROUNDING, control),
        threshold=ROUNDING,
        quantity="as a share",
        scale="real keys of {model}, cut to 128 neurons, in float64",
        **{"origin": "ours", **more},
    )


def _edits_take(arm: str) -> Condition:
    """At its strongest in each seed, over its settings or its checkpoints."""
    return exceeds(
        TAKEN,
        lambda rows: select(rows, arm=arm).groupby("seed")["top1"].max(),
        f"“{arm}” made under {TAKEN}% of the new answers the likeliest",
    )


def _memit_falls(metric: str, by: float, start: Callable[[pd.DataFrame], Any]) -> Condition:
    return exceeds(
        by,
        lambda rows: start(rows) - per_seed(last(rows, "MEMIT"), metric, arm="MEMIT"),
        f"MEMIT's {metric} left no room for a lead of {by} points",
    )


KNOWS_THE_FACTS = exceeds(
    POINTS,
    lambda rows: 50 - per_seed(rows, "efficacy", arm="unedited"),
    "the unedited model does not clearly prefer the true answers",
)


def _one_batch(name: str, statement: str, rival: str, **more: Any) -> EmpiricalClaim:
    return EmpiricalClaim(
        id=name,
        statement=statement,
        experiment="frontier",
        measure=lambda rows: {f"against {rival}": at_equal_uptake(rows, rival)},
        precondition=_edits_take(rival),
        breakdown=finite("kl", "AlphaEdit"),
        threshold=LESS_DRIFT,
        quantity=DRIFT,
        scale=SCALE + ", {batch} edits",
        **more,
    )


def _ahead(
    name: str, statement: str, metric: str, arms: tuple[str, str], *needs: Condition, **more: Any
) -> EmpiricalClaim:
    return EmpiricalClaim(
        id=name,
        statement=statement,
        experiment="sequence",
        measure=lambda rows: {f"against {arms[1]}": paired(last(rows, arms[0]), metric, *arms)},
        precondition=(KNOWS_THE_FACTS, _edits_take(arms[1]), *needs),
        breakdown=finite("kl", arms[0]),
        **{"scale": LONG, "threshold": POINTS, "origin": "ours", **more},
    )


def _undamaged(rows: pd.DataFrame) -> str | None:
    harmed = select(last(rows, "RECT"), arm="RECT")["kl"].mean() > HARMED
    return None if harmed else "RECT did the held-out text no harm"


CLAIMS = (
    _exact(
        "null-space",
        "An edit within a true null space leaves the value of every preserved key unchanged.",
        "true null space",
        "no projection",
        origin="paper",
        paper_result="Proved in the paper.",
    ),
    _exact(
        "bounded-leak",
        "With a threshold, the mean squared change in preserved values is at most τ‖Δ‖².",
        "threshold",
        "random projector",
    ),
    _exact(
        "order-free",
        "With the cache, successive batches add up to the paper's formula for all of them at once.",
        "cache",
        "no cache",
    ),
    _one_batch(
        "projection-protects",
        "For edits that take hold equally well, the projection disturbs other text less.",
        "no projection",
        origin="paper",
        control="no projection, held back by a larger α until its edits are as strong",
        paper_result="The projection mitigates the disruption of preserved knowledge.",
    ),
    _one_batch(
        "beats-soft-filter",
        "For edits that take hold equally well, AlphaEdit disturbs other text less than MEMIT.",
        "MEMIT",
        origin="ours",
        control="MEMIT, with λ set so that its edits are as strong",
    ),
    _ahead(
        "beats-memit",
        "After a long sequence of edits, AlphaEdit's efficacy is higher than MEMIT's.",
        "efficacy",
        ("AlphaEdit", "MEMIT"),
        _memit_falls("efficacy", POINTS, lambda rows: 100),
        origin="paper",
        control="MEMIT without the cache, with λ tuned",
        quantity="points of efficacy",
        paper_result="99.50 against 94.70 on GPT2-XL, after 2,000 edits.",
    ),
    _ahead(
        "stays-fluent",
        "After that sequence, AlphaEdit's text is less repetitive than MEMIT's.",
        "fluency",
        ("AlphaEdit", "MEMIT"),
        _memit_falls("fluency", FLUENCY, lambda rows: per_seed(rows, "fluency", arm="unedited")),
        origin="paper",
        control="the same MEMIT",
        threshold=FLUENCY,
        quantity="points of fluency",
        paper_result="597.88 against 477.26 on GPT2-XL, after 2,000 edits.",
    ),
    _ahead(
        "cache-helps",
        "With the cache, and λ tuned again, MEMIT keeps more of its edits as the top answer.",
        "top1",
        ("cached MEMIT", "MEMIT"),
        control="MEMIT without the cache",
        quantity="points of top-1 accuracy",
    ),
    _ahead(
        "beats-cached-memit",
        "AlphaEdit keeps more of its edits as the top answer than MEMIT with the same cache.",
        "top1",
        ("AlphaEdit", "cached MEMIT"),
        control="MEMIT with the cache, with λ tuned",
        quantity="points of top-1 accuracy",
    ),
    EmpiricalClaim(
        id="one-line",
        statement="One added line of projection makes another editor disturb other text less.",
        origin="paper",
        control="RECT without that line",
        experiment="sequence",
        measure=lambda rows: {"against RECT": less_drift(rows, "RECT, projected", "RECT")},
        precondition=(KNOWS_THE_FACTS, _edits_take("RECT"), _undamaged),
        breakdown=finite("kl", "RECT, projected"),
        threshold=LESS_DRIFT,
        quantity=DRIFT,
        scale=SHORT,
        paper_result="It improves most locating-then-editing methods, by 36.7% on average.",
    ),
    _ahead(
        "one-line-is-free",
        "That line costs the editor at most two points of top-1 accuracy.",
        "top1",
        ("RECT, projected", "RECT"),
        control="RECT without that line",
        scale=SHORT,
        threshold=-POINTS,
        quantity="points of top-1 accuracy",
    ),
)
