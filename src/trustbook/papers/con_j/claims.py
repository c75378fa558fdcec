"""The chapter's claims, their thresholds, and how each is measured."""

from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, beats_guessing, best_of, exceeds, leaves_room
from trustbook.evidence.pairing import advantages, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed

ROUNDING, POINTS, LARGE = 1e-9, 2, 5
ACCURACY = "accuracy points"
SCALE = (
    "{model}, tuning = {tuning}, {train_pairs} questions, rationales of {rationale_tokens} tokens"
)
RIVALS = ("Con-J", "no rationale", "scalar")


def _learnt(*arms: str) -> Condition:
    """On clean data. Of several judges, the best."""
    who = " or ".join(f"“{arm}”" for arm in arms)
    return beats_guessing(who, best_of("accuracy", *arms, bias=0), 50)


TASK_IS_LEARNABLE = _learnt("no rationale", "scalar")


def _ahead_of(name: str, statement: str, *controls: str, **more: Any) -> EmpiricalClaim:
    usual: dict[str, Any] = {"experiment": "judges", "threshold": POINTS, "origin": "ours"}
    control, lead = best_of("accuracy", *controls, bias=0), more.get("threshold", POINTS)
    usual["precondition"] = (_learnt(*controls), leaves_room("the control", control, lead))
    return EmpiricalClaim(
        id=name,
        statement=statement,
        measure=lambda rows: advantages(rows, "accuracy", "Con-J", controls, bias=0),
        quantity=ACCURACY,
        scale=SCALE,
        **usual | more,
    )


def fall(rows: pd.DataFrame, arm: str) -> pd.Series:
    """Adversarial accuracy after clean training, minus its mean over the biased trainings."""
    biased = per_seed(rows[rows["bias"] > 0], "adversarial", arm=arm)
    return per_seed(rows, "adversarial", arm=arm, bias=0) - biased


def falls(rows: pd.DataFrame, rival: str) -> dict[str, pd.Series]:
    """Con-J's and the rival's, over the shares on which the rival was trained."""
    shared = rows[rows["bias"].isin(select(rows, arm=rival)["bias"])]
    return {arm: fall(shared, arm) for arm in ("Con-J", rival)}


def _more_robust(name: str, statement: str, rival: str, **more: Any) -> EmpiricalClaim:
    def measure(rows: pd.DataFrame) -> dict[str, pd.Series]:
        harm = falls(rows, rival)
        return {f"against {rival}": harm[rival] - harm["Con-J"]}

    harmed = exceeds(
        LARGE, lambda rows: fall(rows, rival), "the bias did the control no clear harm"
    )
    return EmpiricalClaim(
        id=name,
        statement=statement,
        measure=measure,
        precondition=(_learnt(rival), harmed),
        breakdown=_learnt("Con-J"),
        threshold=LARGE,
        quantity=ACCURACY,
        scale=SCALE,
        **{"experiment": "judges", **more},
    )


CLAIMS = (
    ExactClaim(
        id="no-pair",
        statement="K samples, each right with probability u, give no pair with probability "
        "uᴷ + (1 − u)ᴷ.",
        origin="ours",
        control="the same samples with hints, which must always give a pair",
        experiment="pairing",
        measure=errors_of("no hints", "Con-J"),
        threshold=ROUNDING,
        quantity="in probability",
        scale="every sequence of {samples} verdicts",
    ),
    ExactClaim(
        id="one-token",
        statement="With no rationale, DPO on judgments is logistic regression on the two verdicts' "
        "logits.",
        origin="ours",
        control="judgments with different rationales, where this must be false",
        experiment="one_token",
        measure=errors_of("verdict alone"),
        precondition=must_exceed(1e3 * ROUNDING, "with a rationale"),
        threshold=ROUNDING,
        quantity="in loss or gradient",
        scale="random logits in float64",
    ),
    _ahead_of(
        "learns-to-judge",
        "Training on its own contrasting judgments makes a judge more accurate.",
        "untrained",
        "shuffled labels",
        origin="paper",
        control="the untrained judge, and the same pipeline on shuffled labels",
        precondition=TASK_IS_LEARNABLE,
        paper_result="From 59.0 to 81.0 on Infinity-Preference, with Qwen2-7B.",
    ),
    _ahead_of(
        "hints-help",
        "Hinted pairs make Con-J more accurate.",
        "no hints",
        control="pairs from repeated sampling alone, of which there are fewer",
    ),
    _ahead_of(
        "beats-imitation",
        "Contrasting judgments beats imitating the positive ones.",
        "SFT on positives",
        control="supervised training on the same positive judgments",
    ),
    _ahead_of(
        "beats-scalar",
        "Con-J is more accurate than a scalar model trained on the same preferences.",
        "scalar",
        origin="paper",
        control="a value head on the same backbone, reading the same prompt",
        paper_result="Con-J outperforms the scalar model.",
    ),
    _ahead_of(
        "matches-scalar",
        "Con-J is at most two points less accurate than that scalar model.",
        "scalar",
        control="the same scalar model",
        threshold=-POINTS,
    ),
    EmpiricalClaim(
        id="verdict-follows-rationale",
        statement="The trained judge's verdict depends on its rationale.",
        origin="ours",
        control="the rationale that it wrote for the same two texts in the other order",
        experiment="judges",
        measure=lambda rows: {
            "own minus swapped": per_seed(rows, "accuracy", arm="Con-J", bias=0)
            - per_seed(rows, "swapped", arm="Con-J", bias=0)
        },
        precondition=TASK_IS_LEARNABLE,
        breakdown=_learnt("Con-J"),
        threshold=LARGE,
        quantity=ACCURACY,
        scale=SCALE,
    ),
    _more_robust(
        "robust-to-bias",
        "Biased training data harms Con-J less than it harms the scalar model.",
        "scalar",
        origin="paper",
        control="the scalar model on the same marked data",
        paper_result="Con-J is more robust against bias than scalar models.",
    ),
    _more_robust(
        "rationale-protects",
        "Biased training data harms Con-J less than it harms a judge with no rationale.",
        "no rationale",
        origin="ours",
        control="the same loss on bare verdicts, on the same marked data",
    ),
    _ahead_of(
        "beats-steady-scalar",
        "Con-J is more accurate than a scalar model that trains reliably.",
        "steady scalar",
        experiment="rematch",
        origin="paper",
        control="a value head that starts at zero, on the same backbone and fresh seeds",
        paper_result="Con-J outperforms the scalar model.",
    ),
    _ahead_of(
        "matches-steady-scalar",
        "Con-J is at most two points less accurate than that steady scalar model.",
        "steady scalar",
        experiment="rematch",
        control="the same steady scalar model",
        threshold=-POINTS,
    ),
    _ahead_of(
        "beats-bare-verdicts",
        "Con-J is more accurate than a scalar model with the same prompt and a pretrained head.",
        "no rationale",
        experiment="rematch",
        origin="paper",
        control="the judge with no rationale, on fresh seeds",
        paper_result="Con-J outperforms the scalar model.",
    ),
    _ahead_of(
        "beats-reward-model",
        "Con-J is more accurate than the usual reward model, which scores one text at a time.",
        "reward model",
        experiment="rematch",
        origin="paper",
        control="a value head on the same backbone, reading each text alone",
        paper_result="Con-J outperforms the scalar model.",
    ),
    _more_robust(
        "more-robust-than-steady-scalar",
        "Partly marked training data harms Con-J less than it harms the steady scalar model.",
        "steady scalar",
        experiment="rematch",
        origin="paper",
        control="the steady scalar model on the same marked data",
        paper_result="Con-J is more robust against bias than scalar models.",
    ),
    _more_robust(
        "more-robust-than-bare-verdicts",
        "Wholly marked training data harms Con-J less than it harms the judge with no rationale.",
        "no rationale",
        experiment="rematch",
        origin="paper",
        control="a scalar model with the same prompt and a pretrained head, on the same data",
        paper_result="Con-J is more robust against bias than scalar models.",
    ),
    _more_robust(
        "more-robust-than-reward-model",
        "Wholly marked training data harms Con-J less than it harms the usual reward model.",
        "reward model",
        experiment="rematch",
        origin="paper",
        control="the usual reward model on the same marked data",
        paper_result="Con-J is more robust against bias than scalar models.",
    ),
)
