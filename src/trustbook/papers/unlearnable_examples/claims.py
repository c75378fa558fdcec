"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, beats_guessing, best_of, exceeds, finite
from trustbook.evidence.pairing import paired
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.unlearnable_examples.experiments import EQUAL_LOSS, MATCHED

ROUNDING, FIRST_ORDER = 1e-9, 1e-3
POINTS, LARGE, SMALL, UD, TWOFOLD = 5, 10, 2, 0.25, 0.3
POISONS, SHORTCUTS = ("EM", "REM", "TAP", "LSP", "OPS"), ("EM", "LSP", "OPS")
CONTROLS = ("clean again", "random noise")
SCALE = (
    "network = {network}, {train_images} images, {epochs} epochs, pixels moved by up to {bound}/255"
)
ACCURACY = "accuracy points"
CLEAN_LEARNT = beats_guessing("clean training", best_of("accuracy", "clean"), 10, "chance")


def _lower(
    name: str, statement: str, metric: str, arms: Sequence[str], than: Sequence[str], **more: Any
) -> EmpiricalClaim:
    return EmpiricalClaim(
        id=name,
        statement=statement,
        measure=lambda rows: {
            f"{b} minus {a}": paired(rows, metric, b, a) for a in arms for b in than
        },
        scale=SCALE,
        **{"experiment": "benchmark", "origin": "ours", "precondition": CLEAN_LEARNT, **more},
    )


def _poisons_work(*arms: str) -> list[Condition]:
    def costs(arm: str) -> Condition:
        return exceeds(
            POINTS,
            lambda rows: paired(rows, "accuracy", "clean", arm),
            f"{arm} did not clearly cost {POINTS} points of accuracy",
        )

    return list(map(costs, arms))


def _unequal(rows: pd.DataFrame) -> str | None:
    near = abs(paired(rows, "shared_loss", EQUAL_LOSS, MATCHED).mean()) < TWOFOLD / 2
    return None if near else "the clean model's loss did not come within a factor of √2"


def _few_weights(name: str, arm: str) -> EmpiricalClaim:
    return EmpiricalClaim(
        id=name,
        statement=f"Under {arm}, training departs from its clean path in just a few weights.",
        origin="ours",
        control="random noise, for the share of the departure that 1% of the weights carry",
        experiment="paths",
        measure=lambda rows: {
            "against random noise": paired(rows, "carried", arm, "random noise", weights=1)
        },
        precondition=(CLEAN_LEARNT.on("first_look"), finite("carried", "random noise")),
        threshold=LARGE,
        quantity="points",
        scale="a linear classifier on {train_images} images",
    )


def _jpeg(name: str, arm: str) -> EmpiricalClaim:
    return _lower(
        name,
        f"Saving {arm}'s images as JPEG makes them more learnable.",
        "accuracy",
        [arm],
        [f"{arm} + JPEG"],
        control="the same poisoned images, uncompressed",
        precondition=(CLEAN_LEARNT, *_poisons_work(arm)),
        threshold=POINTS,
        quantity=ACCURACY,
    )


SEGMENTS = exceeds(
    POINTS,
    lambda rows: paired(rows, "overlap", "clean", "no learning"),
    "clean training drew silhouettes no better than their average does",
)

CLAIMS = (
    _few_weights("few-weights-ops", "OPS"),
    _few_weights("few-weights-lsp", "LSP"),
    ExactClaim(
        id="first-order",
        statement="As the radius shrinks, SAL tends to the radius times the gradient's norm. And a "
        "run's UD from itself is 1.",
        origin="ours",
        control="the usual radius, which must fail the same check",
        experiment="identities",
        measure=errors_of("tiny radius", "itself"),
        precondition=must_exceed(FIRST_ORDER, "usual radius"),
        threshold=FIRST_ORDER,
        quantity="as a share",
        scale="the small network in float64",
    ),
    _lower(
        "poisons-work",
        "Each of the five poisons lowers the accuracy on clean images.",
        "accuracy",
        POISONS,
        ["random noise"],
        control="random noise with the same bound",
        threshold=POINTS,
        quantity=ACCURACY,
    ),
    _lower(
        "ud-detects",
        "EM, LSP and OPS each lower the unlearnable distance.",
        "ud",
        SHORTCUTS,
        CONTROLS,
        origin="paper",
        control="a second clean run, and random noise",
        precondition=(CLEAN_LEARNT, *_poisons_work(*SHORTCUTS)),
        threshold=UD,
        quantity="lower UD",
        paper_result="UD measures how unlearnable the data is.",
    ),
    _lower(
        "tap-escapes",
        "TAP costs accuracy without lowering UD.",
        "ud",
        ["clean again"],
        ["TAP"],
        control="a second clean run",
        precondition=(CLEAN_LEARNT, *_poisons_work("TAP")),
        threshold=-UD,
        quantity="higher UD",
    ),
    ExactClaim(
        id="loss-bound",
        statement="If no logit moves by more than c, a loss L changes by at most (e²ᶜ − 1) L.",
        origin="ours",
        control="the same bound with c in place of 2c, which must fail",
        experiment="identities",
        measure=errors_of("bound"),
        precondition=must_exceed(ROUNDING, "half the exponent"),
        threshold=ROUNDING,
        quantity="nats over the bound",
        scale="the small network's logits, moved in the worst way and at random",
    ),
    _lower(
        "low-ud-without-poison",
        "Clean data gets a low UD too, once it is trained on towards as low a loss.",
        "ud",
        [EQUAL_LOSS],
        ["clean again"],
        control="a second clean run of the usual length",
        threshold=UD,
        quantity="lower UD",
    ),
    _lower(
        "sal-beyond-loss",
        f"At equal training loss, {MATCHED}'s SAL is under half that of clean data.",
        "shared_sal",
        [MATCHED],
        [EQUAL_LOSS],
        control="clean data, trained on until its loss is as low",
        precondition=(CLEAN_LEARNT, _unequal),
        threshold=TWOFOLD,
        quantity="lower log₁₀ SAL",
    ),
    _lower(
        "sal-beyond-loss-interpolated",
        "With the two losses made exactly equal by interpolation, it is under half.",
        "log_sal",
        [MATCHED],
        [EQUAL_LOSS],
        control="clean data at a loss of 0.01, on fresh seeds",
        experiment="one_loss",
        precondition=(CLEAN_LEARNT.on("benchmark"), finite("log_sal", EQUAL_LOSS)),
        threshold=TWOFOLD,
        quantity="lower log₁₀ SAL",
    ),
    _jpeg("jpeg-undoes-em", "EM"),
    _jpeg("jpeg-undoes-lsp", "LSP"),
    _lower(
        "cross-task",
        "Poisons that spoil a network's classification leave its segmentation as good as it was.",
        "overlap",
        ["clean"],
        SHORTCUTS,
        experiment="cross_task",
        origin="paper",
        control="the same two-task network on clean data",
        precondition=(CLEAN_LEARNT, SEGMENTS, *_poisons_work(*SHORTCUTS)),
        threshold=-SMALL,
        quantity="points of overlap",
        paper_result="Unlearnable examples still do well on tasks such as segmentation.",
    ),
)
