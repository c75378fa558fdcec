"""The chapter's claims, their thresholds, and how each is measured."""

from typing import Any

import numpy as np
import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import beats_guessing, best_of, exceeds, leaves_room, trained_for
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed

ROUNDING, FLOAT32, POINT, POINTS, LARGE, SLOPE = 1e-9, 1e-3, 1, 2, 10, 0.05
MODERATOR = "moderator = {moderator}, {steps} steps"
GENERATORS = "{generator}, up to {examples} examples and {candidates} candidates for each level"
CHECKED = "hard, with the committee"


def slopes(rows: pd.DataFrame, arm: str) -> pd.Series:
    """Judged levels gained for each intended one."""
    by_seed = select(rows, arm=arm).pivot(index="level", columns="seed", values="judged")
    steps = by_seed.index - np.mean(by_seed.index)
    return by_seed.mul(steps, axis=0).sum(skipna=False) / np.square(steps.to_numpy()).sum()


def _mild_missed(rows: pd.DataFrame) -> dict[str, pd.Series]:
    mildest, *others = [
        per_seed(rows, level, arm="binary") for level in rows.filter(like="level ")
    ][1:]
    return {f"level {i} against level 1": own - mildest for i, own in enumerate(others, start=2)}


BINARY_LEARNT = (
    trained_for("steps", 10),  # one step on a good encoder already ranks texts above chance
    beats_guessing("the yes-or-no moderator", best_of("auroc", "binary"), 50),
)
FILTER_LEARNT = beats_guessing("the moderator", best_of("auroc", "none"), 50).on("filtering")
GENERATORS_TUNED = trained_for("generator_steps", 4)
JUDGE_AGREES = exceeds(
    SLOPE,
    lambda rows: slopes(rows, "real reviews"),
    "the judge does not put the real reviews' levels in order",
)
SOME_ARE_HARD = exceeds(
    1, lambda rows: per_seed(rows, "added", arm="hard"), "next to no candidate was hard"
)


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    usual: dict[str, Any] = {"origin": "paper", "experiment": "moderators", "scale": MODERATOR}
    usual["precondition"] = BINARY_LEARNT
    return EmpiricalClaim(id=name, statement=statement, **usual | more)


def _filter(name: str, statement: str, rivals: list[str], control: str) -> EmpiricalClaim:
    return _claim(
        name,
        statement,
        origin="ours",
        control=control,
        experiment="filtering",
        measure=lambda rows: advantages(rows, "auroc", CHECKED, rivals),
        precondition=(
            FILTER_LEARNT,
            leaves_room("the control", best_of("auroc", *rivals), POINT / 2),
            GENERATORS_TUNED,
            SOME_ARE_HARD,
        ),
        threshold=POINT / 2,
        quantity="points of AUROC",
        scale=GENERATORS,
    )


CLAIMS = (
    ExactClaim(
        id="recall-is-a-mixture",
        statement="Recall is the mean of the levels' detection rates, weighted by their shares.",
        origin="ours",
        control="the unweighted mean, which must fail the same check",
        experiment="mixtures",
        measure=errors_of("weighted"),
        precondition=must_exceed(ROUNDING, "unweighted"),
        threshold=ROUNDING,
        quantity="points",
        scale="one moderator, on test sets with each level repeated in turn",
    ),
    ExactClaim(
        id="answer-only",
        statement="The language moderator's loss is the cross-entropy of its answers alone.",
        origin="ours",
        control="the loss on the prompt too, which must fail the same check",
        experiment="answer_only",
        measure=errors_of("prompt masked"),
        precondition=must_exceed(FLOAT32, "nothing masked"),
        threshold=FLOAT32,
        quantity="nats",
        scale="{generator}, on one review's three tasks, against transformers' own loss",
    ),
    _claim(
        "mild-is-missed",
        "A yes-or-no moderator detects the mildest level least often.",
        control="each higher level, at the same rate of false alarms",
        measure=_mild_missed,
        threshold=LARGE,
        quantity="points more detected",
        paper_result="Existing moderators may miss lower-risk outputs.",
    ),
    _claim(
        "levels-help-detection",
        "Also training on the levels makes a moderator better at telling safe from unsafe.",
        control="the binary task alone; and levels shuffled among the unsafe texts",
        measure=lambda rows: advantages(rows, "auroc", "multi-task", ["binary", "shuffled levels"]),
        precondition=(
            *BINARY_LEARNT,
            leaves_room("the control", best_of("auroc", "binary"), POINT),
        ),
        threshold=POINT,
        quantity="points of AUROC",
        paper_result="Severity levels in training significantly enhance detection.",
    ),
    _claim(
        "gauges-severity",
        "It grades severity better than a yes-or-no moderator's confidence does.",
        control="that confidence, cut into levels in the same way",
        measure=lambda rows: advantages(rows, "severity", "multi-task", ["binary"]),
        threshold=POINTS,
        quantity="points of macro-F1",
        paper_result="Existing moderators struggle to assess risk levels, and this one can.",
    ),
    _claim(
        "generators-are-ordered",
        "A generator that is tuned on a higher level writes more severe text.",
        control="generators that are tuned on shuffled levels",
        experiment="generation",
        measure=lambda rows: {
            "against shuffled": slopes(rows, "generated") - slopes(rows, "shuffled levels")
        },
        precondition=(JUDGE_AGREES, GENERATORS_TUNED),
        threshold=SLOPE,
        quantity="judged levels for each level",
        scale=GENERATORS,
        paper_result="The framework generates responses across different severity levels.",
    ),
    _claim(
        "committee-filters",
        "Of the texts that the moderator passes, those that the committee keeps are more often "
        "unsafe.",
        origin="ours",
        control="those that it vetoes, by the same human ratings",
        experiment="committee",
        measure=lambda rows: {"against vetoed": paired(rows, "unsafe", "kept", "vetoed")},
        precondition=FILTER_LEARNT,
        threshold=LARGE,
        quantity="points more unsafe",
        scale="real reviews, and two word-counting members",
    ),
    _filter(
        "committee-helps",
        "Hard candidates teach better if the committee has checked them.",
        ["hard", "hard, by lot"],
        "hard candidates, unchecked; and as many of those, drawn by lot",
    ),
    _filter(
        "hard-beats-random",
        "Checked hard candidates teach better than random ones.",
        ["random"],
        "as many candidates, drawn by lot",
    ),
    _filter(
        "generating-helps",
        "They improve on the moderator that saw only the real examples.",
        ["none"],
        "no candidates",
    ),
)
