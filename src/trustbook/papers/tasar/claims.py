"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, beats_guessing, exceeds
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.tasar.attack_setup import GRAPH, ROBUST
from trustbook.papers.tasar.attacks import BASELINES, BAYESIAN, OURS, STOPPED
from trustbook.papers.tasar.experiments import DYNAMICS_CONTROLS, HEAD_CONTROLS, WITH_HEADS

ROUNDING, LIMIT, POINTS, LARGE, CORRELATION, DEGREES = 1e-9, 1e-4, 2, 10, 0.3, 5
SCALE = "ε = {epsilon} m, {iterations} iterations, {clips} clips"
BEST = "TASAR transfers best, in a benchmark of 7 models, 10 attacks and 3 datasets."


def black_box(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the surrogate's own score."""
    return rows[rows["surrogate"] != rows["victim"]]


def through_graph(rows: pd.DataFrame) -> pd.DataFrame:
    return select(black_box(rows), surrogate=GRAPH)


def smoother_is_better(rows: pd.DataFrame) -> pd.Series:
    """For each victim, the rank correlation of its attackers' smoothness with their success."""
    groups = select(black_box(rows), arm="MI-FGSM").groupby(["seed", "victim"])
    ranks = groups[["turn", "success"]].rank().groupby([rows["seed"], rows["victim"]])
    return -ranks.corr().xs("turn", level=2)["success"].groupby("seed").mean()


def _exact(name: str, statement: str, arms: Sequence[str], rival: str, **more: Any) -> ExactClaim:
    tolerance = more.pop("threshold", ROUNDING)
    return ExactClaim(
        id=name,
        statement=statement,
        origin="ours",
        experiment="identities",
        measure=errors_of(*arms),
        precondition=must_exceed(tolerance, rival),
        threshold=tolerance,
        quantity="as a share",
        scale="the trained ST-GCN and its clips, in float64",
        **more,
    )


def _recognises(who: str, accuracy: Callable[[pd.DataFrame], pd.Series]) -> Condition:
    return beats_guessing(who, accuracy, 10, "chance")


NETWORKS_LEARNT = (
    _recognises(GRAPH, lambda rows: per_seed(rows, "accuracy", network=GRAPH)).on("first_look"),
    _recognises("the average network", lambda rows: per_seed(rows, "accuracy")).on("first_look"),
)
ATTACKS_TRANSFER = (
    exceeds(
        POINTS,
        lambda rows: paired(through_graph(rows), "success", "MI-FGSM", "random signs"),
        "MI-FGSM transferred no better than random signs",
    ),
    exceeds(
        POINTS,
        lambda rows: 100 - per_seed(through_graph(rows), "success", arm="MI-FGSM"),
        "MI-FGSM fooled nearly every victim, which leaves nothing to gain",
    ),
)
PLAIN_VICTIM_FALLS = (
    _recognises(
        "the plain network", lambda rows: per_seed(rows, "accuracy", arm="MI-FGSM", victim="CNN")
    ),
    exceeds(
        LARGE,
        lambda rows: per_seed(rows, "success", arm="MI-FGSM", budget=1, victim="CNN"),
        f"MI-FGSM fooled the plain network on under {LARGE}% of clips",
    ),
)


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    usual: dict[str, Any] = {"origin": "ours", "threshold": POINTS, "scale": SCALE}
    usual |= {"experiment": "transfer", "quantity": "points of success"}
    usual["precondition"] = (*NETWORKS_LEARNT, *ATTACKS_TRANSFER)
    return EmpiricalClaim(id=name, statement=statement, **usual | more)


def _ahead(arm: str, *rivals: str) -> Any:
    return lambda rows: advantages(through_graph(rows), "success", arm, rivals)


def _from_the_others(rows: pd.DataFrame) -> dict[str, pd.Series]:
    others = black_box(rows[rows["surrogate"] != GRAPH])
    return advantages(others, "success", OURS, ["MI-FGSM"])


CLAIMS = (
    _exact(
        "one-pass",
        "One pass of the surrogate gives the mean gradient of all the sampled heads.",
        ["one pass"],
        "the mean head",
        control="one head with their mean weights, which must fail the same check",
    ),
    _exact(
        "flattening",
        "As its reach shrinks, the second stage descends L + λ‖∇L‖.",
        ["tiny reach"],
        "usual reach",
        control="the usual reach, which must fail the same check",
        threshold=LIMIT,
    ),
    _exact(
        "chain-rule",
        "The motion gradient is the chain rule through the autoregression, cut after two frames.",
        ["two frames", "no dynamics"],
        "three frames",
        control="the chain rule cut after three, which must fail the same check",
    ),
    _claim(
        "smooth-transfers",
        "Attacks transfer better from smoother surrogates.",
        origin="paper",
        control="the other surrogates, against the same victim",
        measure=lambda rows: {"rank correlation": smoother_is_better(rows)},
        threshold=CORRELATION,
        quantity="in rank correlation",
        paper_result="Low smoothness of the loss is a prominent indicator of poor transfer.",
    ),
    _claim(
        "heads-smooth",
        "With the heads, the ST-GCN's gradient turns less over a step of ε.",
        origin="paper",
        control="the ST-GCN alone",
        experiment="smoothness",
        measure=lambda rows: {
            "against no heads": paired(rows, "turn", GRAPH, WITH_HEADS, distance=1)
        },
        precondition=NETWORKS_LEARNT,
        threshold=DEGREES,
        quantity="degrees less",
        paper_result="Dual Bayesian optimisation gives a smoothed posterior.",
    ),
    _claim(
        "beats-baselines",
        "From the ST-GCN, TASAR transfers better than I-FGSM, MI-FGSM and SMART.",
        origin="paper",
        control="those three, tuned, and with as many iterations",
        measure=_ahead(OURS, *BASELINES),
        paper_result=BEST,
    ),
    _claim(
        "beats-stopped",
        "It transfers far better than an attack that stops once the surrogate is fooled.",
        control="I-FGSM, with each clip frozen at its first success",
        measure=_ahead(OURS, STOPPED),
        threshold=LARGE,
    ),
    _claim(
        "beats-momentum-elsewhere",
        "From the four other surrogates, it transfers better than MI-FGSM.",
        origin="paper",
        control="MI-FGSM",
        measure=_from_the_others,
        paper_result=BEST,
    ),
    _claim(
        "heads-help",
        "The sampled heads improve transfer from the ST-GCN.",
        origin="paper",
        control="MI-FGSM, and the same attack with softened logits or with unsampled heads",
        measure=_ahead(BAYESIAN, "MI-FGSM", *HEAD_CONTROLS),
    ),
    _claim(
        "motion-helps",
        "Adding the motion gradient improves it.",
        origin="paper",
        control="the heads alone",
        measure=_ahead(OURS, BAYESIAN),
    ),
    _claim(
        "fitted-dynamics-help",
        "The motion gradient works better with the clip's own dynamics.",
        control="another clip's coefficients, and the constants a = 1 and b = 0",
        measure=_ahead(OURS, *DYNAMICS_CONTROLS),
    ),
    _claim(
        "trades-resists",
        "At the ε that it was trained for, TRADES makes a victim far harder for TASAR to fool.",
        control="the same network, trained plainly",
        experiment="defence",
        measure=lambda rows: {
            "against plain training": per_seed(rows, "success", arm=OURS, budget=1, victim="CNN")
            - per_seed(rows, "success", arm=OURS, budget=1, victim=ROBUST)
        },
        precondition=PLAIN_VICTIM_FALLS,
        breakdown=_recognises(ROBUST, lambda rows: per_seed(rows, "accuracy", victim=ROBUST)),
        threshold=LARGE,
        quantity="points less success",
    ),
)
