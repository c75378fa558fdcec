"""What the published runs found. Each finding names the verdicts that make its words true."""

import pandas as pd

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import at_largest, paired, per_seed, select
from trustbook.notebook.prose import gap
from trustbook.papers.con_j.claims import PAIRWISE, POINTWISE, SCALARS, fall

POINTS = "percentage points"


def findings(rows: Rows) -> list[Finding]:
    return [*_on_sums(rows["sums"]), *_on_real_text(rows["judges"])]


def _on_sums(rows: pd.DataFrame) -> list[Finding]:
    means = select(rows, bias=0).groupby("arm").mean(numeric_only=True)
    score, steps = means["accuracy"], means["right_steps"]
    worst = per_seed(at_largest(rows, "bias"), "reversed_verbosity", arm="Con-J", cue="verbosity")
    return [
        Finding(
            f"""**Where a judgment needs steps, Con-J wins, as the paper says.** On sums it scores
            {score["Con-J"]:.0f}%, against {score["untrained"]:.0f}% before training,
            {score["imitation"]:.0f}% for imitation and {score[list(SCALARS)].max():.0f}% for the
            better scalar model.""",
            dict.fromkeys(
                ["sums-learns-to-judge", "sums-beats-imitation", "sums-beats-scalar"], "holds"
            ),
        ),
        Finding(
            f"""**Rewarding verdicts alone repairs the reasoning.** The share of wholly correct
            rationales rises from {steps["untrained"]:.0f}% to {steps["Con-J"]:.0f}%, and the
            verdict depends on them.""",
            {"sums-rationales-improve": "holds", "sums-verdict-follows-rationale": "holds"},
        ),
        Finding(
            f"""**On biased sums, Con-J stays ahead of the judges that do not write, but is not
            immune.** If the better answer is always the longer in training, it scores
            {worst.mean():.0f}% when that is reversed.""",
            {
                "sums-format-bias": "holds",
                "sums-verbosity-bias": "holds",
                "sums-rationale-protects": "holds",
            },
        ),
    ]


def _on_real_text(rows: pd.DataFrame) -> list[Finding]:
    def lead(rival: str) -> str:
        return gap(paired(rows, "accuracy", "Con-J", rival, bias=0), POINTS)

    def saved(rival: str) -> str:
        return gap(fall(rows, rival) - fall(rows, "Con-J"), POINTS, digits=0)

    score = select(rows, bias=0).groupby("arm")["accuracy"].mean()
    return [
        Finding(
            f"""**Hints add little or nothing, in either setting.** On real text they change
            accuracy by {lead("no hints")}. Sampling probably gives our judges pairs enough, and we
            tuned the judge without hints as hard as Con-J.""",
            {"sums-hints-help": "fails", "hints-help": "fails"},
        ),
        Finding(
            f"""**Where the rationale does no work, the advantage is gone.** On real text, Con-J
            scores {score["Con-J"]:.0f}%, imitation {score["imitation"]:.0f}%, the pairwise scalar
            model {score[PAIRWISE]:.0f}% and the pointwise one {score[POINTWISE]:.0f}%. The
            likeliest reason is that the task needs no steps, so this says little about the paper's
            larger judge.""",
            {
                "verdict-follows-rationale": "fails",
                "beats-imitation": "fails",
                "beats-scalar": "fails",
                "beats-reward-model": "fails",
            },
        ),
        Finding(
            f"""**Nor does such a rationale protect against bias.** The prefix costs Con-J
            {fall(rows, "Con-J").mean():.0f} {POINTS} on the reversed test, and the pointwise model
            {fall(rows, POINTWISE).mean():.0f}. The other two judges lose about as much as Con-J
            does: it saves {saved("no rationale")} over the one with no rationale, and
            {saved(PAIRWISE)} over the pairwise model.""",
            {
                "robust-to-bias": "fails",
                "rationale-protects": "fails",
                "beats-reward-model-after-bias": "fails",
            },
        ),
    ]
