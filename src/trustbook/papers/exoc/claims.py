"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, exceeds, finite, trained_for
from trustbook.evidence.pairing import paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.exoc.contest import DRAW, HIDDEN, MEAN, NOISED, ONE_HOT

ROUNDING, ERROR, GAP, LEARNT = 1e-6, 0.01, 0.02, 0.005
LAW = "{students} <people|law students>, {steps} steps, γ = {gamma}"
SIMULATED = "{students} simulated students, {steps} steps, γ = {gamma}"
SUPERIOR = "EXOC is fairer than earlier approaches, on the paper's own data and measures."


def usual(rows: pd.DataFrame, protocol: str) -> pd.DataFrame:
    """Each predictor as it is, with EXOC at the chosen γ."""
    return select(rows, protocol=protocol, signal=1, chosen=True)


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


def swept(rows: pd.DataFrame, metric: str, protocol: str) -> pd.Series:
    """At the largest γ, less at the chosen one."""
    own = select(rows, arm="EXOC", protocol=protocol)
    return per_seed(own, metric, gamma=own["gamma"].max()) - per_seed(own, metric, chosen=True)


def _predicts(arm: str) -> Condition:
    """By a share of the error of predicting the mean, since outcomes differ in their spread."""

    def saving(rows: pd.DataFrame) -> pd.Series:
        own = usual(rows, HIDDEN)
        return 1 - per_seed(own, "rmse", arm=arm) / per_seed(own, "rmse", arm="Constant")

    return exceeds(LEARNT, saving, f"{arm} did not clearly predict better than a constant")


MODELS_LEARNT = (
    trained_for("steps", 10),  # K predicts a little even from a model's first weights
    finite("rmse", "Fair-K").on("law"),
    _predicts("Full"),
    _predicts("Fair-K"),
)
IS_UNFAIR = exceeds(
    GAP,
    lambda rows: per_seed(usual(rows, HIDDEN), "disparity", arm="Unaware"),
    "Unaware has next to no disparity to remove",
)


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    common: dict[str, Any] = {"origin": "ours", "experiment": "law", "scale": LAW, "threshold": GAP}
    common |= {"precondition": (*MODELS_LEARNT, IS_UNFAIR), "breakdown": finite("rmse", "EXOC")}
    common |= {"quantity": "less disparity", **more}
    return EmpiricalClaim(id=name, statement=statement, **common)


def _lower(metric: str, protocol: str, arm: str, than: Sequence[str]) -> Any:
    return lambda rows: {
        f"against {rival}": paired(usual(rows, protocol), metric, rival, arm) for rival in than
    }


def _beats_noise(protocol: str, metric: str, *rivals: str) -> Any:
    return lambda rows: {f"against {r}": beyond_noise(rows, protocol, r, metric) for r in rivals}


def _counterfactually_beats(rival: str, tuned: bool) -> EmpiricalClaim:
    name, setting = (f"tuned {rival}", " at its own best setting") if tuned else (rival, "")
    return _claim(
        f"counterfactually-beats-{name.lower().replace(' ', '-')}",
        f"At the same error, EXOC's predictions change less with <group|race> than {name}'s.",
        control=f"{rival}{setting}, with noise added until its error is EXOC's",
        experiment="rematch" if tuned else "simulated",
        measure=_beats_noise(HIDDEN, "counterfactual", rival),
        quantity="less counterfactual gap",
        scale=SIMULATED,
        paper_result=SUPERIOR,
    )


CLAIMS = (
    ExactClaim(
        id="unaware-gap",
        statement="If <group|race> shifts the features by α, ignoring it leaves everyone a gap of "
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
        statement="The control term is always γ/20 times the ELBO's loss, and its gradient is that "
        "times the gradient of the logarithm of the control loss.",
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
        "Under the first protocol, EXOC's predictions differ less between <groups|races> than "
        "Unaware's.",
        control="Unaware, and Full",
        measure=_lower("disparity", DRAW, "EXOC", ["Unaware", "Full"]),
    ),
    _claim(
        "keeps-accuracy",
        "Under that protocol, its error is no more than 0.01 above Fair-K's.",
        origin="paper",
        control="Fair-K",
        measure=_lower("rmse", DRAW, "EXOC", ["Fair-K"]),
        precondition=MODELS_LEARNT,
        threshold=-ERROR,
        quantity="lower RMSE",
        paper_result="Fairness comes without sacrificing accuracy.",
    ),
    _claim(
        "labels-leak",
        "With test labels seen, the mean of EXOC's K predicts better than all the features do.",
        control="Full, which has every feature and <group|race>",
        measure=_lower("rmse", MEAN, "EXOC", ["Full"]),
        precondition=MODELS_LEARNT,
        threshold=ERROR,
        quantity="lower RMSE",
    ),
    _claim(
        "gamma-lowers-disparity",
        "Under the first protocol, raising γ to its largest value lowers the disparity.",
        control="the usual γ",
        measure=lambda rows: {"against the usual γ": -swept(rows, "disparity", DRAW)},
    ),
    _claim(
        "gamma-lowers-disparity-hidden",
        "It does so with labels hidden too.",
        control="the usual γ",
        measure=lambda rows: {"against the usual γ": -swept(rows, "disparity", HIDDEN)},
    ),
    _claim(
        "beats-noise",
        "Under the first protocol, EXOC has less disparity than Fair-K at the same error.",
        control="Fair-K, with noise added until its error is EXOC's",
        measure=_beats_noise(DRAW, "disparity", "Fair-K"),
    ),
    _claim(
        "beats-noise-hidden",
        "It has with labels hidden too.",
        control="Fair-K, with noise added until its error is EXOC's",
        measure=_beats_noise(HIDDEN, "disparity", "Fair-K"),
    ),
    *(_counterfactually_beats(rival, tuned=False) for rival in NOISED),
    _claim(
        "coding-matters",
        "Giving Fair-K a coefficient for each <group|race> leaves a smaller gap than EXOC does.",
        control="EXOC, and Fair-K with <group|race> as a number",
        experiment="simulated",
        measure=_lower("counterfactual", HIDDEN, ONE_HOT, ["EXOC", "Fair-K"]),
        quantity="less counterfactual gap",
        scale=SIMULATED,
    ),
    *(_counterfactually_beats(rival, tuned=True) for rival in NOISED),
    _claim(
        "adult",
        "On Adult, with labels hidden, EXOC has less disparity than Fair-K at the same error.",
        control="Fair-K, with noise added until its error is EXOC's",
        experiment="adult",
        measure=_beats_noise(HIDDEN, "disparity", "Fair-K"),
        threshold=GAP / 4,  # its predictions are probabilities, with about a quarter of the spread
        scale="{adults} adults, {steps} steps, γ = {gamma}",
    ),
)
