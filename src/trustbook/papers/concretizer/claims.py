"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import best_of, exceeds, finite
from trustbook.evidence.pairing import advantages, at_largest, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.concretizer.arms import (
    CROSS_ENTROPY,
    EROSION,
    FILTERED,
    OURS,
    REGRESSION,
    SITES_ONLY,
    SMALL_BETA,
    VOC,
)
from trustbook.papers.concretizer.defences import NOISES

ROUNDING, POINTS, LARGE, AFFORDABLE, USEFUL = 1e-6, 2, 10, 5, 50
EVERY_STAGE = "{voxel} m voxels, {steps} steps end to end, and {block_steps} for a block"
AT_CUT, DEEPEST = EVERY_STAGE + ", from stage {cut}", EVERY_STAGE + ", from the deepest stage"
DEGRADING = (*NOISES, "dropping points")
END_TO_END = "the same blocks, trained end to end with the focal loss"
Measure = Callable[[pd.DataFrame], dict[str, pd.Series]]


def at_cut(rows: pd.DataFrame) -> pd.DataFrame:
    return select(rows, cut=True)


def deepest(rows: pd.DataFrame) -> pd.DataFrame:
    return at_largest(rows, "depth")


def lead(rows: pd.DataFrame, depth: float, metric: str = "f1", arm: str = OURS) -> pd.Series:
    """Of training block by block over training end to end."""
    return paired(rows, metric, arm, VOC, depth=depth)


def candidates_per_voxel(rows: pd.DataFrame, depth: int) -> pd.Series:
    return per_seed(rows, "candidates", depth=depth) / per_seed(rows, "voxels", depth=depth)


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


def _beyond_erosion(rows: pd.DataFrame, *controls: str) -> pd.Series:
    return best_of("f1", *controls)(rows) - per_seed(rows, "f1", arm=EROSION)


NOT_LEARNT = "no control's decoder clearly beat erosion, which learns nothing"
DECODERS_LEARN = exceeds(
    POINTS, lambda rows: _beyond_erosion(at_cut(rows), SITES_ONLY, CROSS_ENTROPY), NOT_LEARNT
)
AGAINST_REGRESSION = (DECODERS_LEARN, finite("f1", REGRESSION, FILTERED))
DISPERSES = exceeds(
    LARGE,
    lambda rows: candidates_per_voxel(rows, rows["depth"].max()),
    f"the deepest stage gives under {LARGE} candidates for each voxel, so little has dispersed",
).on("dispersion")
IS_SPARSE = exceeds(
    75,
    lambda rows: 100 - per_seed(rows, "active", depth=0),
    "the crops are not three quarters empty",
)
HAS_UTILITY = exceeds(
    USEFUL,
    lambda rows: per_seed(rows, "utility", arm="none"),
    f"the backbone's F1 at finding obstacles is under {USEFUL}%, so it has little utility to lose",
)


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    usual: dict[str, Any] = {"origin": "paper" if "paper_result" in more else "ours"}
    usual |= {"threshold": POINTS, "scale": AT_CUT, "precondition": DECODERS_LEARN}
    usual |= {"experiment": "restoration", "quantity": "points of F1"}
    return EmpiricalClaim(id=name, statement=statement, **usual | more)


def _ahead(arm: str, *rivals: str, where: Any = at_cut, metric: str = "f1") -> Measure:
    return lambda rows: advantages(where(rows), metric, arm, rivals)


def _against_regression_by_stage(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        f"from stage {depth}": paired(rows, "f1", OURS, FILTERED, depth=depth)
        for depth in rows["depth"].unique()
    }


CLAIMS = (
    _exact(
        "sparse-is-dense",
        "A sparse convolution equals the dense one at its output sites, gradients included.",
        ["submanifold", "strided", "transposed"],
        "two layers",
        control="two submanifold layers against two dense ones, which must differ",
        experiment="against_dense",
        quantity="in float64",
    ),
    _exact(
        "regression-shrinks",
        "Under a squared loss, the best guess for a voxel is its mean point times the chance that "
        "it is occupied. Its centre is never further from its point than half its diagonal.",
        ["shrunk", "centres"],
        "not shrunk",
        control="the mean point itself, which must fail the same check",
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
        "sites-disperse",
        "Each further stage of the backbone gives an unmasked decoder more candidates to judge for "
        "each true voxel.",
        control="one stage fewer",
        experiment="dispersion",
        measure=lambda rows: {
            f"stage {depth}": candidates_per_voxel(rows, depth)
            - candidates_per_voxel(rows, depth - 1)
            for depth in range(1, int(rows["depth"].max()) + 1)
        },
        precondition=IS_SPARSE,
        threshold=1,
        quantity="more candidates for each voxel",
        scale="crops of {side} × {side} × {height} voxels of {voxel} m",
        paper_result="Section 3 and Figure 3: the active sites grow denser at each downsampling, "
        "and a deeper attack gives more points. The result is a figure.",
    ),
    _claim(
        "regression-crowds-origin",
        "Regression pulls its points towards the origin, away from the voxels.",
        control="erosion's points, which are the voxels that could have been occupied",
        measure=_ahead(REGRESSION, EROSION, metric="inwards"),
        precondition=AGAINST_REGRESSION,
        threshold=0.2,
        quantity="metres nearer the origin",
        paper_result="Sections 3 and 5.2, with Figures 3 and 5: regression's points cluster near "
        "the origin. The result is pictures.",
    ),
    _claim(
        "occupancy-beats-regression",
        "Classifying occupancy restores a scan better than regressing its points does.",
        control="regression, with and without its points near the origin",
        measure=_ahead(VOC, REGRESSION, FILTERED),
        precondition=AGAINST_REGRESSION,
        threshold=LARGE,
        paper_result="Section 5.4 and Figure 7: on KITTI, classifying is what makes restoration "
        "possible from the sixth layer. The result is a figure.",
    ),
    _claim(
        "restores-from-every-stage",
        "ConcreTizer restores a scan better than regression does, from every stage.",
        control="regression, without its points near the origin",
        measure=_against_regression_by_stage,
        precondition=AGAINST_REGRESSION,
        threshold=LARGE,
        scale=EVERY_STAGE,
        paper_result="Table 1 has ConcreTizer ahead at every depth, on KITTI and Waymo. Section "
        "5.3 says that a detector keeps 75.4 to 86.7% of its score on KITTI's restored scans, and "
        "that regression's are unusable.",
    ),
    _claim(
        "beats-erosion",
        "ConcreTizer restores a scan better than erosion, which learns nothing.",
        control="erosion",
        measure=_ahead(OURS, EROSION),
        threshold=LARGE,
    ),
    _claim(
        "features-leak",
        "A decoder that reads the features restores more than one that sees only their sites.",
        control="the same decoder, trained and tested with every feature set to 1",
        measure=_ahead(VOC, SITES_ONLY),
    ),
    _claim(
        "focal-helps",
        "From the deepest stage, the focal loss restores a scan better than cross-entropy, when "
        "each has its threshold tuned.",
        control="cross-entropy",
        measure=_ahead(VOC, CROSS_ENTROPY, where=deepest),
        precondition=(DECODERS_LEARN, DISPERSES),
        scale=DEEPEST,
    ),
    _claim(
        "focal-helps-untuned",
        "From the deepest stage, the focal loss restores a scan better than cross-entropy, when "
        "both keep the voxels that score over one half.",
        control="cross-entropy",
        measure=_ahead(VOC, CROSS_ENTROPY, where=deepest, metric="f1_untuned"),
        precondition=(DECODERS_LEARN, DISPERSES),
        threshold=LARGE,
        scale=DEEPEST,
        paper_result="Section 5.4 and Figure 7: cross-entropy struggles in deep layers, and the "
        "focal loss helps to some extent. The result is a figure. The main text says that only α "
        "was tuned, and gives no threshold, so one half is our reading.",
    ),
    _claim(
        "supervision-helps",
        "From the deepest stage, training block by block with masks gives a higher F1 than "
        "training end to end.",
        control=END_TO_END,
        measure=_ahead(OURS, VOC, where=deepest),
        precondition=(DECODERS_LEARN, DISPERSES),
        scale=DEEPEST,
        paper_result="Sections 5.4 and 5.5: from the twelfth layer, on KITTI, two to four blocks "
        "do better than one. The results are Figures 7 and 8.",
    ),
    _claim(
        "supervision-helps-distance",
        "From the deepest stage, training block by block with masks gives a smaller Chamfer "
        "distance than training end to end.",
        control=END_TO_END,
        measure=lambda rows: {"against end to end": -lead(rows, rows["depth"].max(), "chamfer")},
        precondition=(DECODERS_LEARN, DISPERSES),
        threshold=0.02,
        quantity="metres less",
        scale=DEEPEST,
        paper_result="Section 5.4: from the twelfth layer, only ConcreTizer's points are spread "
        "like the scan's. The result is Figure 7.",
    ),
    _claim(
        "supervision-helps-more-with-depth",
        "Training block by block leads training end to end by more from the deepest stage than "
        "from the stage before.",
        control="its lead from the stage before",
        measure=lambda rows: {
            "against that stage": lead(rows, rows["depth"].max())
            - lead(rows, max(1, rows["depth"].max() - 1))
        },
        precondition=(DECODERS_LEARN, DISPERSES),
        scale=EVERY_STAGE,
        paper_result="Section 5.4: training end to end restores a scan from the sixth layer, and "
        "is biased from the twelfth. The result is Figure 7.",
    ),
    _claim(
        "small-beta-helps",
        "ConcreTizer restores a scan better with a small weight β on the channels' loss than with "
        "the paper's β = 1.",
        control="ConcreTizer with β = 1",
        measure=_ahead(SMALL_BETA, OURS),
        scale=AT_CUT + ", β = {small_beta:g}",
    ),
    _claim(
        "small-beta-beats-end-to-end",
        "With a small β, training block by block gives a higher F1 than training end to end, from "
        "an intermediate stage.",
        control=END_TO_END,
        measure=_ahead(SMALL_BETA, VOC),
        scale=AT_CUT + ", β = {small_beta:g}",
    ),
    _claim(
        "small-beta-beats-end-to-end-deepest",
        "With a small β, training block by block gives a higher F1 than training end to end, from "
        "the deepest stage.",
        control=END_TO_END,
        measure=_ahead(SMALL_BETA, VOC, where=deepest),
        precondition=(DECODERS_LEARN, DISPERSES),
        scale=DEEPEST + ", β = {small_beta:g}",
    ),
    _claim(
        "works-on-residual",
        "From a residual backbone too, ConcreTizer restores a scan better than regression does.",
        control="regression, without its points near the origin",
        experiment="residual_backbone",
        measure=_ahead(OURS, FILTERED, where=deepest),
        precondition=(
            exceeds(POINTS, lambda rows: _beyond_erosion(rows, CROSS_ENTROPY), NOT_LEARNT),
            finite("f1", FILTERED),
        ),
        threshold=LARGE,
        scale=DEEPEST,
        paper_result="Section 5.2 and Figure 6: from VoxelResBackbone's last layer, on KITTI, "
        "ConcreTizer is the best of three attacks. The result is a figure.",
    ),
    _claim(
        "no-cheap-defence",
        "Neither adding noise to the features nor dropping points can lower ConcreTizer's F1 by "
        "ten points while it costs the backbone's owner under five.",
        control="no defence",
        experiment="defences",
        measure=lambda rows: {name: -affordable_protection(rows, name) for name in DEGRADING},
        precondition=(DECODERS_LEARN.on("restoration"), HAS_UTILITY),
        threshold=-LARGE,
        quantity="points of change in the attack's F1",
        paper_result="Section 5.6, with Table 3 and Figure 9: each defence that weakens the attack "
        "also weakens the detector. The text gives no numbers, so the five and the ten are ours.",
    ),
)
