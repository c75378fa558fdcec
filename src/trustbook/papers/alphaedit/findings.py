"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired
from trustbook.notebook.prose import gap
from trustbook.papers.alphaedit.claims import at_equal_uptake, editing_gain, last

POINTS = "percentage points"

HEADLINE = Finding(
    "The projection protects other text. On our small model, MEMIT with the same cache keeps more "
    "of its edits.",
    {"projection-protects": "holds", "beats-cached-memit": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    saving = {
        rival: at_equal_uptake(rows["frontier"], rival).mean()
        for rival in ("no projection", "MEMIT")
    }
    end = last(rows["sequence"])
    top1, fluency = (end.groupby("arm")[name].mean() for name in ("top1", "fluency"))
    crowded = rows["crowded"]
    efficacy = last(crowded).groupby("arm")["efficacy"].mean()
    return [
        Finding(
            f"""**The projection protects other text, but MEMIT's penalty does so better.** The
            paper's proof checks out on real keys. After one batch of equally strong edits,
            AlphaEdit's held-out KL is {saving["no projection"]:.0f}% lower than with no projection,
            and {-saving["MEMIT"]:.0f}% higher than MEMIT's.""",
            {"null-space": "holds", "projection-protects": "holds", "beats-soft-filter": "fails"},
        ),
        Finding(
            f"""**Over a long sequence, MEMIT with a cache keeps more edits than AlphaEdit.** It
            gives the new answer first for {top1["cached MEMIT"]:.0f}% of the facts, against
            {top1["AlphaEdit"]:.0f}% for AlphaEdit and {top1["MEMIT"]:.0f}% for MEMIT with no cache.
            That does not refute the paper, whose large gains come where MEMIT collapses. Here it
            never does.""",
            {"cache-helps": "holds", "beats-cached-memit": "fails"},
        ),
        Finding(
            f"""**AlphaEdit does beat MEMIT with no cache, mainly in fluency.** It scores
            {fluency["AlphaEdit"]:.0f} against {fluency["MEMIT"]:.0f}, though the cache alone gives
            {fluency["cached MEMIT"]:.0f}. Its lead in efficacy is
            {gap(paired(end, "efficacy", "AlphaEdit", "MEMIT"), POINTS)}. That is real but small,
            and too near our threshold of 2 points for a verdict.""",
            {"stays-fluent": "holds", "beats-memit": "inconclusive"},
        ),
        Finding(
            f"""**Where MEMIT collapses, AlphaEdit does better, as does a retuned MEMIT.** With
            more facts than neurons to write through, a MEMIT tuned on one batch ends with an
            efficacy of {efficacy["one-batch MEMIT"]:.0f}%. AlphaEdit is ahead by
            {gap(paired(last(crowded), "efficacy", "AlphaEdit", "one-batch MEMIT"), POINTS)}.
            With λ tuned for the whole sequence, MEMIT closes most of that gap, and ends at
            {efficacy["MEMIT"]:.0f}% against AlphaEdit's {efficacy["AlphaEdit"]:.0f}%. What is left
            may or may not be the 2 points that we asked for.""",
            {"avoids-collapse": "holds", "beats-retuned-memit": "inconclusive"},
        ),
        Finding(
            f"""**In that crowded sequence, we find no gain from the paper's one line.** Adding the
            projection to a tuned MEMIT with a cache changes the mean of efficacy and generalisation
            by {gap(editing_gain(crowded, "AlphaEdit", "cached MEMIT"), "percent")}, where the paper
            reports a gain of 36.7%. The likeliest reason is that the paper's gain is over rivals
            that have collapsed, and that at our scale a larger λ is enough to prevent that. Our
            projection also forbids only one or two directions there.""",
            {"line-improves-memit": "fails"},
        ),
    ]
