"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import at_largest, paired, per_seed, select
from trustbook.notebook.prose import gap
from trustbook.papers.syre.claims import ROUNDING, last_quarter, small_anchors_lead, tuned

POINTS = "percentage points"

HEADLINE = Finding(
    "Decay towards a random point rescues a network that starts at zero. Under strong decay, it "
    "needs a far larger anchor than recommended.",
    {
        "escapes-collapse": "holds",
        "strong-decay-accuracy": "holds",
        "small-anchor-suffices": "fails",
    },
)


def findings(rows: Rows) -> list[Finding]:
    distances = select(rows["traps"], quantity="distance")
    furthest = distances.groupby(["arm", "seed"])["value"].max()
    drift = furthest["shift only"]
    sweep = rows["decay_sweep"]
    strongest = at_largest(sweep, "gamma")
    strong = strongest.groupby("arm")["accuracy"].mean()
    escaped = per_seed(at_largest(rows["escape"], "step"), "accuracy", arm="syre").mean()
    others = rows["architectures"].groupby(["arm", "network"])["accuracy"].mean()["syre"]
    late = last_quarter(rows["continual"]).groupby("arm")["accuracy"].mean()
    return [
        Finding(
            f"""**A mirror is a trap, up to rounding.** With weight decay alone, the distance from
            it stays at {furthest["decay only"].max():g}. An anchor alone adds rounding error,
            which in {(drift > ROUNDING).sum()} of {len(drift)} seeds grew to {drift.max():.0e}.
            That is over our tolerance, so our check fails, though the paper's proof stands.""",
            {"masked-features": "holds", "trapped": "fails"},
        ),
        Finding(
            f"""**syre opens the trap without being told where it is.** From all-zero weights, the
            paper's small anchor trains a fully connected network to {escaped:.0f}% accuracy, a
            convolutional one to {others["convolutional network"]:.0f}% and a transformer to
            {others["transformer"]:.0f}%. Without it, all three only guess.""",
            {"escapes-collapse": "holds", "model-agnostic": "holds"},
        ),
        Finding(
            f"""**Under strong decay, syre prevents collapse, but only with a large anchor.** Plain
            decay scores {strong["plain decay"]:.0f}%, the recommended anchor
            {strong["small anchor"]:.0f}%, and one a hundred times larger {strong["syre"]:.0f}%. The
            likeliest reason is that in a deep network the collapsed state is a local minimum, which
            a slight tilt does not remove.""",
            {
                "strong-decay-rank": "holds",
                "strong-decay-accuracy": "holds",
                "small-anchor-suffices": "fails",
            },
        ),
        Finding(
            f"""**Much of that rescue may come from keeping the weights large.** An anchor that
            leaves the first layer's mirrors in place still scores {strong["tied anchor"]:.0f}%.
            W-fix, which freezes a few large weights, scores {strong["W-fix"]:.0f}%, and syre does
            not beat it by a point.""",
            {"strong-decay-accuracy": "holds", "beats-w-fix": "fails"},
        ),
        Finding(
            f"""**Where nothing collapses, syre neither helps nor harms, as the paper says.** Under
            light decay it changes accuracy by {gap(small_anchors_lead(sweep), POINTS)}. With the
            decay tuned for both sides, the change is
            {gap(paired(tuned(sweep), "accuracy", "syre", "plain decay"), POINTS)}.""",
            {"standard-training": "holds", "tuned-accuracy": "fails"},
        ),
        Finding(
            f"""**syre keeps a network learning, task after task.** On the last three of ten
            tasks, syre with the large anchor scores {late["syre"]:.0f}% and plain decay
            {late["plain decay"]:.0f}%. But plain decay at a fifth of the learning rate does not
            collapse, and scores {late["lower rate"]:.0f}%.""",
            {
                "continual-rank": "holds",
                "continual-accuracy": "holds",
                "continual-beats-gentler": "holds",
            },
        ),
    ]
