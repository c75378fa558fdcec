"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, exceeds
from trustbook.evidence.intervals import clopper_pearson
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.securegs.bits import BITS
from trustbook.papers.securegs.measures import (
    CLEAN,
    DECOYS,
    HIDER,
    NO_RDO,
    OURS,
    OWN,
    SHUFFLED,
    UNRELATED,
)
from trustbook.papers.securegs.scenes import IN_THE_OPEN, SUNK

ROUNDING, FLOAT32, VISIBLE, LARGE, LEAKAGE, READ, FASTER = 1e-9, 1e-6, 0.5, 3, 5, 90, 20
SCALE = "{side} pixels, {steps} steps"
SURPASSES = "It surpasses earlier methods in rendering fidelity, speed and security."
CONCEALS = "Its growing and pruning hides a secret without exposing it."


def _learnt_secret(arm: str, part: str = "fidelity", **where: Any) -> Condition:
    def lead(rows: pd.DataFrame) -> pd.Series:
        blank = rows.groupby("seed")["blank"].mean()
        return per_seed(rows, "secret", part=part, arm=arm, **where) - blank

    return exceeds(LARGE, lead, f"“{arm}” drew its secret no better than a black image does")


SCENES_TRAIN = _learnt_secret(NO_RDO)


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    usual: dict[str, Any] = {"origin": "ours", "experiment": "hiding", "quantity": "dB"}
    usual["precondition"] = SCENES_TRAIN.on("hiding")
    return EmpiricalClaim(id=name, statement=statement, scale=SCALE, **usual | more)


def _less_leakage(name: str, statement: str, place: str, rival: str, **more: Any) -> EmpiricalClaim:
    return _claim(
        name,
        statement,
        measure=lambda rows: {
            f"against {rival}": paired(rows, "leakage", rival, OURS, part="leakage", place=place)
        },
        precondition=(SCENES_TRAIN, _leaks(place)),
        breakdown=_learnt_secret("as it is", "sweep", place=place),
        quantity="points less leakage",
        **{"threshold": LEAKAGE, **more},
    )


def _leaks(place: str) -> Condition:
    return exceeds(
        LEAKAGE,
        lambda rows: paired(rows, "leakage", NO_RDO, CLEAN, part="leakage", place=place),
        "the anchors gave nothing away without RDO either",
    )


def _needs_its_anchors(rivals: Sequence[str]) -> Any:
    return lambda rows: advantages(rows, "secret", OWN, rivals, part="key")


def _absent_elsewhere(reader: str) -> EmpiricalClaim:
    def accuracy(rows: pd.DataFrame, arm: str) -> pd.Series:
        return per_seed(rows, "accuracy", part="bits", reader=reader, arm=arm)

    def wrong_bits(rows: pd.DataFrame) -> dict[str, NDArray]:
        right = (accuracy(rows, UNRELATED) * BITS / 100).round().to_numpy()
        return {"on another scene": (np.arange(BITS) >= right[:, None]).ravel()}

    return _claim(
        f"bits-in-anchors-{reader.split()[0]}",
        f"A {reader} finds the message in its own scene, and not in another.",
        control="a scene with no message, where chance gets half of the bits wrong",
        experiment="payloads",
        measure=wrong_bits,
        breakdown=lambda rows: (
            None if accuracy(rows, OWN).mean() >= READ else "it cannot read its own scene"
        ),
        estimator=clopper_pearson,
        unit="bit",
        threshold=0.25,
        quantity="of the bits wrong there",
    )


def _faster(rows: pd.DataFrame) -> dict[str, pd.Series]:
    ours, theirs = (per_seed(rows, "milliseconds", part="fidelity", arm=a) for a in (OURS, HIDER))
    return {"against GS-Hider": 100 * (theirs / ours - 1)}


def _survives(rows: pd.DataFrame) -> dict[str, pd.Series]:
    own = select(rows, part="pruning", arm=OURS, removed=20)
    return {"against a black image": per_seed(own, "secret") - per_seed(own, "blank")}


CLAIMS = (
    ExactClaim(
        id="tiled-is-all-pairs",
        statement="The tiled rasteriser equals the sum over all pairs, gradients included, for "
        "any tile size and order of input.",
        origin="ours",
        control="drawing the furthest first, which must fail the same check",
        experiment="against_all_pairs",
        measure=errors_of("tiled"),
        precondition=must_exceed(ROUNDING, "furthest first"),
        threshold=ROUNDING,
        quantity="as a share",
        scale="150 Gaussians, in float64",
    ),
    ExactClaim(
        id="public-file",
        statement="The public files have a clean scene's fields, and render the cover without "
        "the private weights.",
        origin="ours",
        control="the same files at half precision, which must fail the same check",
        experiment="public_file",
        measure=errors_of("opened", "fields"),
        precondition=must_exceed(FLOAT32, "half precision"),
        threshold=FLOAT32,
        quantity="in a pixel",
        scale="a briefly trained scene, saved and opened",
    ),
    _claim(
        "hiding-is-cheap",
        "Hiding an object costs the cover less than half a decibel.",
        control="a scene with no secret, grown to as many anchors",
        measure=lambda rows: advantages(rows, "cover", OURS, [CLEAN], part="fidelity"),
        breakdown=_learnt_secret(OURS),
        threshold=-VISIBLE,
    ),
    _claim(
        "object-in-anchors",
        "The object is in the anchors, and not only in the private decoder.",
        origin="paper",
        control="that decoder on shuffled features, and on a scene with no secret",
        measure=_needs_its_anchors([SHUFFLED, UNRELATED]),
        threshold=LARGE,
        paper_result="The hidden Gaussians are embedded in the anchors' features.",
    ),
    _claim(
        "beats-hider",
        "SecureGS renders both the cover and the secret more faithfully than GS-Hider.",
        origin="paper",
        control="GS-Hider, tuned, with as many Gaussians and steps",
        measure=lambda rows: {
            own: paired(rows, own, OURS, HIDER, part="fidelity") for own in ("cover", "secret")
        },
        precondition=(SCENES_TRAIN, _learnt_secret(HIDER)),
        threshold=VISIBLE,
        paper_result=SURPASSES,
    ),
    _claim(
        "faster-than-hider",
        "It renders the cover faster.",
        origin="paper",
        control="the same GS-Hider, through the same rasteriser",
        measure=_faster,
        precondition=(SCENES_TRAIN, _learnt_secret(HIDER)),
        threshold=FASTER,
        quantity="% more frames a second",
        paper_result=SURPASSES,
    ),
    _less_leakage(
        "rdo-helps-sunk",
        "When the secret is sunk into the cover, RDO makes the anchors say less of its shape.",
        SUNK,
        NO_RDO,
        origin="paper",
        control="the same growth without RDO",
        paper_result=CONCEALS,
    ),
    _less_leakage(
        "rdo-helps-open",
        "It does so when the secret floats in the open.",
        IN_THE_OPEN,
        NO_RDO,
        control="the same growth without RDO",
    ),
    _less_leakage(
        "rdo-beats-decoys",
        "For the sunk secret, RDO conceals better than random anchors do.",
        SUNK,
        DECOYS,
        control="no RDO, and as many extra anchors scattered in the secret's box",
    ),
    _less_leakage(
        "rdo-conceals",
        "With RDO, the anchors' density says barely more of the sunk secret than of none.",
        SUNK,
        CLEAN,
        origin="paper",
        control="a scene with no secret, grown to as many anchors",
        threshold=-LEAKAGE,
        paper_result=CONCEALS,
    ),
    _less_leakage(
        "tuned-rdo-helps",
        "At its tuned strength, RDO makes the anchors say less of the sunk secret's shape.",
        SUNK,
        NO_RDO,
        experiment="rematch",
        origin="paper",
        control="the same growth without RDO, on fresh seeds",
        paper_result=CONCEALS,
    ),
    _less_leakage(
        "tuned-rdo-beats-decoys",
        "At that strength, it conceals better than random anchors do.",
        SUNK,
        DECOYS,
        experiment="rematch",
        control="no RDO, and as many extra anchors scattered in the secret's box",
    ),
    _less_leakage(
        "tuned-rdo-conceals",
        "At that strength, the anchors' density says barely more of the secret than of none.",
        SUNK,
        CLEAN,
        experiment="rematch",
        origin="paper",
        control="a scene with no secret, grown to as many anchors",
        threshold=-LEAKAGE,
        paper_result=CONCEALS,
    ),
    _claim(
        "survives-pruning",
        "With a fifth of the anchors deleted at random, the secret is still plainly there.",
        control="a black image",
        measure=_survives,
        threshold=LARGE,
    ),
    _claim(
        "idle-anchors-carry",
        "Deleting only the anchors that draw no cover badly damages a secret in the open.",
        control="the scene as it is",
        measure=lambda rows: advantages(
            rows, "secret", "as it is", ["idle anchors deleted"], part="sweep", place=IN_THE_OPEN
        ),
        threshold=LARGE,
    ),
    _claim(
        "image-in-anchors",
        "A hidden photograph is in the anchors too.",
        control="the private decoder on shuffled features, and on a scene with no secret",
        experiment="payloads",
        measure=_needs_its_anchors([SHUFFLED, UNRELATED]),
        threshold=LARGE,
    ),
    _absent_elsewhere("learnt reader"),
    _absent_elsewhere("random key"),
)
