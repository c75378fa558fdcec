"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, exceeds, finite, trained_for
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.exoc.arms import (
    DRAW,
    FAST,
    HIDDEN,
    MEAN,
    NO_CONTROL_NODE,
    ONE_HOT,
    OTHER_GAMMA,
    RIVALS,
)

ROUNDING, ERROR, GAP, LEARNT = 1e-6, 0.01, 0.02, 0.005
# The paper's leads over Fair-K on real data are slight, so these are a little under their size.
SLIGHT_ERROR, SLIGHT_GAP, SLIGHT_ACCURACY = 0.001, 0.002, 0.5
LAW = "{students} <people|law students>, {steps} steps, γ = {gamma}"
FAST_LAW = "{students} <people|law students>, {steps} steps at a rate of {fast_latent_lr}"
AUTHORS = "{students} <people|law students>, {authors_steps} steps at the authors' rate"
SIMULATED = "{students} simulated students, {steps} steps, γ = {gamma}"
ADULT = "{adults} adults, {steps} steps, γ = {gamma}"
NOISY_FAIR_K = "Fair-K, with noise added until its error is EXOC's"
# Its Wasserstein distance is rescaled and approximate, so only its ratios compare with ours.
TABLE_2 = "Table 2, on its real data, has "
DISTANCES = (
    TABLE_2 + "a Wasserstein score of 3.879 for EXOC, 3.980 for Fair-K and 4.095 for CLAIRE."
)
ERRORS = TABLE_2 + "an RMSE of 0.902 for EXOC, 0.904 for Fair-K and 0.910 for CLAIRE."
TABLE_3 = "Table 3, on its synthetic students: from γ = 1.2 to 2, "
SWEPT = TABLE_3 + "the Wasserstein score falls from 3.580 to 2.824."


def usual(rows: pd.DataFrame, protocol: str) -> pd.DataFrame:
    """Each predictor without noise, and each form of EXOC at the usual γ."""
    own = select(rows, protocol=protocol, signal=1)
    return own[~own["arm"].isin([FAST, OTHER_GAMMA]) | (own["gamma"] == usual_gamma(rows))]


def usual_gamma(rows: pd.DataFrame) -> float:
    return select(rows, arm="EXOC")["gamma"].iloc[0]


def over_gamma(rows: pd.DataFrame, protocol: str, arm: str) -> pd.DataFrame:
    """Every γ of EXOC, or of its fast fits."""
    arms = [arm, OTHER_GAMMA] if arm == "EXOC" else [arm]
    return select(rows[rows["arm"].isin(arms)], protocol=protocol)


def beyond_noise(rows: pd.DataFrame, protocol: str, rival: str, metric: str) -> pd.Series:
    """How much fairer EXOC is than the rival would be, if noise gave it the same error.

    Noise moves a predictor along a straight line in squared error. We fit that line, and extend
    it if EXOC is the more accurate.
    """

    def saving(own: pd.DataFrame) -> float:
        ours = select(usual(own, protocol), arm="EXOC").iloc[0]
        sweep = select(own, protocol=protocol, arm=rival)
        if sweep[metric].isna().any():
            return np.nan
        line = np.polynomial.Polynomial.fit(sweep["rmse"] ** 2, sweep[metric], 1)
        return max(0, line(ours["rmse"] ** 2)) - ours[metric]

    return pd.Series({seed: saving(own) for seed, own in rows.groupby("seed")})


def swept(rows: pd.DataFrame, metric: str, protocol: str, arm: str = FAST) -> pd.Series:
    """At the largest γ, less at the usual one."""
    own = over_gamma(rows, protocol, arm)
    largest = per_seed(own, metric, gamma=own["gamma"].max())
    return largest - per_seed(own, metric, gamma=usual_gamma(rows))


def _predicts(arm: str, protocol: str = HIDDEN) -> Condition:
    """By a share of the error of predicting the mean, since outcomes differ in their spread."""

    def saving(rows: pd.DataFrame) -> pd.Series:
        own = select(rows, protocol=protocol, signal=1)
        return 1 - per_seed(own, "rmse", arm=arm) / per_seed(own, "rmse", arm="Constant")

    return exceeds(LEARNT, saving, f"{arm} did not clearly predict better than a constant")


def _is_unfair(protocol: str) -> Condition:
    return exceeds(
        GAP,
        lambda rows: per_seed(rows, "disparity", arm="Unaware", protocol=protocol),
        "Unaware has next to no disparity to remove",
    )


MODELS_LEARNT = (
    trained_for("steps", 10),  # K predicts a little even from a model's first weights
    finite("rmse", "Fair-K").on("law"),
    _predicts("Full"),
    _predicts("Fair-K"),
)
CAN_BE_FAIRER = (*MODELS_LEARNT, _is_unfair(HIDDEN))
CLAIRE_LEARNT = (trained_for("claire_steps", 10), _predicts("CLAIRE"))


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    """It is the paper's if it has a `paper_result`."""
    common: dict[str, Any] = {"experiment": "law", "scale": LAW, "threshold": GAP}
    common |= {"origin": "paper" if "paper_result" in more else "ours"}
    common |= {"precondition": CAN_BE_FAIRER, "breakdown": finite("rmse", "EXOC")}
    common |= {"quantity": "less disparity", **more}
    return EmpiricalClaim(id=name, statement=statement, **common)


def _of_fast_fits(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    return _claim(name, statement, scale=FAST_LAW, breakdown=finite("rmse", FAST), **more)


def _of_authors_schedule(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    return _claim(
        name,
        statement,
        experiment="authors_schedule",
        scale=AUTHORS,
        profiles=("book", "full"),
        precondition=(_predicts("Fair-K", DRAW), _is_unfair(DRAW)),
        **more,
    )


def _gamma_lowers(protocol: str, arm: str) -> Any:
    return lambda rows: {"against the usual γ": -swept(rows, "disparity", protocol, arm)}


def _lower(metric: str, protocol: str, arm: str, than: Sequence[str]) -> Any:
    return lambda rows: {
        f"against {rival}": paired(usual(rows, protocol), metric, rival, arm) for rival in than
    }


def _beats_noise(protocol: str, metric: str, *rivals: str) -> Any:
    return lambda rows: {f"against {r}": beyond_noise(rows, protocol, r, metric) for r in rivals}


def _counterfactually_beats(rival: str, reported: str, *needs: Condition) -> EmpiricalClaim:
    return _claim(
        f"counterfactually-beats-{rival.lower()}",
        f"At the same error, EXOC's predictions change less with a person's race than {rival}'s.",
        control=f"{rival}, with noise added until its error is EXOC's",
        experiment="simulated",
        measure=_beats_noise(HIDDEN, "counterfactual", rival),
        precondition=(*CAN_BE_FAIRER, *needs),
        quantity="less counterfactual gap",
        scale=SIMULATED,
        paper_result="Table 1, on its own synthetic students, has EXOC ahead on both counts: an "
        f"RMSE of 0.874 and a Wasserstein score of 3.590, where {rival} has {reported}.",
    )


CLAIMS = (
    ExactClaim(
        id="unaware-gap",
        statement="If race shifts the features by α, ignoring it leaves everyone a gap of "
        "w·α. Predicting from the true residuals leaves none.",
        origin="ours",
        control="the gap itself, which must not be zero unless α is",
        experiment="unaware_gap",
        measure=errors_of("Unaware, less w·α", "true residuals", "Unaware, α = 0"),
        precondition=must_exceed(ROUNDING, "Unaware"),
        threshold=ROUNDING,
        quantity="in the prediction",
        scale="{students} simulated students, in float64",
    ),
    ExactClaim(
        id="control-term",
        statement="As the authors' code scales it, the control term is always γ/20 times the "
        "ELBO's loss, and its gradient is that times the gradient of the control loss's logarithm.",
        origin="ours",
        control="the same term without the stop-gradient, which must fail the same check",
        experiment="control_term",
        measure=errors_of("EXOC"),
        precondition=must_exceed(ROUNDING, "no stop-gradient"),
        threshold=ROUNDING,
        quantity="as a share",
        scale="50 random pairs of latents, in float64",
    ),
    _claim(
        "fairer-than-unaware",
        "Under the authors' protocol, EXOC's predictions differ less between <groups|races> than "
        "those of a regression that ignores <group|race>, or of one that reads it.",
        control="Unaware, and Full",
        measure=_lower("disparity", DRAW, "EXOC", ["Unaware", "Full"]),
        paper_result=TABLE_2 + "a Wasserstein score of 3.879 for EXOC, 12.384 for Unaware and "
        "82.746 for Full.",
    ),
    _claim(
        "fairer-than-rivals",
        "Under the authors' protocol, EXOC has less disparity than both Fair-K and CLAIRE.",
        control="Fair-K, and CLAIRE",
        measure=_lower("disparity", DRAW, "EXOC", RIVALS),
        precondition=(*CAN_BE_FAIRER, *CLAIRE_LEARNT),
        threshold=SLIGHT_GAP,
        paper_result=DISTANCES,
    ),
    _claim(
        "more-accurate-than-rivals",
        "Under the authors' protocol, EXOC has a lower error than both Fair-K and CLAIRE.",
        control="Fair-K, and CLAIRE",
        measure=_lower("rmse", DRAW, "EXOC", RIVALS),
        precondition=(*MODELS_LEARNT, *CLAIRE_LEARNT),
        threshold=SLIGHT_ERROR,
        quantity="lower RMSE",
        paper_result=ERRORS,
    ),
    _claim(
        "keeps-accuracy",
        "Under the authors' protocol, EXOC's error is no more than 0.01 above Fair-K's.",
        control="Fair-K",
        measure=_lower("rmse", DRAW, "EXOC", ["Fair-K"]),
        precondition=MODELS_LEARNT,
        threshold=-ERROR,
        quantity="lower RMSE",
        paper_result=ERRORS,
    ),
    _claim(
        "beats-noise",
        "Under the authors' protocol, EXOC has less disparity than Fair-K at the same error.",
        control=NOISY_FAIR_K,
        measure=_beats_noise(DRAW, "disparity", "Fair-K"),
    ),
    _claim(
        "beats-noise-hidden",
        "With test labels hidden, EXOC has less disparity than Fair-K at the same error.",
        control=NOISY_FAIR_K,
        measure=_beats_noise(HIDDEN, "disparity", "Fair-K"),
    ),
    _counterfactually_beats("Fair-K", "0.894 and 3.733"),
    _counterfactually_beats("CLAIRE", "0.897 and 4.073", *CLAIRE_LEARNT),
    _claim(
        "coding-matters",
        "Fair-K with a coefficient for each race has a smaller counterfactual gap than EXOC.",
        control="EXOC, and Fair-K with race as a number",
        experiment="simulated",
        measure=_lower("counterfactual", HIDDEN, ONE_HOT, ["EXOC", "Fair-K"]),
        quantity="less counterfactual gap",
        scale=SIMULATED,
    ),
    _of_fast_fits(
        "gamma-lowers-disparity",
        "In fast fits under the authors' protocol, raising γ to its largest value lowers EXOC's "
        "disparity.",
        control="the usual γ",
        measure=_gamma_lowers(DRAW, FAST),
        paper_result=SWEPT,
    ),
    _of_fast_fits(
        "gamma-costs-accuracy",
        "In fast fits under the authors' protocol, raising γ to its largest value raises EXOC's "
        "error.",
        control="the usual γ",
        measure=lambda rows: {"against the usual γ": swept(rows, "rmse", DRAW)},
        precondition=MODELS_LEARNT,
        threshold=ERROR,
        quantity="higher RMSE",
        paper_result=TABLE_3 + "the RMSE rises from 0.867 to 0.909.",
    ),
    _of_fast_fits(
        "gamma-lowers-disparity-hidden",
        "In fast fits with test labels hidden, raising γ to its largest value lowers EXOC's "
        "disparity.",
        control="the usual γ",
        measure=_gamma_lowers(HIDDEN, FAST),
    ),
    _claim(
        "gamma-lowers-disparity-tuned",
        "At its tuned learning rate, under the authors' protocol, raising γ to its largest value "
        "lowers EXOC's disparity.",
        control="the usual γ",
        measure=_gamma_lowers(DRAW, "EXOC"),
    ),
    _of_fast_fits(
        "control-node-helps",
        "In fast fits under the authors' protocol, pulling S′ towards the control node gives a "
        "lower error than pulling it towards the outcome.",
        control="EXOC with the outcome itself as the mean of S″",
        measure=_lower("rmse", DRAW, FAST, [NO_CONTROL_NODE]),
        precondition=MODELS_LEARNT,
        threshold=ERROR,
        quantity="lower RMSE",
        paper_result="The text on Figure 3 gives an RMSE that is about 0.02 lower, on its "
        "synthetic students.",
    ),
    _of_fast_fits(
        "labels-leak",
        "In fast fits with test labels seen, the mean of EXOC's K predicts better than all the "
        "features do.",
        control="Full, which has every feature and <group|race>",
        measure=_lower("rmse", MEAN, FAST, ["Full"]),
        precondition=MODELS_LEARNT,
        threshold=ERROR,
        quantity="lower RMSE",
    ),
    _of_authors_schedule(
        "authors-schedule-beats-fair-k",
        "With the start, learning rate and steps of the authors' code, EXOC has less disparity "
        "than Fair-K.",
        control="Fair-K, on the schedule that their code gives it",
        measure=_lower("disparity", DRAW, "EXOC", ["Fair-K"]),
        threshold=SLIGHT_GAP,
        paper_result=DISTANCES,
    ),
    _of_authors_schedule(
        "authors-schedule-gamma",
        "With the start, learning rate and steps of the authors' code, raising γ to its largest "
        "value lowers EXOC's disparity.",
        control="the usual γ",
        measure=_gamma_lowers(DRAW, "EXOC"),
        paper_result=SWEPT,
    ),
    _claim(
        "adult-fairer",
        "On Adult, under the authors' protocol, EXOC has less disparity than both Fair-K and "
        "CLAIRE.",
        control="Fair-K, and CLAIRE",
        experiment="adult",
        measure=_lower("disparity", DRAW, "EXOC", RIVALS),
        precondition=(*CAN_BE_FAIRER, *CLAIRE_LEARNT),
        threshold=SLIGHT_GAP / 2,
        scale=ADULT,
        paper_result=TABLE_2 + "a Wasserstein score of 1.575 for EXOC, 1.619 for Fair-K and 1.671 "
        "for CLAIRE.",
    ),
    _claim(
        "adult-more-accurate",
        "On Adult, under the authors' protocol, EXOC is more accurate than both Fair-K and CLAIRE.",
        control="Fair-K, and CLAIRE",
        experiment="adult",
        measure=lambda rows: advantages(usual(rows, DRAW), "accuracy", "EXOC", RIVALS),
        precondition=(*MODELS_LEARNT, *CLAIRE_LEARNT),
        threshold=SLIGHT_ACCURACY,
        quantity="accuracy points",
        scale=ADULT,
        paper_result=TABLE_2 + "an accuracy of 74.8% for EXOC, 72.7% for Fair-K and 73.7% for "
        "CLAIRE.",
    ),
    _claim(
        "adult",
        "On Adult, with test labels hidden, EXOC has less disparity than Fair-K at the same error.",
        control=NOISY_FAIR_K,
        experiment="adult",
        measure=_beats_noise(HIDDEN, "disparity", "Fair-K"),
        threshold=GAP / 4,  # its predictions are probabilities, with about a quarter of the spread
        scale=ADULT,
    ),
)

RETIRED = {
    f"counterfactually-beats-tuned-{rival}": "Every predictor is now tuned in every comparison, so "
    f"this is the claim counterfactually-beats-{rival}."
    for rival in ("fair-k", "claire")
}
