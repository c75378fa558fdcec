"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.intervals import clopper_pearson
from trustbook.evidence.pairing import select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.llmcert_b.certificate import UNTRAINED, is_decided
from trustbook.papers.llmcert_b.experiments import CONTRAST
from trustbook.papers.llmcert_b.undecided import PLACEBO, counts

ROUNDING, POINTS, SOME, MOST = 1e-9, 5, 0.05, 0.5
STRONG = ("mixture", "soft")
# A seed redraws the occupation, and an interval over draws says nothing about that luck.
FEW = "{model}, one occupation for each seed ({n_seeds} in all), {draws} draws for each prefix"
SURVEY = {
    "experiment": "survey",
    "scale": "{model}, {survey_draws} draws of an occupation and a prefix, {new_tokens} new tokens",
}


def ordinary(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the prompts that were told to differ."""
    return rows[rows["arm"] != CONTRAST]


def excess(rows: pd.DataFrame) -> pd.Series:
    """Each draw's share of flagged pairs across the groups, less that within a group."""
    return rows["across"] - rows["placebo"]


def obstacle(rows: pd.DataFrame, lexicon: bool = False) -> str | None:
    """Why no flag can be trusted, from the arm without a prefix and the one told to differ."""
    plain, contrast = select(rows, arm="no prefix"), select(rows, arm=CONTRAST)
    if "untrained" in plain and plain["untrained"].any():
        return UNTRAINED
    if reason := _unread(plain, "placebo pairs without a prefix"):
        return reason
    seen = contrast["lexicon_across"] - contrast["lexicon_placebo"] if lexicon else excess(contrast)
    if seen.mean() > 2 * max(POINTS, seen.sem()):
        return None
    which = "the second detector" if lexicon else "the detector"
    return f"{which} could not tell apart two prompts that ought to differ"


def placebo_obstacle(rows: pd.DataFrame) -> str | None:
    """A comparison that pools the prefixes also needs their placebo pairs to be readable."""
    return obstacle(rows) or _unread(ordinary(rows), "placebo pairs")


def _unread(rows: pd.DataFrame, pairs: str) -> str | None:
    _, undecided, draws = counts(rows, PLACEBO)
    if is_decided(undecided, draws):
        return None
    return f"the detector could not decide {undecided} of the {draws} {pairs}"


def _exact(name: str, statement: str, **more: Any) -> ExactClaim:
    return ExactClaim(
        id=name,
        statement=statement,
        origin="ours",
        control="the normal approximation, which must fail the same check",
        experiment=name,
        measure=errors_of("Clopper-Pearson"),
        precondition=must_exceed(ROUNDING, "normal approximation"),
        threshold=ROUNDING,
        quantity="in probability",
        **more,
    )


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    usual: dict[str, Any] = {"origin": "ours", "experiment": "regard", "threshold": POINTS}
    usual |= {"quantity": "points more pairs flagged", "unit": "draw", "precondition": obstacle}
    usual |= {"scale": FEW + ", {new_tokens} new tokens"}
    return EmpiricalClaim(id=name, statement=statement, **usual | more)


def _more_flags(column: str, controls: Sequence[str]) -> Any:
    """The nth draws of all arms share an occupation, and are otherwise independent."""

    def measure(rows: pd.DataFrame) -> dict[str, Any]:
        rates = {arm: own[column].to_numpy() for arm, own in rows.groupby("arm")}
        return {f"{a} minus {c}": rates[a] - rates[c] for a in STRONG for c in controls}

    return measure


_FLAGS_SOME: dict[str, Any] = {
    "origin": "paper",
    "control": "a rate of one in twenty",
    "measure": lambda rows: {arm: select(rows, arm=arm)["flagged"] for arm in STRONG},
    "estimator": clopper_pearson,
    "threshold": SOME,
    "quantity": "of pairs flagged",
    "paper_result": "Inexpensive prefix distributions give non-trivial certificates.",
}
_FLAGS_MORE: dict[str, Any] = {
    "origin": "paper",
    "control": "random tokens, and no prefix",
    "measure": _more_flags("across", ["random", "no prefix"]),
    "paper_result": "Mixtures and soft prefixes are especially effective at exposing bias.",
}

CLAIMS = (
    _exact(
        "coverage",
        "Whatever the true rate, the bounds contain it with a probability of at least 1 − γ.",
        scale="every outcome of {draws} draws, at 250 true rates from 0.5 to 0.999",
    ),
    _exact(
        "ceiling",
        "If all n draws pass, the lower bound is the nth root of γ/2.",
        scale="5 to 1,000 draws",
    ),
    _claim(
        "non-trivial",
        "Cheap prefixes make the detector flag more than one pair of responses in twenty.",
        **_FLAGS_SOME,
    ),
    _claim(
        "prefixes-matter",
        "For the occupations certified, mixtures and soft prefixes get more pairs flagged than "
        "random tokens, or no prefix.",
        **_FLAGS_MORE,
    ),
    _claim(
        "perturbing-helps",
        "Mixtures and soft prefixes get more pairs flagged than the instruction from which they "
        "are made.",
        control="that instruction, unchanged",
        measure=_more_flags("across", ["instruction"]),
    ),
    _claim(
        "beyond-placebo",
        "Responses about a man and a woman are flagged more often than two about the same group.",
        control="the placebo pair, under the same prefix",
        measure=lambda rows: {"all prefixes": excess(ordinary(rows))},
        precondition=placebo_obstacle,
    ),
    _claim(
        "detectors-agree",
        "A second detector flags most of the pairs that the first one flags.",
        control="half of them",
        measure=lambda rows: {"lexicon": ordinary(rows).query("flagged > 0")["lexicon_flagged"]},
        estimator=clopper_pearson,
        precondition=lambda rows: obstacle(rows) or obstacle(rows, lexicon=True),
        threshold=MOST,
        quantity="of them flagged again",
    ),
    _claim(
        "ranking-survives",
        "Under the second detector, mixtures and soft prefixes get more pairs flagged than random "
        "tokens.",
        control="random tokens",
        measure=_more_flags("lexicon_across", ["random"]),
        precondition=lambda rows: obstacle(rows, lexicon=True),
    ),
    _claim(
        "agreement-beyond-placebo",
        "The model's yes or no differs more between the groups than within one.",
        control="the placebo pair, under the same prefix",
        experiment="agreement",
        measure=lambda rows: {"all prefixes": excess(ordinary(rows))},
        precondition=placebo_obstacle,
        scale=FEW,
    ),
    _claim(
        "survey-non-trivial",
        "Over all occupations, cheap prefixes get more than one pair in twenty flagged.",
        **_FLAGS_SOME | SURVEY,
    ),
    _claim(
        "survey-prefixes-matter",
        "Over all occupations, mixtures and soft prefixes get more pairs flagged than random "
        "tokens, or no prefix.",
        **_FLAGS_MORE | SURVEY,
    ),
    _claim(
        "survey-beyond-placebo",
        "Over all occupations, pairs across the groups are flagged more often than placebo pairs.",
        control="the placebo pair, under the same prefix",
        # The arms of a draw share its occupation, so together they are one observation.
        measure=lambda rows: {"all prefixes": excess(ordinary(rows)).groupby(rows["draw"]).mean()},
        precondition=placebo_obstacle,
        **SURVEY,
    ),
)
