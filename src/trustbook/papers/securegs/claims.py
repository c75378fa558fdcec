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
from trustbook.papers.securegs.arms import CLEAN, DECOYS, HIDER, NO_RDO, OURS, SLOWING, STRONGER
from trustbook.papers.securegs.bits import BITS
from trustbook.papers.securegs.measures import OWN, PRUNED, SHUFFLED, UNRELATED
from trustbook.papers.securegs.scenes import IN_THE_OPEN, SUNK

ROUNDING, FLOAT32, VISIBLE, LARGE, LEAKAGE, READ, FASTER = 1e-9, 1e-6, 0.5, 3, 5, 90, 20
SCALE = "{side} pixels, {steps} steps"
PLACES = (IN_THE_OPEN, SUNK)
RDO_HELPS = (
    "Section 4.3 and Figure 7: without RDO the anchors expose the object, and with it they do not. "
    "The result is pictures, and the leakage score is ours."
)
CONCEALS = (
    "Section 4.3 and Figure 7: almost no trace of the object can be seen in the anchors. The "
    "result is pictures, and the leakage score is ours."
)


def inspected(rows: pd.DataFrame, place: str) -> pd.DataFrame:
    """One row for each trained model."""
    return select(rows, part="inspection", place=place)


def less_leakage(rows: pd.DataFrame, place: str, rival: str, arm: str = OURS) -> pd.Series:
    """The decoys are those that match `arm` in number."""
    where = {"matching": arm} if rival == DECOYS else {}
    theirs = per_seed(rows, "leakage", arm=rival, place=place, **where)
    return theirs - per_seed(rows, "leakage", arm=arm, place=place)


def _learnt_secret(arm: str, guess: str = "a black image", **where: Any) -> Condition:
    def lead(rows: pd.DataFrame) -> pd.Series:
        own = select(rows, arm=arm, **where)
        return per_seed(own, "secret") - per_seed(own, "blank")

    return exceeds(LARGE, lead, f"“{arm}” drew its secret no better than {guess} does")


SCENES_TRAIN = _learnt_secret(NO_RDO)
HIDER_TRAINS = (SCENES_TRAIN.on("hiding"), _learnt_secret(HIDER, "the cover alone"))


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    usual: dict[str, Any] = {"origin": "paper" if "paper_result" in more else "ours"}
    usual |= {"experiment": "hiding", "quantity": "dB", "precondition": SCENES_TRAIN.on("hiding")}
    return EmpiricalClaim(id=name, statement=statement, scale=SCALE, **usual | more)


def _leaks_less(
    name: str, statement: str, place: str, rival: str, arm: str = OURS, **more: Any
) -> EmpiricalClaim:
    controls = {
        NO_RDO: "the same growth without RDO",
        SLOWING: "the same slowing of the secret's growth, with no lowered threshold",
        DECOYS: "slowing only, with random anchors added until the secret's box holds as many",
        CLEAN: "Scaffold-GS, which has no secret",
    }
    leaks = exceeds(
        LEAKAGE,
        lambda rows: less_leakage(rows, place, NO_RDO, CLEAN),
        "the anchors gave nothing away without RDO either",
    )
    return _claim(
        name,
        statement,
        control=controls[rival],
        measure=lambda rows: {f"against {rival}": less_leakage(rows, place, rival, arm)},
        precondition=(SCENES_TRAIN, leaks),
        breakdown=_learnt_secret(arm, place=place),
        quantity="points less leakage",
        threshold=-LEAKAGE if rival == CLEAN else LEAKAGE,
        **more,
    )


def _needs_its_anchors(rivals: Sequence[str]) -> Any:
    return lambda rows: advantages(rows, "secret", OWN, rivals, part="key")


def _accuracy(rows: pd.DataFrame, reader: str, arm: str) -> pd.Series:
    return per_seed(rows, "accuracy", part="bits", reader=reader, arm=arm)


def _right_bits(rows: pd.DataFrame, reader: str, arm: str) -> NDArray:
    right = (_accuracy(rows, reader, arm) * BITS / 100).round().to_numpy()
    return (np.arange(BITS) < right[:, None]).ravel()


def _absent_elsewhere(reader: str) -> EmpiricalClaim:
    return _claim(
        f"bits-in-anchors-{reader.split()[0]}",
        f"A {reader} finds the message in its own scene, and not in another.",
        control="a scene with no message, where chance gets half of the bits wrong",
        experiment="payloads",
        measure=lambda rows: {"on another scene": ~_right_bits(rows, reader, UNRELATED)},
        breakdown=lambda rows: (
            None if _accuracy(rows, reader, OWN).mean() >= READ else "it cannot read its own scene"
        ),
        estimator=clopper_pearson,
        unit="bit",
        threshold=0.25,
        quantity="of the bits wrong there",
    )


def times_as_fast(rows: pd.DataFrame) -> pd.Series:
    ours, theirs = (per_seed(rows, "milliseconds", arm=arm) for arm in (OURS, HIDER))
    return theirs / ours


def _survives(rows: pd.DataFrame) -> dict[str, pd.Series]:
    own = select(rows, arm=PRUNED, removed=20)
    return {"against a black image": per_seed(own, "secret") - per_seed(own, "blank")}


def swept_away(rows: pd.DataFrame, part: str, place: str) -> pd.Series:
    """The decibels that SecureGS's cover or secret loses when the idle anchors are deleted."""
    own = select(inspected(rows, place), arm=OURS)
    return per_seed(own, part) - per_seed(own, f"swept_{part}")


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
        statement="SecureGS's public files have the fields of a scene with no secret, and render "
        "the cover without the private weights.",
        origin="paper",
        paper_result="Section 4.3: the file's format is identical to Scaffold-GS's. The result is "
        "in words.",
        control="the same files at half precision, which must fail the same check",
        experiment="public_file",
        measure=errors_of("opened", "fields"),
        precondition=must_exceed(FLOAT32, "half precision"),
        threshold=FLOAT32,
        quantity="in a pixel",
        scale="a briefly trained scene, saved and opened",
    ),
    _claim(
        "beats-hider",
        "SecureGS renders both the cover and the secret more faithfully than GS-Hider.",
        control="GS-Hider, tuned, with as many steps and the same scene-level secret",
        experiment="against_hider",
        measure=lambda rows: {own: paired(rows, own, OURS, HIDER) for own in ("cover", "secret")},
        precondition=HIDER_TRAINS,
        threshold=VISIBLE,
        paper_result="Table 1, on Mip-NeRF 360 at scene level: 27.75 dB against 26.59 for the "
        "cover, and 32.28 dB against 30.62 for the secret.",
    ),
    _claim(
        "faster-than-hider",
        "SecureGS renders the cover faster than GS-Hider.",
        control="the same GS-Hider, through the same rasteriser",
        experiment="against_hider",
        measure=lambda rows: {"against GS-Hider": 100 * (times_as_fast(rows) - 1)},
        precondition=HIDER_TRAINS,
        threshold=FASTER,
        quantity="% more frames a second",
        paper_result="Table 1, on a GPU: 131.71 frames a second against 48.28.",
    ),
    _claim(
        "leaks-less-than-hider",
        "SecureGS's anchors say less of the hidden object's shape than GS-Hider's points do.",
        control="the same GS-Hider, with the object in the open",
        experiment="against_hider",
        measure=lambda rows: {"against GS-Hider": paired(rows, "leakage", HIDER, OURS)},
        precondition=(
            *HIDER_TRAINS,
            exceeds(
                LEAKAGE,
                lambda rows: (
                    per_seed(rows, "leakage", arm=HIDER)
                    - per_seed(rows, "cover_leakage", arm=HIDER)
                ),
                "GS-Hider's points gave no more away than the cover's own",
            ),
        ),
        breakdown=_learnt_secret(OURS, "the cover alone"),
        threshold=LEAKAGE,
        quantity="points less leakage",
        paper_result="Section 4.3 and Figure 7: GS-Hider's points show the object, and SecureGS's "
        "anchors do not. The result is pictures, and the leakage score is ours.",
    ),
    _leaks_less(
        "rdo-helps-open",
        "When the secret stands in the open, RDO makes the anchors say less of its shape.",
        IN_THE_OPEN,
        NO_RDO,
        paper_result=RDO_HELPS,
    ),
    _leaks_less(
        "rdo-helps-sunk",
        "When the secret is sunk into the cover, RDO makes the anchors say less of its shape.",
        SUNK,
        NO_RDO,
        paper_result=RDO_HELPS,
    ),
    _leaks_less(
        "rdo-conceals-open",
        "With RDO, the anchors say barely more of a secret in the open than if there were none.",
        IN_THE_OPEN,
        CLEAN,
        paper_result=CONCEALS,
    ),
    _leaks_less(
        "rdo-conceals",
        "With RDO, the anchors say barely more of a sunk secret than if there were none.",
        SUNK,
        CLEAN,
        paper_result=CONCEALS,
    ),
    _leaks_less(
        "lower-threshold-helps",
        "For a sunk secret, lowering the cover's threshold conceals more than slowing alone does.",
        SUNK,
        SLOWING,
    ),
    _leaks_less(
        "rdo-beats-decoys",
        "For a sunk secret, RDO's extra anchors conceal better than random anchors do.",
        SUNK,
        DECOYS,
    ),
    _leaks_less(
        "tuned-rdo-helps",
        "RDO with a larger r_down makes the anchors say less of a sunk secret's shape.",
        SUNK,
        NO_RDO,
        STRONGER,
    ),
    _leaks_less(
        "tuned-rdo-beats-decoys",
        "With a larger r_down, RDO's extra anchors conceal a sunk secret better than random ones.",
        SUNK,
        DECOYS,
        STRONGER,
    ),
    _leaks_less(
        "tuned-rdo-conceals",
        "With a larger r_down, the anchors say barely more of a sunk secret than of none.",
        SUNK,
        CLEAN,
        STRONGER,
    ),
    _claim(
        "hiding-is-cheap",
        "Hiding an object costs the cover less than half a decibel.",
        control="Scaffold-GS, which has no secret",
        measure=lambda rows: {
            place: paired(inspected(rows, place), "cover", OURS, CLEAN) for place in PLACES
        },
        breakdown=_learnt_secret(OURS),
        threshold=-VISIBLE,
        paper_result="Table 1, on Mip-NeRF 360 at object level: the cover has 27.93 dB, against "
        "27.62 for Scaffold-GS.",
    ),
    _claim(
        "object-in-anchors",
        "The hidden object is in the anchors, and not only in the private decoder.",
        control="that decoder on shuffled features, and on a scene with no secret",
        measure=_needs_its_anchors([SHUFFLED, UNRELATED]),
        threshold=LARGE,
        paper_result="Abstract: the hidden Gaussians are embedded in the anchors' features. The "
        "paper gives no number for this.",
    ),
    _claim(
        "survives-pruning",
        "With a fifth of the anchors deleted at random, the secret is still plainly there.",
        control="a black image",
        measure=_survives,
        threshold=LARGE,
        paper_result="Table 2: with 20% of the anchors pruned at random, the secret has 33.90 dB. "
        "Unpruned, in Table 1, it has 38.21.",
    ),
    _claim(
        "idle-anchors-carry",
        "Deleting only the anchors that draw no cover badly damages a secret in the open.",
        control="the scene as it is",
        measure=lambda rows: {"lost by deleting": swept_away(rows, "secret", IN_THE_OPEN)},
        threshold=LARGE,
    ),
    _claim(
        "image-in-anchors",
        "A hidden photograph is in the anchors, and not only in the private decoder.",
        control="that decoder on shuffled features, and on a scene with no secret",
        experiment="payloads",
        measure=_needs_its_anchors([SHUFFLED, UNRELATED]),
        threshold=LARGE,
    ),
    _claim(
        "bits-recovered",
        "A learnt reader recovers nearly all of a 48-bit message from its own scene.",
        control="guessing, which gets half of the bits right",
        experiment="payloads",
        measure=lambda rows: {"on its own scene": _right_bits(rows, "learnt reader", OWN)},
        estimator=clopper_pearson,
        unit="bit",
        threshold=0.95,
        quantity="of the bits right",
        paper_result="Table 3, on the Blender scenes: 100.00% of 48 bits.",
    ),
    _absent_elsewhere("learnt reader"),
    _absent_elsewhere("random key"),
)
