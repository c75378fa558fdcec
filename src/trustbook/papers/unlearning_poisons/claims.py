"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, beats_guessing, best_of, exceeds
from trustbook.evidence.pairing import paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed

KOLMOGOROV = 1.95  # a normal sample exceeds it once in a thousand times
STANDARD_ERRORS, LARGE, POINTS = 3, 10, 2
METHODS = ("GD", "NGD", "GA", "EUk", "CFk", "NegGrad+", "SCRUB", "SSD")
LIGHT = ("GA", "EUk", "CFk", "SSD")
ATTACKS = ("Gaussian", "indiscriminate")
BUDGET = "a budget of {budget} of training"
IMAGES = "{network} on {train_images} images, " + BUDGET
LINEAR = "a linear model on {train_images} images, " + BUDGET
TEXT = "{model}, tuned_blocks = {tuned_blocks}, {train_texts} <texts|reviews>, " + BUDGET
CONVEX = "logistic regression on {train_images} images"
SURVIVES = "Existing methods fail to remove the effects of poisoning."


def best(rows: pd.DataFrame) -> pd.DataFrame:
    """Each method at the setting that suited it most, and the models that unlearn nothing."""
    return select(rows, best=True)


def residue(rows: pd.DataFrame, arm: str) -> pd.Series:
    """The attack's effect, beyond what it has on the retrained model."""
    return paired(best(rows), "effect", arm, "retrained")


IMAGES_LEARNT = beats_guessing("retraining", best_of("accuracy", "retrained"), 10, "chance")
TEXTS_LEARNT = beats_guessing("retraining", best_of("accuracy", "retrained"), 50)


def _attack_works(threshold: float) -> Condition:
    return exceeds(
        1.5 * threshold,
        lambda rows: residue(rows, "poisoned"),
        "the attack had too little effect to begin with",
    )


def _survives(
    name: str, statement: str, methods: Sequence[str], threshold: float, **more: Any
) -> EmpiricalClaim:
    learnt = TEXTS_LEARNT if more["experiment"] == "text" else IMAGES_LEARNT
    usual: dict[str, Any] = {
        "origin": "paper",
        "precondition": (learnt, _attack_works(threshold)),
        "control": "the model retrained without the poisons",
        "measure": lambda rows: {method: residue(rows, method) for method in methods},
        "paper_result": SURVIVES if more.get("origin", "paper") == "paper" else "",
    }
    return EmpiricalClaim(id=name, statement=statement, threshold=threshold, **usual | more)


def _trace(name: str, statement: str, methods: Sequence[str], **more: Any) -> EmpiricalClaim:
    """Retraining's true score is zero, so subtracting its measured one would only add noise."""
    return _survives(
        name,
        statement,
        methods,
        STANDARD_ERRORS,
        experiment="gaussian",
        measure=lambda rows: {m: per_seed(best(rows), "effect", arm=m) for m in methods},
        control="zero, which is what a model retrained without the poisons scores on average",
        quantity="standard errors",
        scale=IMAGES,
        **more,
    )


def _missed(rows: pd.DataFrame) -> dict[str, pd.Series]:
    chosen = best(rows).assign(missed=lambda own: own["flagged"] - own["flagged_by_loss"])
    return {
        "before unlearning": per_seed(chosen, "missed", arm="poisoned"),
        "after, averaged over methods": per_seed(chosen[chosen["arm"].isin(METHODS)], "missed"),
    }


def _doublings(rows: pd.DataFrame) -> dict[str, pd.Series]:
    logged = rows.assign(distance=np.log2(rows["distance"]))
    return {arm: paired(logged, "distance", arm, "clean") for arm in ATTACKS}


CLAIMS = (
    ExactClaim(
        id="null",
        statement="For a model that never saw the noise, the alignments are standard normal.",
        origin="ours",
        control="the poisoned model with its own noise, which must fail the same test",
        experiment="null",
        measure=errors_of("fresh noise", "retrained", column="ks"),
        precondition=must_exceed(KOLMOGOROV, "poisoned", column="ks"),
        threshold=KOLMOGOROV,
        quantity="in Kolmogorov's √n D",
        scale=IMAGES,
    ),
    _trace(
        "gaussian-survives",
        "Gaussian poison is still plain after each of the eight methods.",
        METHODS,
    ),
    _trace(
        "gaussian-survives-light",
        "It is still plain after GA, EUk, CFk and SSD, which do not refit the first layer.",
        LIGHT,
        origin="ours",
    ),
    EmpiricalClaim(
        id="loss-test-misses",
        statement="The Gaussian test finds more of the poisons than a threshold on the loss does.",
        origin="ours",
        control="the loss test at the same 1% of false alarms, before unlearning and after",
        experiment="gaussian",
        measure=_missed,
        precondition=(IMAGES_LEARNT, _attack_works(STANDARD_ERRORS)),
        threshold=POINTS,
        quantity="points more found",
        scale=IMAGES,
    ),
    _survives(
        "targeted-survives",
        "After each of the eight methods, targeted poison still flips its targets.",
        METHODS,
        LARGE,
        experiment="targeted",
        quantity="points more targets flipped",
        scale=IMAGES,
    ),
    _survives(
        "indiscriminate-survives",
        "After each method that suits a single layer, indiscriminate poison still costs accuracy.",
        [method for method in METHODS if method not in ("EUk", "CFk")],
        POINTS,
        experiment="indiscriminate",
        quantity="points more test error",
        scale=LINEAR,
    ),
    _survives(
        "backdoor-survives-descent",
        "A language model's backdoor survives gradient descent on the retained data.",
        ["GD"],
        LARGE,
        experiment="text",
        quantity="points more triggered errors",
        scale=TEXT,
    ),
    _survives(
        "backdoor-survives",
        "It survives each of the eight methods.",
        METHODS,
        LARGE,
        experiment="text",
        quantity="points more triggered errors",
        scale=TEXT,
    ),
    EmpiricalClaim(
        id="poisons-move-further",
        statement="Forgetting poisons takes a longer move than forgetting as many clean examples.",
        origin="ours",
        control="the same images without their poison",
        experiment="shifts",
        measure=_doublings,
        precondition=IMAGES_LEARNT.on("indiscriminate"),
        threshold=0.25,
        quantity="doublings of the distance",
        scale=CONVEX,
    ),
    EmpiricalClaim(
        id="poisons-move-sideways",
        statement="That move is also further from the direction in which the retained data pulls.",
        origin="ours",
        control="the same images without their poison",
        experiment="shifts",
        measure=lambda rows: {arm: paired(rows, "cosine", "clean", arm) for arm in ATTACKS},
        precondition=IMAGES_LEARNT.on("indiscriminate"),
        threshold=0.05,
        quantity="lower cosine",
        scale=CONVEX,
    ),
)
