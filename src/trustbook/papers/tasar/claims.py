"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, beats_guessing, exceeds
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.tasar.arms import (
    BASELINES,
    BAYESIAN,
    CODED,
    DYNAMICS_CONTROLS,
    NEITHER,
    OURS,
    RANDOM,
    STOPPED,
    UNSAMPLED,
)
from trustbook.papers.tasar.attack_setup import GRAPH, ROBUST

ROUNDING, LIMIT, POINTS, LARGE, HALF, CORRELATION, DEGREES = 1e-9, 1e-4, 2, 10, 50, 0.3, 5
SCALE = "ε = {epsilon} m, {iterations} iterations, {clips} clips"
FROM_ST_GCN = (
    "Table 1, from ST-GCN on NTU 60: TASAR fools unseen victims on 38.82% of clips, MI-FGSM on "
    "19.65%, I-FGSM on 13.23% and SMART on 6.39%. On NTU 120, MI-FGSM is just ahead of TASAR, by "
    "21.05% to 20.46%."
)


def black_box(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the surrogate's own score."""
    return rows[rows["surrogate"] != rows["victim"]]


def through_graph(rows: pd.DataFrame) -> pd.DataFrame:
    return select(black_box(rows), surrogate=GRAPH)


def through_others(rows: pd.DataFrame) -> pd.DataFrame:
    return black_box(rows[rows["surrogate"] != GRAPH])


def smoother_is_better(rows: pd.DataFrame, roughness: str) -> pd.Series:
    """For each victim, the rank correlation of its attackers' smoothness with their success."""
    groups = select(black_box(rows), arm="MI-FGSM").groupby(["seed", "victim"])
    ranks = groups[[roughness, "success"]].rank().groupby([rows["seed"], rows["victim"]])
    return -ranks.corr().xs(roughness, level=2)["success"].groupby("seed").mean()


def lost_in_transfer(rows: pd.DataFrame) -> pd.Series:
    at_home = per_seed(rows, "success", arm="I-FGSM", surrogate=GRAPH, victim=GRAPH)
    return at_home - per_seed(through_graph(rows), "success", arm="I-FGSM")


def flatter_than(rows: pd.DataFrame, control: str) -> pd.Series:
    """How much less the loss rises with the second stage's heads, in percent."""
    return 100 * (1 - per_seed(rows, "rise", arm=BAYESIAN) / per_seed(rows, "rise", arm=control))


def _exact(name: str, statement: str, arms: Sequence[str], rival: str, **more: Any) -> ExactClaim:
    tolerance = more.pop("threshold", ROUNDING)
    return ExactClaim(
        id=name,
        statement=statement,
        experiment="identities",
        measure=errors_of(*arms),
        precondition=must_exceed(tolerance, rival),
        threshold=tolerance,
        quantity="as a share",
        scale="the trained ST-GCN and its clips, in float64",
        **more,
    )


def _recognises(who: str, **where: Any) -> Condition:
    return beats_guessing(who, lambda rows: per_seed(rows, "accuracy", **where), 10, "chance")


NETWORKS_LEARNT = (
    _recognises("the ST-GCN", arm=RANDOM, victim=GRAPH).on("transfer"),
    _recognises("the average network", arm=RANDOM).on("transfer"),
)
ATTACKS_TRANSFER = (
    exceeds(
        POINTS,
        lambda rows: paired(through_graph(rows), "success", "MI-FGSM", RANDOM),
        "MI-FGSM transferred no better than random signs",
    ),
    exceeds(
        POINTS,
        lambda rows: 100 - per_seed(through_graph(rows), "success", arm="MI-FGSM"),
        "MI-FGSM fooled nearly every victim, which leaves nothing to gain",
    ),
)
PLAIN_VICTIM_FALLS = (
    _recognises("the plain network", arm="MI-FGSM", victim="CNN"),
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


def _ahead(arm: str, *rivals: str) -> Callable[[pd.DataFrame], dict[str, pd.Series]]:
    return lambda rows: advantages(through_graph(rows), "success", arm, rivals)


CLAIMS = (
    _exact(
        "one-pass",
        "One pass of the surrogate gives the mean gradient of all the sampled heads.",
        ["one pass"],
        "the mean head",
        origin="ours",
        control="one head with their mean weights, which must fail the same check",
    ),
    _exact(
        "flattening",
        "As its finite difference shrinks, the heads' second stage of training descends the loss "
        "plus a multiple of the length of its gradient.",
        ["tiny reach"],
        "usual reach",
        origin="ours",
        control="the usual finite difference, which must fail the same check",
        threshold=LIMIT,
    ),
    _exact(
        "chain-rule",
        "The first- and second-order motion gradients are the chain rule through their "
        "autoregressions, cut after one frame and after two.",
        ["one frame", "two frames", "no dynamics"],
        "three frames",
        origin="paper",
        control="the chain rule cut after three frames, which must fail the same check",
        paper_result="Derived in Equations 14 and 15.",
    ),
    _claim(
        "transfer-is-weak",
        "I-FGSM fools the ST-GCN that it attacks far more often than it fools unseen victims.",
        origin="paper",
        control="the same attacked clips, shown to four other networks",
        measure=lambda rows: {"against unseen victims": lost_in_transfer(rows)},
        precondition=NETWORKS_LEARNT,
        threshold=HALF,
        paper_result="Table 1, on NTU 60: 99.26% on the ST-GCN, and 13.23% on the victims.",
    ),
    _claim(
        "flat-transfers",
        "MI-FGSM transfers better from surrogates whose loss is flatter in their weights.",
        origin="paper",
        control="the other surrogates, against the same victim",
        measure=lambda rows: {"rank correlation": smoother_is_better(rows, "rise")},
        threshold=CORRELATION,
        quantity="in rank correlation",
        paper_result="Section 3.2 compares pictures of the loss (Figure 2), and gives no number "
        "for flatness. It finds CTR-GCN flatter than ST-GCN, and MI-FGSM transfers from it on "
        "31.32% of NTU 60's clips, against 19.65% (Table 1).",
    ),
    _claim(
        "smooth-transfers",
        "MI-FGSM transfers better from surrogates whose gradient turns less as the clip changes.",
        control="the other surrogates, against the same victim",
        measure=lambda rows: {"rank correlation": smoother_is_better(rows, "turn")},
        threshold=CORRELATION,
        quantity="in rank correlation",
    ),
    _claim(
        "heads-flatten",
        "TASAR's heads make the ST-GCN's loss flatter in its weights.",
        origin="paper",
        control="the ST-GCN alone, and with heads that had only the first stage of training",
        experiment="smoothness",
        measure=lambda rows: {
            "against no heads": flatter_than(rows, NEITHER),
            "against first-stage heads": flatter_than(rows, UNSAMPLED),
        },
        precondition=NETWORKS_LEARNT,
        threshold=LARGE,
        quantity="percent less rise in the loss",
        paper_result="Figure 2 shows a smoother landscape than either control's, with no number.",
    ),
    _claim(
        "heads-smooth",
        "With TASAR's heads, the ST-GCN's gradient turns less when a clip moves by ε.",
        control="the ST-GCN alone",
        experiment="smoothness",
        measure=lambda rows: {"against no heads": paired(rows, "turn", NEITHER, BAYESIAN)},
        precondition=NETWORKS_LEARNT,
        threshold=DEGREES,
        quantity="degrees less",
    ),
    _claim(
        "beats-baselines",
        "From the ST-GCN, TASAR transfers better than each of I-FGSM, MI-FGSM and SMART.",
        origin="paper",
        control="those three, with as many iterations and as many tries at tuning",
        measure=_ahead(OURS, *BASELINES),
        paper_result=FROM_ST_GCN,
    ),
    _claim(
        "code-beats-baselines",
        "From the ST-GCN, the version of TASAR in the authors' code transfers better than each of "
        "I-FGSM, MI-FGSM and SMART.",
        origin="paper",
        control="those three, with as many iterations and as many tries at tuning",
        measure=_ahead(CODED, *BASELINES),
        paper_result=FROM_ST_GCN,
    ),
    _claim(
        "beats-stopped",
        "From the ST-GCN, TASAR transfers far better than an attack that stops once the surrogate "
        "is fooled.",
        control="I-FGSM, with each clip frozen at its first success",
        measure=_ahead(OURS, STOPPED),
        threshold=LARGE,
    ),
    _claim(
        "beats-momentum-elsewhere",
        "From the four surrogates other than the ST-GCN, TASAR transfers better than MI-FGSM.",
        origin="paper",
        control="MI-FGSM",
        measure=lambda rows: advantages(through_others(rows), "success", OURS, ["MI-FGSM"]),
        paper_result="Table 1, on NTU 60: 41.11% against 16.69% from MS-G3D, 46.44% against 31.32% "
        "from CTR-GCN, and 32.71% against 15.36% from STTFormer.",
    ),
    _claim(
        "heads-help",
        "With no motion gradient, TASAR's sampled heads improve transfer from the ST-GCN.",
        origin="paper",
        control="the same attack with no heads, and with first-stage heads that get no noise",
        measure=_ahead(BAYESIAN, NEITHER, UNSAMPLED),
        paper_result="Table 4, from ST-GCN to MS-G3D on NTU 60: 56.45% with three heads and no "
        "noise, 60.57% with 10 draws of each, and 64.60% with 20. That last number is also the "
        "one that Table 5 gives with the motion gradient, so Table 4 may not isolate the heads.",
    ),
    _claim(
        "motion-helps",
        "Adding the motion gradient to TASAR's heads improves transfer from the ST-GCN.",
        origin="paper",
        control="the heads alone",
        measure=_ahead(OURS, BAYESIAN),
        paper_result="Table 5, from ST-GCN to MS-G3D: from 54.97% to 64.60% on NTU 60, but from "
        "24.46% to 19.37% on NTU 120.",
    ),
    _claim(
        "fitted-dynamics-help",
        "TASAR transfers better from the ST-GCN with each clip's own fitted dynamics.",
        control="another clip's coefficients, and the constants A = C = 1 and D = 0",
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
        breakdown=_recognises(ROBUST, victim=ROBUST),
        threshold=LARGE,
        quantity="points less success",
    ),
)
