"""The chapter's claims, their thresholds, and how each is measured."""

from itertools import pairwise

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, beats_guessing, best_of, leaves_room
from trustbook.evidence.intervals import standard_errors
from trustbook.evidence.pairing import advantages, at_largest, paired, per_seed, select
from trustbook.papers.synthetic_data.experiments import TRANSITION_SIZES, TRANSITION_VERIFIERS
from trustbook.papers.synthetic_data.theory import critical_noise

WORTHWHILE = 0.5  # accuracy points
POINTS = "accuracy points"
LINEAR_SCALE = "ridge regression on 100 features of <images|MNIST>, {n_real} real images"
CRITICAL = {arm: critical_noise(*verifier) for arm, verifier in TRANSITION_VERIFIERS.items()}


def theory_gaps(rows: pd.DataFrame, *quantities: str) -> dict[str, list[float]]:
    return {
        f"{case}, p = {p}": [
            standard_errors(draws[q] - draws[f"predicted_{q}"]) for q in quantities
        ]
        for (case, p), draws in rows.groupby(["case", "p"], sort=False)
    }


def _too_few_draws(rows: pd.DataFrame) -> str | None:
    error = (rows["accuracy"] - rows["predicted_accuracy"]).groupby([rows["case"], rows["p"]])
    if error.size().min() < 10 or error.sem().max() > 1 / 3:
        return "there are too few draws to notice a prediction that is one point out"
    return None


def _distance_from_chance(rows: pd.DataFrame, arm: str, m: int, epsilon: float) -> float:
    return standard_errors(per_seed(rows, "accuracy", arm=arm, m=m, epsilon=epsilon) - 50)


def _crossings(rows: pd.DataFrame) -> dict[str, list[float]]:
    return {
        arm: [_distance_from_chance(rows, arm, m, epsilon) for m in TRANSITION_SIZES]
        for arm, epsilon in CRITICAL.items()
    }


def _crossings_not_told_apart(rows: pd.DataFrame) -> str | None:
    swapped = zip(CRITICAL, reversed(CRITICAL.values()), strict=True)
    distances = [_distance_from_chance(rows, arm, max(TRANSITION_SIZES), e) for arm, e in swapped]
    if rows["seed"].nunique() < 10 or not all(abs(distance) > 4 for distance in distances):
        return "the simulation is too coarse to tell the two verifiers' crossings apart"
    return None


def _steepening(rows: pd.DataFrame) -> dict[str, pd.Series]:
    def drop(m: int) -> pd.Series:
        before, after = (
            per_seed(rows, "accuracy", arm="verifier", m=m, epsilon=e) for e in (0.6, 0.85)
        )
        return before - after

    return {f"m from {a:,} to {b:,}": drop(b) - drop(a) for a, b in pairwise(TRANSITION_SIZES)}


def most_synthetic(rows: pd.DataFrame) -> pd.DataFrame:
    """The controls, and each verifier at the largest amount of synthetic data."""
    return rows[rows["m"].isna() | (rows["m"] == rows["m"].max())]


def unverified_loss(rows: pd.DataFrame) -> pd.Series:
    unverified = select(rows, arm="no verifier")
    as_many = unverified[unverified["m"] == unverified["n"]]
    return per_seed(unverified, "accuracy", m=0) - per_seed(as_many, "accuracy")


UNAIDED = ("real only, tuned", "no verifier")
TRUE_LABELS_TEACH = beats_guessing(
    "the classifier with the least label noise",
    lambda rows: per_seed(
        at_largest(rows, "m"), "accuracy", arm="no verifier", epsilon=rows["epsilon"].min()
    ),
    50,
)


def _baselines_learnt(chance: float, term: str) -> tuple[Condition, ...]:
    best = best_of("accuracy", *UNAIDED)
    return (
        beats_guessing("the better baseline", best, chance, term),
        leaves_room("the better baseline", best, WORTHWHILE),
    )


REAL_ONLY = best_of("accuracy", "real only, tuned")
LINEAR_LEARNT = beats_guessing("the classifier on real images", REAL_ONLY, 50, "two_way_chance")
LINEAR_CAN_GAIN = (LINEAR_LEARNT, leaves_room("the baseline", REAL_ONLY, WORTHWHILE))

CLAIMS = (
    ExactClaim(
        id="predicted-accuracy",
        statement="Random matrix theory predicts the accuracy of pruned ridge regression.",
        origin="paper",
        control="every size doubled, with enough draws to expose a one-point error",
        experiment="theory_check",
        measure=lambda rows: theory_gaps(rows, "accuracy"),
        precondition=_too_few_draws,
        threshold=3,
        quantity="standard errors",
        scale="our re-derived formulas, five Gaussian settings, 200 and 400 dimensions",
    ),
    ExactClaim(
        id="predicted-moments",
        statement="The theory also predicts the mean and the variance of the classifier's margin.",
        origin="paper",
        control="every size doubled",
        experiment="theory_check",
        measure=lambda rows: theory_gaps(rows, "mean", "variance"),
        precondition=_too_few_draws,
        threshold=4,  # twenty checks at three would raise a false alarm in one run of twelve
        quantity="standard errors",
        scale="our re-derived formulas, five Gaussian settings, 200 and 400 dimensions",
    ),
    ExactClaim(
        id="critical-noise",
        statement="On synthetic data alone, accuracy is 50% at the critical noise φ/(φ+ρ), "
        "whatever the amount of data.",
        origin="paper",
        control="a second verifier, whose crossing must lie elsewhere",
        experiment="phase_transition",
        measure=_crossings,
        precondition=_crossings_not_told_apart,
        threshold=4,
        quantity="standard errors",
        scale="100 to 10,000 Gaussian points in 100 dimensions",
        paper_result="A crossing at ε = 0.727 for ρ = 0.3, φ = 0.8",
    ),
    EmpiricalClaim(
        id="smooth-transition",
        statement="The transition in label noise is smooth, and steepens with more data.",
        origin="paper",
        control="ten times fewer points",
        experiment="phase_transition",
        measure=_steepening,
        precondition=TRUE_LABELS_TEACH,
        threshold=2,
        quantity="points of extra fall from ε = 0.6 to 0.85",
        scale="100 to 10,000 Gaussian points in 100 dimensions",
    ),
    EmpiricalClaim(
        id="verified-helps",
        statement="Synthetic <pictures|digits> that pass a perfect verifier improve a linear "
        "classifier.",
        origin="paper",
        control="real images alone with a tuned penalty, and no verifier",
        experiment="digits_linear",
        measure=lambda rows: advantages(most_synthetic(rows), "accuracy", "oracle", UNAIDED),
        precondition=LINEAR_CAN_GAIN,
        threshold=WORTHWHILE,
        quantity=POINTS,
        scale=LINEAR_SCALE,
    ),
    EmpiricalClaim(
        id="unverified-hurts",
        statement="Adding as many unverified synthetic <pictures|digits> as real ones lowers "
        "accuracy.",
        origin="paper",
        control="the same real images alone",
        experiment="digits_linear",
        measure=lambda rows: {"loss": unverified_loss(rows)},
        precondition=LINEAR_LEARNT,
        threshold=WORTHWHILE,
        quantity="accuracy points lost",
        scale=LINEAR_SCALE + ", label noise {epsilon}",
    ),
    EmpiricalClaim(
        id="needs-new-information",
        statement="Synthetic <pictures|digits> help more when the generator has seen images "
        "that the classifier has not.",
        origin="ours",
        control="a generator fitted to the classifier's own training images",
        experiment="digits_linear",
        measure=lambda rows: {
            "gain": paired(most_synthetic(rows), "accuracy", "oracle", "own-data generator")
        },
        precondition=LINEAR_CAN_GAIN,
        threshold=WORTHWHILE,
        quantity=POINTS,
        scale=LINEAR_SCALE + ", {n_generator} for the generator",
    ),
    EmpiricalClaim(
        id="network",
        statement="Synthetic <pictures|digits> that pass a perfect verifier improve a neural "
        "network.",
        origin="paper",
        control="real images alone with a tuned learning rate, and no verifier",
        experiment="digits_network",
        measure=lambda rows: advantages(rows, "accuracy", "oracle", UNAIDED),
        precondition=_baselines_learnt(10, "chance"),
        threshold=WORTHWHILE,
        quantity=POINTS,
        scale="a 784-128-10 network, <network_data|500 real and 7,500 synthetic MNIST images>",
        paper_result="76.0% real only, 76.4% unverified, 89.2% verified (authors' saved results)",
    ),
    EmpiricalClaim(
        id="language-model",
        statement="Synthetic text that passes an imperfect verifier improves a tuned transformer.",
        origin="paper",
        control="real text alone with a tuned learning rate, no verifier, and shuffled labels",
        experiment="film_reviews",
        measure=lambda rows: advantages(
            rows,
            "accuracy",
            "imperfect verifier",
            [*UNAIDED, "shuffled labels"],
        ),
        precondition=_baselines_learnt(50, "text_chance"),
        threshold=WORTHWHILE,
        quantity=POINTS,
        scale="a 22M-parameter encoder, {text_real} real and {text_synthetic} synthetic "
        "<texts|reviews>",
        paper_result="Shown on another task: safety tuning of Falcon-11B",
    ),
)
