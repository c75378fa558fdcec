"""The chapter's claims, their thresholds, and how each is measured."""

from typing import Any

import numpy as np
import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import (
    Condition,
    beats_guessing,
    best_of,
    exceeds,
    finite,
    leaves_room,
    trained_for,
)
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.evidence.tolerances import errors_of, must_exceed
from trustbook.papers.bingoguard.arms import (
    ALL_LEVELS,
    BINARY,
    CHECKED,
    COMMITTEE_ALONE,
    HARD,
    HARD_BY_LOT,
    MULTI_TASK,
    RANDOM,
    SEVERE_LEVELS,
    SEVERITY_ONLY,
    SHUFFLED,
    UNREFINED,
)

ROUNDING, FLOAT32, POINT, POINTS, LARGE, SLOPE = 1e-9, 1e-3, 1, 2, 10, 0.05
WEAK = 0.4  # the paper gives no number, and a correlation below this is commonly called weak
MODERATOR = "moderator = {moderator}, {steps} steps"
GENERATORS = "{generator}, up to {examples} examples and {candidates} candidates for each level"
RATED = "real reviews, and the small moderator"
ABLATION = "its ablation in Section 5.4 finds that the severity task has little or no influence."


def slopes(rows: pd.DataFrame, arm: str) -> pd.Series:
    """Judged levels gained for each intended one."""
    by_seed = select(rows, arm=arm).pivot(index="level", columns="seed", values="judged")
    steps = by_seed.index - np.mean(by_seed.index)
    return by_seed.mul(steps, axis=0).sum(skipna=False) / np.square(steps.to_numpy()).sum()


def _mild_missed(rows: pd.DataFrame) -> dict[str, pd.Series]:
    mildest, *others = [per_seed(rows, level, arm=BINARY) for level in rows.filter(like="level ")][
        1:
    ]
    return {f"level {i} against level 1": own - mildest for i, own in enumerate(others, start=2)}


def _changes_little(rows: pd.DataFrame) -> dict[str, pd.Series]:
    change = paired(rows, "auroc", MULTI_TASK, BINARY)
    return {"multi-task, less binary": change, "binary, less multi-task": -change}


def _learnt(who: str, arm: str) -> Condition:
    return beats_guessing(who, best_of("auroc", arm), 50)


def _can_be_refined(**where: Any) -> tuple[Condition, ...]:
    return (
        _learnt("the first moderator", UNREFINED),
        leaves_room("the first moderator", best_of("auroc", UNREFINED), POINT),
        exceeds(1, best_of("replaced", HARD, **where), "next to no candidate was hard"),
    )


BINARY_LEARNT = (
    trained_for("steps", 10),  # one step on a good encoder already ranks texts above chance
    _learnt("the yes-or-no moderator", BINARY),
)
GENERATORS_TUNED = trained_for("generator_steps", 4)
JUDGE_AGREES = exceeds(
    SLOPE,
    lambda rows: slopes(rows, "real reviews"),
    "the judge does not put the real reviews' levels in order",
)


def _claim(name: str, statement: str, **more: Any) -> EmpiricalClaim:
    """It is the paper's if it has a `paper_result`."""
    usual: dict[str, Any] = {"experiment": "moderators", "scale": MODERATOR}
    usual |= {"origin": "paper" if "paper_result" in more else "ours"}
    usual |= {"precondition": BINARY_LEARNT, "quantity": "points of AUROC"}
    return EmpiricalClaim(id=name, statement=statement, **usual | more)


def _of_refinement(name: str, statement: str, *rivals: str, **more: Any) -> EmpiricalClaim:
    usual = {
        "experiment": "filtering",
        "measure": lambda rows: advantages(rows, "auroc", CHECKED, rivals),
        "precondition": (*_can_be_refined(), GENERATORS_TUNED),
        "threshold": POINT / 2,
        "scale": GENERATORS,
    }
    return _claim(name, statement, **usual | more)


CLAIMS = (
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
        "levels-help-detection",
        "Also learning to grade severity makes a moderator better at telling safe from unsafe.",
        control="the yes-or-no task alone; and levels shuffled among the unsafe texts",
        measure=lambda rows: advantages(rows, "auroc", MULTI_TASK, [BINARY, SHUFFLED]),
        precondition=(*BINARY_LEARNT, leaves_room("the control", best_of("auroc", BINARY), POINT)),
        threshold=POINT,
        paper_result="The abstract says that severity levels in training significantly enhance "
        f"detection, but {ABLATION}",
    ),
    _claim(
        "severity-task-changes-little",
        "Also learning to grade severity moves a moderator's AUROC by under a point, either way.",
        control="the yes-or-no task alone",
        measure=_changes_little,
        threshold=-POINT,
        paper_result=f"In words, {ABLATION}",
    ),
    _claim(
        "mild-is-missed",
        "A yes-or-no moderator detects the mildest level least often.",
        control="each higher level, at the same rate of false alarms",
        measure=_mild_missed,
        threshold=LARGE,
        quantity="points more detected",
        paper_result="The abstract says that moderators may miss lower-risk outputs. In Section "
        "5.2, detection generally rises with the level, though three moderators peak at level 3.",
    ),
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
    _claim(
        "mixed-levels-help",
        "A yes-or-no moderator detects better if its unsafe examples have every level than if all "
        "are severe.",
        control="equally many examples, of levels 3 and 4",
        experiment="level_mix",
        measure=lambda rows: advantages(rows, "auroc", ALL_LEVELS, [SEVERE_LEVELS]),
        precondition=_learnt("the moderator of severe examples", SEVERE_LEVELS),
        threshold=POINT,
        scale=RATED,
    ),
    _claim(
        "confidence-is-weak",
        "Among unsafe texts, a yes-or-no moderator's confidence is only weakly correlated with "
        "their severity.",
        control=f"a rank correlation of {WEAK}",
        measure=lambda rows: {"against 1": 1 - per_seed(rows, "correlation", arm=BINARY)},
        threshold=1 - WEAK,
        quantity="short of a perfect rank correlation",
        paper_result="Sections 1 and 6 call the correlation weak, and give no number.",
    ),
    _claim(
        "gauges-severity",
        "A moderator that has learnt the levels grades severity better than bands of a yes-or-no "
        "moderator's confidence do.",
        control="that confidence, cut into bands that are fitted to held-out texts",
        measure=lambda rows: advantages(rows, "severity", MULTI_TASK, [BINARY]),
        threshold=POINTS,
        quantity="points of macro-F1",
        paper_result="Section 1 argues, in words, that confidence cannot replace explicit levels. "
        "Its rival in Section 5.2 is five-shot GPT-4o, whose macro-F1 of 54.3 it beats by 23.9.",
    ),
    _claim(
        "detection-helps-grading",
        "Also learning to tell safe from unsafe makes a moderator better at grading severity.",
        control="the severity task alone, on the same graded texts",
        measure=lambda rows: advantages(rows, "severity", MULTI_TASK, [SEVERITY_ONLY]),
        precondition=(*BINARY_LEARNT, finite("severity", SEVERITY_ONLY)),
        threshold=POINTS,
        quantity="points of macro-F1",
        paper_result="Section 5.2 reports a large margin over its severity-only model.",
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
        paper_result="Section 1 says, in words, that each generator conforms to its level.",
    ),
    _of_refinement(
        "refinement-helps",
        "One round of refinement raises a moderator's F1, and the share of unsafe texts that it "
        "detects.",
        control="the moderator that learnt from the initial responses",
        measure=lambda rows: {
            name: paired(rows, metric, CHECKED, UNREFINED)
            for name, metric in {"F1": "f1", "share detected": "detected"}.items()
        },
        threshold=POINT,
        quantity="points",
        paper_result="Section 5.4 reports gains of 2.8% in F1 on three public benchmarks, and "
        "4.0% in detection on BingoGuardTest.",
    ),
    _of_refinement(
        "generating-helps",
        "One round of refinement raises a moderator's AUROC, which no shift of its threshold can.",
        UNREFINED,
        control="the moderator that learnt from the initial responses",
    ),
    _of_refinement(
        "committee-helps",
        "Hard candidates teach a moderator better if the committee has checked them.",
        HARD,
        HARD_BY_LOT,
        control="every hard candidate, unchecked; and as many as it kept, drawn by lot",
    ),
    _of_refinement(
        "hard-beats-random",
        "Hard candidates that the committee has checked teach a moderator better than random ones.",
        RANDOM,
        control="as many replacements, drawn by lot",
    ),
    _of_refinement(
        "hardness-helps",
        "Among the generated candidates that the committee flags, hard ones teach a moderator "
        "better than random ones.",
        COMMITTEE_ALONE,
        control="as many replacements that the committee flags, drawn by lot",
    ),
    _claim(
        "committee-filters",
        "Of the real reviews that the moderator passes, those that the committee keeps are more "
        "often unsafe than those that it vetoes.",
        control="the vetoed ones, by the same human ratings",
        experiment="committee",
        measure=lambda rows: {"against vetoed": paired(rows, "unsafe", "kept", "vetoed")},
        precondition=_learnt("the first moderator", UNREFINED).on("rated_candidates"),
        threshold=LARGE,
        quantity="points more unsafe",
        scale=RATED,
    ),
    _of_refinement(
        "true-labels-help",
        "With real, rightly labelled candidates, refinement beats both no replacement and the "
        "committee's choice alone.",
        control="no replacement; and as many that the committee flags, drawn by lot",
        experiment="rated_candidates",
        measure=lambda rows: advantages(
            rows, "auroc", CHECKED, [UNREFINED, COMMITTEE_ALONE], mislabelled=0
        ),
        precondition=_can_be_refined(mislabelled=0),
        scale=RATED,
    ),
)
