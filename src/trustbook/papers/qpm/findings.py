"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired
from trustbook.notebook.prose import gap
from trustbook.papers.qpm.arms import (
    DENSE,
    NO_LOCALITY,
    NO_SIMILARITY,
    PRUNED,
    QPM,
    QSENN,
    RANDOM_POOL,
    RANDOM_SETS,
    SLDD,
    SMALL_POOL,
)
from trustbook.papers.qpm.claims import usual

HEADLINE = Finding(
    "Five shared features for each class explain every decision exactly. QPM is about as accurate "
    "as its rivals, and not ahead of both.",
    {"contrast": "holds", "beats-rivals": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    models = usual(rows["benchmark"])
    means = models.groupby("arm").mean(numeric_only=True)
    accuracy, grounding, sid = means["accuracy"], means["grounding"], means["sid"]

    def lead(metric: str, control: str) -> str:
        return gap(paired(models, metric, QPM, control))

    def small_lead(rival: str) -> str:
        return gap(paired(rows["benchmark"], "accuracy", QPM, rival, size=SMALL_POOL))

    return [
        Finding(
            f"""**QPM is about as accurate as its rivals, and does not beat both.** It gets
            {accuracy[QPM]:.1f}% right, SLDD {accuracy[SLDD]:.1f}% and Q-SENN
            {accuracy[QSENN]:.1f}%, where the dense model gets {accuracy[DENSE]:.1f}%. The paper
            puts QPM first on birds and cars. One possible reason is that we
            retuned Q-SENN's penalty, without which it was well behind in our trials.""",
            {"beats-rivals": "fails"},
        ),
        Finding(
            f"""**With a small pool, QPM pulls clear of SLDD, but not of Q-SENN.** Its lead is
            {small_lead(SLDD)} over the first, and {small_lead(QSENN)} over the second. That
            neither shows nor rules out the paper's lead of 1.5 points.""",
            {"beats-rivals-compact": "inconclusive", "lead-grows": "inconclusive"},
        ),
        Finding(
            f"""**QPM has the most grounded classes, as the paper says.** Related classes share
            {grounding[QPM]:.0f}% of their features, and any two {means["permuted"][QPM]:.0f}%.
            SLDD's Structural Grounding is {grounding[SLDD]:.0f}%, and Q-SENN's
            {grounding[QSENN]:.0f}%. Much of that lead is built in: for any two classes, SLDD's is
            only {means["permuted"][SLDD]:.0f}%. QPM's features are less tied to single classes than
            theirs, and its unshared features explain each decision exactly.""",
            dict.fromkeys(["grounded", "more-grounded", "more-general", "contrast"], "holds"),
        ),
        Finding(
            f"""**QPM does not excel in every measure.** Its Contrastiveness is above Q-SENN's by
            {lead("contrastiveness", QSENN)}, where we asked for 2. Its SID is {sid[QPM]:.0f}%,
            against {sid[QSENN]:.0f}% for Q-SENN and {sid[SLDD]:.0f}% for SLDD. But a random
            assignment does well on both measures, so neither shows that a model can be read.""",
            {"contrastive": "fails", "more-diverse": "fails"},
        ),
        Finding(
            f"""**For accuracy, a sensible assignment matters, but pruning finds one about as good
            as the program's.** After fine-tuning,
            QPM leads a random assignment by {lead("accuracy", RANDOM_SETS)}. It leads a random pool
            by only {lead("accuracy", RANDOM_POOL)}, and the dense model's largest weights by
            {lead("accuracy", PRUNED)}.""",
            {"assignment-matters": "holds", "selection-matters": "fails", "beats-pruning": "fails"},
        ),
        Finding(
            f"""**The similarity term does its job, but the locality term shows no gain.** The
            first lowers the features' correlation by
            {gap(paired(models, "correlation", NO_SIMILARITY, QPM))}, but we cannot tell whether it
            adds accuracy. The second changes SID by
            {lead("sid", NO_LOCALITY)}. Our maps are only 8 × 8, which may leave too little locality
            to choose by.""",
            {
                "similarity-helps": "holds",
                "similarity-adds-accuracy": "inconclusive",
                "locality-helps": "fails",
            },
        ),
    ]
