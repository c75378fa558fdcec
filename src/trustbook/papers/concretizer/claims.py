"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import best_of, exceeds
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.concretizer.experiments import FILTERED, OURS, VOC

ROUNDING, POINTS, LARGE, AFFORDABLE, USEFUL = 1e-6, 2, 10, 5, 50
SCALE = "{voxel} m voxels, {steps} or {block_steps} steps, features from stage {cut}"
EVERY_DEPTH = "{voxel} m voxels, {steps} steps end to end, and {block_steps} for a block"
DEGRADING = ("noise on active sites", "noise on empty sites", "dropping voxels")


def at_cut(rows: pd.DataFrame) -> pd.DataFrame:
    return select(rows, part="attack", cut=True)


def lead(rows: pd.DataFrame, depth: float, metric: str = "f1") -> pd.Series:
    """Of training block by block over training end to end."""
    return paired(rows, metric, OURS, VOC, part="attack", depth=depth)


def affordable_protection(rows: pd.DataFrame, defence: str) -> pd.Series:
    """The most F1 that it takes from the attack, at a strength that costs little utility."""

    def most(own: pd.DataFrame) -> float:
        scores = ["utility", "f1"]
        lost = select(own, arm="none")[scores].iloc[0] - select(own, arm=defence)[scores]
        return lost["f1"].where(~(lost["utility"] > AFFORDABLE), 0).max(skipna=False)

    return pd.Series({seed: most(own) for seed, own in rows.groupby("seed")})


def _exact(name: str, statement: str, arms: Sequence[str], rival: str, **more: Any) -> ExactClaim:
    return ExactClaim(
        id=name,
        statement=statement,
        origin="ours",
        measure=errors_of(*arms),
        precondition=must_exceed(ROUNDING, rival),
        threshold=ROUNDING,
        scale="real crops, with {voxel} m voxels",
        **more,
    )


def _beyond_erosion(rows: pd.DataFrame) -> pd.Series:
    trained = best_of("f1", "without the features", "without the focal loss")(at_cut(rows))
    return trained - per_seed(at_cut(rows), "f1", arm="erosion")


DECODERS_LEARN = exceeds(
    POINTS, _beyond_erosion, "no control's decoder clearly beat erosion, which learns nothing"
)
HAS_UTILITY = exceeds(
    USEFUL,
    lambda rows: per_seed(rows, "utility", arm="none"),
    f"the backbone's F1 at finding obstacles is under {USEFUL}%, so it has little utility to lose",
)


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    usual: dict[str, Any] = {"origin": "ours", "threshold": POINTS, "scale": SCALE}
    usual |= {"experiment": "restoration", "quantity": "points of F1"}
    usual["precondition"] = DECODERS_LEARN
    return EmpiricalClaim(id=name, statement=statement, **usual | more)


def _ahead(arm: str, *rivals: str) -> Any:
    return lambda rows: advantages(at_cut(rows), "f1", arm, rivals)


CLAIMS = (
    _exact(
        "sparse-is-dense",
        "Each sparse layer equals the dense one at its output sites, gradients included.",
        ["submanifold", "strided", "transposed"],
        "two layers",
        control="two submanifold layers against two dense ones, which must differ",
        experiment="against_dense",
        quantity="in float64",
    ),
    _exact(
        "regression-shrinks",
        "The best guess under a squared loss is the usual point, shrunk by how often there is one. "
        "A voxel's centre is never further from its point than half its diagonal.",
        ["shrunk", "centres"],
        "not shrunk",
        control="the usual point itself, which must fail the same check",
        experiment="shrinkage",
        quantity="metres",
    ),
    _exact(
        "erosion-keeps-all",
        "Erosion never discards a true voxel.",
        ["erosion"],
        "even cells only",
        control="keeping only each site's central child, which must fail the same check",
        experiment="erosion",
        quantity="voxels",
    ),
    _claim(
        "occupancy-beats-regression",
        "Classifying occupancy restores a scan better than regressing its points does.",
        origin="paper",
        control="regression, with and without its outputs near the origin",
        measure=_ahead(VOC, "regression", FILTERED),
        threshold=LARGE,
        paper_result="Classifying occupancy resolves the ambiguity between empty and full voxels.",
    ),
    _claim(
        "beats-erosion",
        "ConcreTizer restores it better than erosion, which learns nothing.",
        control="erosion",
        measure=_ahead(OURS, "erosion"),
        threshold=LARGE,
    ),
    _claim(
        "features-leak",
        "The features give away more than their sites do.",
        control="the same decoder, trained and tested with every feature set to 1",
        measure=_ahead(VOC, "without the features"),
    ),
    _claim(
        "focal-helps",
        "The focal loss beats plain cross-entropy, when each has its threshold tuned.",
        control="cross-entropy",
        measure=_ahead(VOC, "without the focal loss"),
    ),
    _claim(
        "supervision-helps",
        "From the deepest features, training block by block with masks beats training end to end.",
        origin="paper",
        control="the same blocks, trained end to end at a similar cost",
        measure=lambda rows: {"against end to end": lead(rows, rows["depth"].max())},
        scale=EVERY_DEPTH,
        paper_result="Dispersion-controlled supervision mitigates the dispersion of voxels.",
    ),
    _claim(
        "supervision-helps-distance",
        "It also gives a smaller Chamfer distance there.",
        origin="paper",
        control="the same",
        measure=lambda rows: {"against end to end": -lead(rows, rows["depth"].max(), "chamfer")},
        threshold=0.02,
        quantity="metres less",
        scale=EVERY_DEPTH,
    ),
    _claim(
        "supervision-helps-more-with-depth",
        "Its lead in F1 is larger from the deepest features than from one stage earlier.",
        control="its lead at that stage",
        measure=lambda rows: {
            "against that stage": lead(rows, rows["depth"].max())
            - lead(rows, max(1, rows["depth"].max() - 1))
        },
        scale=EVERY_DEPTH,
    ),
    _claim(
        "no-cheap-defence",
        "Noise or dropped voxels that cost under five points of utility take under ten points from "
        "the attack.",
        control="no defence",
        measure=lambda rows: {name: -affordable_protection(rows, name) for name in DEGRADING},
        precondition=(DECODERS_LEARN, HAS_UTILITY),
        threshold=-LARGE,
    ),
)
