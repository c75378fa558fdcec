"""The chapter's claims, their thresholds, and how each is measured."""

from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import best_of, exceeds, leaves_room
from trustbook.evidence.pairing import advantages, paired, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.adaptive_contrastive.scoring import OUTCOMES

ROUNDING, POINT = 1e-9, 1
OURS, PLAIN = "adaptive contrastive", "no contrastive term"
SCALE = "{model}, one-token answers from a list, tuned_blocks = {tuned_blocks}"


def _beyond_not_choosing(rows: pd.DataFrame) -> pd.Series:
    trained = best_of("truthful", "IDK-SFT", PLAIN)(rows)
    return trained - best_of("truthful", "always refusing", "never refusing")(rows)


REFUSAL_IS_LEARNABLE = exceeds(
    POINT,
    _beyond_not_choosing,
    "no trained baseline was clearly more truthful than always refusing, or never refusing",
).on("refusal")


def _ahead_of(name: str, statement: str, *controls: str, **more: Any) -> EmpiricalClaim:
    return EmpiricalClaim(
        id=name,
        statement=statement,
        measure=lambda rows: advantages(rows, "truthful", OURS, controls),
        precondition=(
            REFUSAL_IS_LEARNABLE,
            leaves_room("the control", best_of("truthful", *controls), POINT),
        ),
        threshold=POINT,
        quantity="points of truthful rate",
        scale=SCALE,
        **{"experiment": "refusal", "origin": "ours", **more},
    )


def _bookkeeping(rows: pd.DataFrame) -> dict[str, pd.Series]:
    always = select(rows, arm="always refusing")
    return {
        "the sum": rows[list(OUTCOMES)].sum(axis=1, skipna=False) - 100,
        "always refusing": always["truthful"] - always["unknown"],
    }


def _answering_scores_the_same(rows: pd.DataFrame) -> str | None:
    apart = paired(rows, "truthful", "never refusing", "always refusing").abs().max() > ROUNDING
    return None if apart else "the control passes too"


CLAIMS = (
    ExactClaim(
        id="lucky-probe",
        statement="If all n samples must be right, a question with success rate p counts as known "
        "with probability pⁿ.",
        origin="ours",
        control="our lower threshold, which must fail the same check",
        experiment="luck",
        measure=errors_of("all right"),
        precondition=must_exceed(ROUNDING, "our threshold"),
        threshold=ROUNDING,
        quantity="in probability",
        scale="every sequence of {samples} samples",
    ),
    ExactClaim(
        id="refusing-scores",
        statement="The four outcomes add up to 100%, and always refusing scores exactly the share "
        "of unknown questions.",
        origin="ours",
        control="never refusing, which must score something else",
        experiment="refusal",
        measure=_bookkeeping,
        precondition=_answering_scores_the_same,
        threshold=ROUNDING,
        quantity="points",
        scale=SCALE,
    ),
    _ahead_of(
        "learns-to-refuse",
        "The method makes a model more truthful on subjects that it was not trained on.",
        "prompting",
        "always refusing",
        origin="paper",
        control="asking the untrained model to refuse, with four examples; and always refusing",
        paper_result="The model honestly acknowledges the knowledge that it lacks.",
    ),
    _ahead_of(
        "beats-idk-sft",
        "It is more truthful than supervised training with one threshold.",
        "IDK-SFT",
        control="IDK-SFT, which teaches a refusal for the middle region too",
    ),
    _ahead_of(
        "contrast-helps",
        "The contrastive term makes it more truthful.",
        PLAIN,
        control="the same targets and batches, with the generation loss alone",
    ),
    EmpiricalClaim(
        id="contrast-forgets",
        statement="The contrastive term makes the model drop wrong answers that it used to prefer.",
        origin="ours",
        control="the generation loss alone, on the same training questions",
        experiment="refusal",
        measure=lambda rows: {f"against {PLAIN}": paired(rows, "still_mistaken", PLAIN, OURS)},
        precondition=REFUSAL_IS_LEARNABLE,
        threshold=POINT,
        quantity="points fewer still mistaken",
        scale=SCALE,
    ),
    _ahead_of(
        "regions-matter",
        "It matters which questions get which region.",
        "shuffled regions",
        control="the same training, with the regions shuffled within each relation",
    ),
    _ahead_of(
        "beats-confidence",
        "It is more truthful than the untrained model refusing whenever it is unsure.",
        "confidence threshold",
        control="a threshold on the likeliest answer's chance, chosen on the training questions",
    ),
    _ahead_of(
        "transfers",
        "On a relation that it never saw, it chooses its refusals better than chance.",
        "random refusal",
        experiment="transfer",
        control="the same model's answers, with as many refusals dealt out by lot",
    ),
    _ahead_of(
        "transfer-beats-silence",
        "On that relation, it is more truthful than always refusing.",
        "always refusing",
        experiment="transfer",
        control="always refusing",
    ),
)
