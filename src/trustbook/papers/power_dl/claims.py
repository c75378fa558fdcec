"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Checks, Condition, best_of, exceeds, finite
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.evidence.pairing import at_largest as largest
from trustbook.evidence.preferences import GOLD_AGREES, stays_sane
from trustbook.papers.power_dl.bandits import BASELINES, INSTANCES, LEAST_SHORTFALL

ROUNDING = 1e-9
SHORTFALL, WINS = 2, {"reward": 5, "accuracy": 2}  # the smallest gains worth calling wins
BANDIT = "three arms, {datasets} datasets of {comparisons} comparisons for each seed"
TEXT = "{model}, tuning = {tuning}, {train_pairs} pairs, a share of {noise} mislabelled"
HUNDREDTHS = "hundredths of reward"
RIVALS, BRAKES = ("DPO", "SimPO"), ("POWER", "POWER, slower", "POWER, smoothed")


def _under_the_bound(rows: pd.DataFrame, column: str) -> dict[str, pd.Series]:
    own = select(rows, instance="Type I", coverage="rare")
    return {arm: np.maximum(0, LEAST_SHORTFALL - select(own, arm=arm)[column]) for arm in BASELINES}


def _bound_is_trivial(rows: pd.DataFrame) -> str | None:
    beaten = _under_the_bound(rows, "least_overall")["DPO"].max() > 0
    return None if beaten else "luckier datasets did no better"


def _misled(rows: pd.DataFrame) -> dict[str, pd.Series]:
    own = largest(rows, "size")
    return {
        f"{name}, {arm}": per_seed(own, "misled", instance=name, arm=arm, coverage="rare")
        - per_seed(own, "misled", instance=name, arm=arm, coverage="fixed")
        for name in INSTANCES
        for arm in BASELINES
    }


def shortfall(
    rows: pd.DataFrame, instance: str, metric: str = "unlucky", arm: str = "trained", **setting: Any
) -> pd.Series:
    """η and γ are zero unless they are given."""
    return per_seed(rows, metric, instance=instance, arm=arm, **{"eta": 0, "gamma": 0, **setting})


def _gain(rows: pd.DataFrame, instance: str, knob: str, control: str) -> pd.Series:
    ours = shortfall(rows, instance, **{knob: rows[knob].max()})
    return shortfall(rows, instance, arm=control) - ours


def _hacked(instance: str) -> Condition:
    return exceeds(
        SHORTFALL,
        lambda rows: shortfall(rows, instance) - shortfall(rows, instance, "overall"),
        f"unlucky {instance} datasets did plain training no clear harm",
    )


def best_for_both(rows: pd.DataFrame, metric: str) -> dict[str, Any]:
    """The η and γ, not both zero, whose smaller gain is largest."""
    means = select(rows, arm="trained").pivot_table(metric, ["eta", "gamma"], "instance")
    eta, gamma = (means.loc[0, 0] - means).drop((0, 0)).min(axis=1).fillna(0).idxmax()
    return {"eta": eta, "gamma": gamma}


def _one_setting(metric: str, datasets: str) -> EmpiricalClaim:
    def measure(rows: pd.DataFrame) -> dict[str, pd.Series]:
        best = best_for_both(rows, metric)
        return {
            name: shortfall(rows, name, metric) - shortfall(rows, name, metric, **best)
            for name in INSTANCES
        }

    return EmpiricalClaim(
        id=f"one-setting-{metric}",
        statement=f"On {datasets}, some one setting of η and γ helps with both types.",
        origin="ours",
        control="η = γ = 0, against the best setting of the grid",
        experiment="repairs",
        measure=measure,
        precondition=tuple(map(_hacked, INSTANCES)),
        threshold=SHORTFALL,
        quantity=HUNDREDTHS,
        scale=BANDIT,
    )


def _harmless_noise(metric: str) -> Callable[[pd.DataFrame], str | None]:
    def reason(rows: pd.DataFrame) -> str | None:
        parts = (select(rows, noise=0), largest(rows, "noise"))
        clean, noisy = (per_seed(part, metric, arm="DPO").mean() for part in parts)
        return f"the noise cost DPO next to no {metric}" if clean - noisy < WINS[metric] else None

    return reason


def _shows_noise(metric: str) -> Checks:
    learnt = exceeds(
        WINS[metric],
        lambda rows: paired(rows, metric, "DPO", "supervised", noise=0),
        f"on clean labels, DPO did not clearly gain {WINS[metric]} points of {metric}",
    )
    needs = (stays_sane("DPO", best_of("chosen", "DPO")), learnt, _harmless_noise(metric))
    return (GOLD_AGREES, *needs) if metric == "reward" else needs


def _under_noise(
    name: str, statement: str, metric: str, controls: Sequence[str], **more: Any
) -> EmpiricalClaim:
    return EmpiricalClaim(
        id=name,
        statement=statement,
        experiment="language_model",
        measure=lambda rows: advantages(largest(rows, "noise"), metric, "POWER-DL", controls),
        precondition=_shows_noise(metric),
        breakdown=finite(metric, "POWER-DL"),
        threshold=WINS[metric],
        quantity=f"points of {metric}",
        scale=TEXT,
        **more,
    )


def _smaller_loss(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        f"against {arm}": paired(largest(rows, "noise"), "reward", "POWER-DL", arm)
        - paired(rows, "reward", "POWER-DL", arm, noise=0)
        for arm in (*RIVALS, *BRAKES)
    }


CLAIMS = (
    ExactClaim(
        id="type-1-bound",
        statement="After one Type I fluke, DPO, IPO, SimPO and χPO all fall short of the best "
        "policy by at least 0.1538, however large the dataset.",
        origin="ours",
        control="luckier datasets, on which DPO must beat the bound",
        experiment="hacking",
        measure=lambda rows: _under_the_bound(rows, "least"),
        precondition=_bound_is_trivial,
        threshold=ROUNDING,
        quantity="under the bound",
        scale="three arms, every unlucky dataset drawn",
    ),
    EmpiricalClaim(
        id="both-types",
        statement="DPO, IPO, SimPO and χPO all suffer both types of reward hacking, even in the "
        "largest datasets.",
        origin="paper",
        control="datasets as large, in which the third arm's share is fixed at 10%",
        experiment="hacking",
        measure=_misled,
        precondition=lambda rows: (
            None
            if rows["size"].max() >= 100
            else "no dataset is large enough for the control to differ"
        ),
        threshold=5,
        quantity="percent of datasets",
        scale="three arms, {datasets} datasets for each seed",
    ),
    ExactClaim(
        id="weighted-entropy",
        statement="At the policy that maximises reward plus weighted entropy, POWER's margin is "
        "the difference in reward.",
        origin="ours",
        control="the same margin without its +1, which must be wrong",
        experiment="weighted_entropy",
        measure=lambda rows: {"POWER": select(rows, arm="POWER")["error"]},
        precondition=lambda rows: (
            None
            if select(rows, arm="without the +1")["error"].min() > 1e-3
            else "the control passes too"
        ),
        threshold=1e-5,
        quantity="against a numerical optimiser",
        scale="four responses of unequal length",
    ),
    ExactClaim(
        id="conservation",
        statement="Under dynamic labels γd + aμq never changes, so a pair can move its margin by "
        "at most aμ / γ.",
        origin="ours",
        control="fixed labels, under which the rarest pair must move further than that",
        experiment="one_pair",
        measure=lambda rows: {"dynamic labels": largest(rows, "gamma")["drift"]},
        precondition=lambda rows: (
            None
            if select(rows, gamma=0)["margin"].min() > rows["share"].min() / rows["gamma"].max()
            else "fixed labels stay within the bound too"
        ),
        threshold=ROUNDING,
        quantity="in drift",
        scale="one pair in float64",
    ),
    EmpiricalClaim(
        id="power-type-1",
        statement="POWER repairs Type I hacking.",
        origin="paper",
        control="η = 0, trained to the end and stopped early, on the unlucky datasets",
        experiment="repairs",
        measure=lambda rows: {
            f"against η = 0, {arm}": _gain(rows, "Type I", "eta", arm)
            for arm in ("trained", "stopped early")
        },
        precondition=_hacked("Type I"),
        threshold=SHORTFALL,
        quantity=HUNDREDTHS,
        scale=BANDIT,
    ),
    EmpiricalClaim(
        id="labels-type-2",
        statement="Dynamic labels repair Type II hacking.",
        origin="paper",
        control="fixed labels, on the unlucky datasets",
        experiment="repairs",
        measure=lambda rows: {"fixed labels": _gain(rows, "Type II", "gamma", "trained")},
        precondition=_hacked("Type II"),
        threshold=SHORTFALL,
        quantity=HUNDREDTHS,
        scale=BANDIT,
    ),
    EmpiricalClaim(
        id="labels-beat-stopping",
        statement="Dynamic labels repair Type II better than stopping early does.",
        origin="ours",
        control="fixed labels, stopped after 1 / γ steps",
        experiment="repairs",
        measure=lambda rows: {"stopped early": _gain(rows, "Type II", "gamma", "stopped early")},
        precondition=_hacked("Type II"),
        threshold=SHORTFALL,
        quantity=HUNDREDTHS,
        scale=BANDIT,
    ),
    _one_setting("unlucky", "the unlucky datasets"),
    _one_setting("overall", "all datasets taken together"),
    _under_noise(
        "text-reward",
        "With noisy labels, POWER-DL earns more gold reward than DPO and SimPO.",
        "reward",
        RIVALS,
        origin="ours",
        control="DPO and SimPO, each tuned under the same noise",
        paper_result="In another setting: up to +13.0 over DPO on AlpacaEval 2, and +11.5 on "
        "Arena-Hard.",
    ),
    _under_noise(
        "text-accuracy",
        "With noisy labels, dynamic labels rank unseen responses better than simpler brakes do.",
        "accuracy",
        BRAKES,
        origin="ours",
        control="POWER as it is, at half the learning rate, and with smoothed labels",
    ),
    EmpiricalClaim(
        id="text-degrades-less",
        statement="POWER-DL loses less gold reward to label noise than the other losses do.",
        origin="ours",
        control="DPO, SimPO and three versions of POWER, each against its own clean run",
        experiment="language_model",
        measure=_smaller_loss,
        precondition=_shows_noise("reward"),
        breakdown=finite("reward", "POWER-DL"),
        threshold=WINS["reward"],
        quantity="points of reward",
        scale=TEXT,
    ),
)
