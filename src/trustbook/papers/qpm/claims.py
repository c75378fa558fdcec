"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, beats_guessing, best_of, finite, leaves_room
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.qpm.arms import (
    DENSE,
    NO_DIVERSITY,
    NO_LOCALITY,
    NO_SIMILARITY,
    PRUNED,
    QPM,
    RANDOM_POOL,
    RANDOM_SETS,
    RIVALS,
    SMALL_POOL,
    USUAL,
)

ROUNDING, FLOAT32, SMALL, POINTS, AFFORDABLE, LARGE = 1e-9, 1e-3, 0.5, 2, 5, 10
SCALE = "{model}, tuning = {tuning}, {features} features and {per_class} for each class"
TUNED_RIVALS = "SLDD and Q-SENN, with as many features and weights, and as many tries at tuning"
UNREAD = "The table is an image in our copy, so we quote none of its numbers."


def usual(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the more compact models."""
    return select(rows, size=USUAL)


def leads(rows: pd.DataFrame, size: str) -> dict[str, pd.Series]:
    """QPM's accuracy less each rival's."""
    return advantages(rows, "accuracy", QPM, RIVALS, size=size)


def _growth_of_leads(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {name: own - leads(rows, USUAL)[name] for name, own in leads(rows, SMALL_POOL).items()}


def _learnt(arm: str, size: str = USUAL) -> Condition:
    return beats_guessing(
        f"“{arm}”", lambda rows: per_seed(rows, "accuracy", arm=arm, size=size), 10, "chance"
    )


def _none_related(rows: pd.DataFrame) -> str | None:
    known = per_seed(usual(rows), "permuted", arm=DENSE).notna().all()
    return None if known else "no classes are known to be related: name some in related.csv"


def _pool_not_smaller(rows: pd.DataFrame) -> str | None:
    pools = rows.groupby("size")["features"].max()
    return None if pools[SMALL_POOL] < pools[USUAL] else "small_pool is not below features"


BASELINES_LEARNT = (_learnt(DENSE), _learnt(PRUNED))
RIVALS_LEARNT = (_learnt(DENSE), *map(_learnt, RIVALS))
SMALL_RIVALS_LEARNT = (
    *RIVALS_LEARNT,
    *(_learnt(own, SMALL_POOL) for own in RIVALS),
    _pool_not_smaller,
)


def _ahead(
    name: str, statement: str, metric: str, controls: Sequence[str], **more: Any
) -> EmpiricalClaim:
    common: dict[str, Any] = {
        "origin": "ours",
        "measure": lambda rows: advantages(usual(rows), metric, QPM, controls),
        "precondition": BASELINES_LEARNT,
        "breakdown": finite("accuracy", QPM),
        "threshold": POINTS,
        "quantity": "accuracy points" if metric in ("accuracy", "untuned") else "points",
        "scale": SCALE,
    }
    if controls:
        control, lead = best_of(metric, *controls), more.get("threshold", POINTS)
        room = leaves_room("the control", lambda rows: control(usual(rows)), lead)
        common["precondition"] = (*more.pop("precondition", BASELINES_LEARNT), room)
    return EmpiricalClaim(id=name, statement=statement, experiment="benchmark", **common | more)


def _ahead_of_rivals(name: str, statement: str, metric: str, **more: Any) -> EmpiricalClaim:
    """The threshold is a third of the only lead whose size we could confirm, 1.5 points."""
    common = {"origin": "paper", "control": TUNED_RIVALS, "threshold": SMALL}
    settings: dict[str, Any] = common | {"precondition": RIVALS_LEARNT} | more
    return _ahead(name, statement, metric, RIVALS, **settings)


CLAIMS = (
    _ahead_of_rivals(
        "beats-rivals",
        "QPM is more accurate than both SLDD and Q-SENN.",
        "accuracy",
        paper_result="The abstract, and Section 4.3 on Table 3: with ResNet-50, QPM is the most "
        "accurate interpretable model on the fine-grained datasets. On ImageNet, Q-SENN is just "
        f"ahead. {UNREAD}",
    ),
    _ahead_of_rivals(
        "beats-rivals-compact",
        "With a small pool of features, QPM is more accurate than both SLDD and Q-SENN.",
        "accuracy",
        measure=lambda rows: leads(rows, SMALL_POOL),
        precondition=SMALL_RIVALS_LEARNT,
        scale="{model}, tuning = {tuning}, {small_pool} features and {per_class} for each class",
        paper_result="Section 4.4 and Figure 7: a lead of 1.5 points with a pool of 20, on "
        "CUB-2011 with ResNet-50.",
    ),
    _ahead_of_rivals(
        "lead-grows",
        "QPM's lead in accuracy over SLDD and over Q-SENN grows when the pool shrinks.",
        "accuracy",
        control="the same leads with the usual pool",
        measure=_growth_of_leads,
        precondition=SMALL_RIVALS_LEARNT,
        scale="{model}, tuning = {tuning}, pools of {small_pool} and {features}",
        paper_result="Section 4.4 and Figure 7: the lead is largest for the most compact models.",
    ),
    _ahead(
        "keeps-accuracy",
        "QPM is within five points of the dense model's accuracy.",
        "accuracy",
        [DENSE],
        control="the dense model from which it is made",
        threshold=-AFFORDABLE,
    ),
    _ahead(
        "grounded",
        "In QPM, related classes share more features than other classes do.",
        "grounding",
        [],
        origin="paper",
        control="the mean over all permutations of the labels",
        measure=lambda rows: {
            "against permuted": per_seed(usual(rows), "grounding", arm=QPM)
            - per_seed(usual(rows), "permuted", arm=QPM)
        },
        precondition=(*BASELINES_LEARNT, _none_related),
        threshold=LARGE,
        paper_result="Section 1, and Section 4.3 on Table 4: similar classes get similar sets, "
        f"without being told to. {UNREAD}",
    ),
    _ahead_of_rivals(
        "more-grounded",
        "Related classes have more similar weights in QPM than in SLDD or Q-SENN.",
        "grounding",
        precondition=(*RIVALS_LEARNT, _none_related),
        paper_result="Sections 4.3 and 5 name Structural Grounding as one way in which QPM is more "
        f"interpretable than earlier models (Table 4). {UNREAD}",
    ),
    _ahead(
        "contrastive",
        "QPM's features are more clearly on or off than those of a dense model, SLDD and Q-SENN.",
        "contrastiveness",
        [DENSE, *RIVALS],
        origin="paper",
        control=f"the dense model; and {TUNED_RIVALS}",
        precondition=RIVALS_LEARNT,
        paper_result="Sections 4.3 and 5 call its Contrastiveness excellent, and say that only QPM "
        f"excels in every measure (Table 4). {UNREAD}",
    ),
    _ahead_of_rivals(
        "more-general",
        "QPM's features are less tied to single classes than those of SLDD or Q-SENN.",
        "independence",
        paper_result="Sections 4.3 and 5 call its Class-Independence excellent, and say that only "
        f"QPM excels in every measure (Table 4). {UNREAD}",
    ),
    _ahead_of_rivals(
        "more-diverse",
        "A class's features look at more different places in QPM than in SLDD or Q-SENN.",
        "sid",
        paper_result="Sections 4.3 and 5 call its SID@5 excellent, and say that only QPM excels in "
        f"every measure (Table 4). {UNREAD}",
    ),
    _ahead(
        "assignment-matters",
        "After equal fine-tuning, QPM's assignment of features is more accurate than a random one.",
        "accuracy",
        [RANDOM_SETS],
        control="the same sets of features, dealt to the classes by lot",
    ),
    _ahead(
        "selection-matters-untuned",
        "Before fine-tuning, QPM's pool of features is more accurate than a random pool.",
        "untuned",
        [RANDOM_POOL],
        control="random features, with the best assignment",
        precondition=(_learnt(DENSE),),
    ),
    _ahead(
        "selection-matters",
        "After equal fine-tuning, QPM's pool of features is more accurate than a random pool.",
        "accuracy",
        [RANDOM_POOL],
        control="random features, with the best assignment",
    ),
    _ahead(
        "beats-pruning",
        "QPM is more accurate than keeping the dense model's largest weights.",
        "accuracy",
        [PRUNED],
        control="as many features and assignments, chosen by weight, and tuned alike",
    ),
    _ahead(
        "contrastive-by-selection",
        "After equal fine-tuning, QPM's features are more clearly on or off than a random pool's.",
        "contrastiveness",
        [RANDOM_POOL],
        control="random features, with the best assignment",
    ),
    _ahead(
        "similarity-helps",
        "The similarity term in QPM's program makes the fine-tuned features less alike.",
        "correlation",
        [],
        origin="paper",
        control="the program without that term",
        measure=lambda rows: {"lower": paired(usual(rows), "correlation", NO_SIMILARITY, QPM)},
        paper_result=f"Section 4.4 on Table 5: the term reduces their correlation. {UNREAD}",
    ),
    _ahead(
        "similarity-adds-accuracy",
        "The similarity term in QPM's program makes the fine-tuned model more accurate.",
        "accuracy",
        [NO_SIMILARITY],
        origin="paper",
        control="the program without that term",
        threshold=SMALL,
        paper_result=f"Section 4.4 on Table 5: the term improves accuracy. {UNREAD}",
    ),
    _ahead(
        "locality-helps",
        "The locality term in QPM's program makes a class's features look at more different "
        "places.",
        "sid",
        [NO_LOCALITY],
        origin="paper",
        control="the program without that term",
        threshold=SMALL,
        paper_result=f"Section 4.4 on Table 5: the term raises SID@5. {UNREAD}",
    ),
    _ahead(
        "diversity-helps",
        "The diversity loss makes a class's features look at different places.",
        "sid",
        [NO_DIVERSITY],
        control="the whole pipeline with β = 0",
    ),
    ExactClaim(
        id="contrast",
        statement="In QPM, the gap between two logits is one class's unshared features less the "
        "other's.",
        origin="paper",
        control="the dense model's largest weights, which must fail the same check",
        experiment="benchmark",
        measure=lambda rows: errors_of(QPM)(usual(rows)),
        precondition=(*BASELINES_LEARNT, must_exceed(FLOAT32, DENSE)),
        threshold=FLOAT32,
        quantity="in the logits",
        scale=SCALE,
        paper_result="Table 1's caption: a class's logit is the sum of its features, with no bias.",
    ),
    ExactClaim(
        id="sid-ignores-scale",
        statement="SID lies between 1/k and 1, and does not change when a map is rescaled.",
        origin="paper",
        control="a plain softmax, which must fail the same check",
        experiment="rescaling",
        measure=errors_of("SID"),
        precondition=must_exceed(ROUNDING, "plain softmax"),
        threshold=ROUNDING,
        quantity="in SID",
        scale="real maps of {model}, in float64",
        paper_result="Section 4.2 introduces SID to remove that dependence. The range is ours.",
    ),
    ExactClaim(
        id="linearisation",
        statement="The linear program's optimum is the quadratic program's, uniqueness included.",
        origin="ours",
        control="the program without uniqueness, which must find another value",
        experiment="enumeration",
        measure=errors_of("HiGHS"),
        precondition=must_exceed(ROUNDING, "without uniqueness"),
        threshold=ROUNDING,
        quantity="as a share",
        scale="3 classes, each with 2 of 4 features out of 6, against enumeration",
    ),
)
