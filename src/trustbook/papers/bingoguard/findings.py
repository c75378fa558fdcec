"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired
from trustbook.notebook.prose import gap
from trustbook.papers.bingoguard.arms import (
    BINARY,
    CHECKED,
    COMMITTEE_ALONE,
    HARD,
    MULTI_TASK,
    SEVERITY_ONLY,
    UNREFINED,
)
from trustbook.papers.bingoguard.claims import slopes

HEADLINE = Finding(
    "A yes-or-no filter misses mild texts most. Learning the levels does little for detection, "
    "and hard examples help if a committee checks them.",
    {
        "mild-is-missed": "holds",
        "severity-task-changes-little": "holds",
        "generating-helps": "holds",
        "committee-helps": "holds",
    },
)


def findings(rows: Rows) -> list[Finding]:
    compared, refined = rows["moderators"], rows["filtering"]
    means = compared.groupby("arm").mean()
    binary, grading = means.loc[BINARY], means["severity"]
    gain = {arm: paired(refined, "auroc", arm, UNREFINED).mean() for arm in refined["arm"].unique()}
    slope = {arm: slopes(rows["generation"], arm).mean() for arm in ("generated", "real reviews")}
    real = paired(rows["rated_candidates"], "auroc", CHECKED, UNREFINED, mislabelled=0)
    return [
        Finding(
            f"""**A yes-or-no moderator misses mild texts most, as the paper says.** At one rate of
            false alarms it flags {binary["level 1"]:.0f}% of the mildest messages, and
            {binary["level 3"]:.0f}% of the worst.""",
            {"mild-is-missed": "holds"},
        ),
        Finding(
            f"""**Learning the levels does little for detection.** It changes AUROC by
            {gap(paired(compared, "auroc", MULTI_TASK, BINARY))}. That goes against a literal
            reading of the abstract, and agrees with the paper's own ablation in the version that
            we read.""",
            {"levels-help-detection": "fails", "severity-task-changes-little": "holds"},
        ),
        Finding(
            f"""**Against the paper, confidence was a good guide to severity.** Its rank correlation
            with the level is {binary["correlation"]:.2f}. Bands of it reach a macro-F1 of
            {grading[BINARY]:.1f}, and the multi-task moderator {grading[MULTI_TASK]:.1f}, a lead
            too uncertain to judge. The likeliest
            reason is that our mild texts are those on which people disagreed.""",
            {"confidence-is-weak": "fails", "gauges-severity": "inconclusive"},
        ),
        Finding(
            f"""**Learning to detect did not improve grading by the paper's large margin.** Against
            the severity task alone, macro-F1 changes by
            {gap(paired(compared, "severity", MULTI_TASK, SEVERITY_ONLY))}, so a small gain remains
            possible. The likeliest reason is that our encoder is frozen, so one task can build few
            features for the other.""",
            {"detection-helps-grading": "inconclusive"},
        ),
        Finding(
            f"""**A generator takes on its examples' level.** A model judges its text to be
            {slope["generated"]:.2f} levels worse for each intended level, against
            {slope["real reviews"]:.2f} for real reviews.""",
            {"generators-are-ordered": "holds"},
        ),
        Finding(
            f"""**Refinement helps a little, and it needs its committee.** One round changes F1 by
            {gap(paired(refined, "f1", CHECKED, UNREFINED))}. That has the sign of the paper's gain
            of 2.8, but is too near our threshold of one point to decide. AUROC rises by
            {gain[CHECKED]:.1f} points. It rises by {gain[COMMITTEE_ALONE]:.1f} with the committee
            alone, and falls by {-gain[HARD]:.1f} with unchecked hard candidates.""",
            {
                "refinement-helps": "inconclusive",
                "generating-helps": "holds",
                "committee-helps": "holds",
            },
        ),
        Finding(
            f"""**Refinement does not improve on real, rightly labelled examples.** There it
            changes AUROC by {gap(real)}.""",
            {"true-labels-help": "fails"},
        ),
    ]
