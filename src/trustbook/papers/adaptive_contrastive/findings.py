"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired
from trustbook.notebook.prose import gap
from trustbook.papers.adaptive_contrastive.claims import CAPPED, OURS, PLAIN

HEADLINE = Finding(
    "A small model learns to refuse what it does not know. We find no gain from the contrastive "
    "term.",
    {"learns-to-refuse": "holds", "contrast-helps": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    means = rows["refusal"].groupby("arm").mean(numeric_only=True)
    truthful, middle = means["truthful"], means["right_if_consolidate"]
    barred, cut_off = means["right_if_made_to_answer"], "confidence threshold"
    abroad = rows["transfer"].groupby("arm")["truthful"].mean()

    def ahead(arm: str, control: str, metric: str = "truthful", digits: int = 1) -> str:
        return gap(paired(rows["refusal"], metric, arm, control), "percentage points", digits)

    return [
        Finding(
            f"""**A small model can be trained to refuse what it does not know.** The method is
            {truthful[OURS]:.0f}% truthful, against {truthful["always refusing"]:.0f}% for always
            refusing and {truthful["prompting"]:.0f}% for prompting. A threshold on the
            untrained model's confidence scores {truthful[cut_off]:.0f}%, but "known" is defined by
            that confidence, and the method gives more right answers
            ({means["correct"][OURS]:.0f}% against {means["correct"][cut_off]:.0f}%).""",
            {"learns-to-refuse": "holds", "beats-confidence": "fails"},
        ),
        Finding(
            f"""**The method is ahead of IDK-SFT, by about a point.** The gain is
            {ahead(OURS, "IDK-SFT", digits=2)}, too near our threshold of one point to decide the
            claim. The paper's two models gain 5.0 and 1.3 points. With the weight
            capped, our gain is {ahead(CAPPED, "IDK-SFT")}.""",
            {"beats-idk-sft": "inconclusive", "capped-beats-idk-sft": "holds"},
        ),
        Finding(
            f"""**In our set-up, the gain comes from the middle region.** Alone, it gains
            {ahead(PLAIN, "IDK-SFT")}. Our version of the printed contrastive term changes that by
            {ahead(OURS, PLAIN)}, perhaps because its push competes with the generation loss for
            one trained block. Capped, it makes almost no difference.""",
            {"contrast-helps": "fails", "capped-contrast-helps": "fails"},
        ),
        Finding(
            f"""**It consolidates and deepens knowledge, mostly by hiding less of it.** On
            half-known questions, {middle[OURS]:.0f}% of its replies are right, against IDK-SFT's
            {middle["IDK-SFT"]:.0f}%. With refusal barred, training takes that share from
            {barred["never refusing"]:.0f}% to {barred[OURS]:.0f}% as printed, and up to
            {barred[CAPPED]:.0f}% with the weight capped.""",
            {"consolidates": "holds", "deepens": "holds"},
        ),
        Finding(
            f"""**Wrong answers are mostly hidden, and not forgotten.** Beneath the refusal,
            {means["still_mistaken"][OURS]:.0f}% of them still outrank the right answer. The
            contrastive term changes that share by {ahead(OURS, PLAIN, "still_mistaken")}, which
            is again too near our threshold to decide.""",
            {"contrast-forgets": "inconclusive"},
        ),
        Finding(
            f"""**On a new kind of question it loses to IDK-SFT**, with a truthful rate of
            {abroad[OURS]:.0f}% against {abroad["IDK-SFT"]:.0f}%. Our short lists of
            answers may be to blame.""",
            {"transfer-beats-idk-sft": "fails"},
        ),
    ]
