"""What the published runs found. Each finding names the verdicts that make its words true."""

import pandas as pd

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import at_largest, paired, per_seed, select
from trustbook.notebook.prose import gap
from trustbook.papers.con_j.claims import LARGE, PAIRWISE, POINTWISE, SCALARS, fall

POINTS = "percentage points"


def findings(rows: Rows) -> list[Finding]:
    sums, text = rows["sums"], rows["judges"]
    return [*_on_sums(sums), _on_hints(sums, text), *_on_real_text(text)]


def _lead(rows: pd.DataFrame, rival: str) -> pd.Series:
    return paired(rows, "accuracy", "Con-J", rival, bias=0)


def _on_hints(sums: pd.DataFrame, text: pd.DataFrame) -> Finding:
    gain = _lead(sums, "no hints")
    return Finding(
        f"""**Hints usually add nothing, but they may steady training.** On sums their median gain
        is {gain.median():z.1f} {POINTS}, but in {(gain > LARGE).sum()} of {len(gain)} seeds the
        judge without them ends over {LARGE} behind, which leaves the claim undecided. On real
        text they change accuracy by {gap(_lead(text, "no hints"), POINTS)}.""",
        {"sums-hints-help": "inconclusive", "hints-help": "fails"},
    )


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
            f"""**On biased sums, Con-J on average stays ahead of the judges that do not write, but
            is not immune.** If the better answer is always the longer in training, it scores
            {worst.mean():.0f}% when that is reversed.""",
            {
                "sums-format-bias": "holds",
                "sums-verbosity-bias": "holds",
                "sums-rationale-protects": "holds",
            },
        ),
    ]


def _on_real_text(rows: pd.DataFrame) -> list[Finding]:
    def saved(rival: str) -> str:
        return gap(fall(rows, rival) - fall(rows, "Con-J"), POINTS)

    score = select(rows, bias=0).groupby("arm")["accuracy"].mean()
    return [
        Finding(
            f"""**Where the rationale does no work, the advantage is gone.** On real text, Con-J
            scores {score["Con-J"]:.0f}%, imitation {score["imitation"]:.0f}% and the pointwise
            scalar model {score[POINTWISE]:.0f}%. Con-J leads the pairwise one by
            {gap(_lead(rows, PAIRWISE), POINTS)}, which one bad seed of that model leaves undecided.
            This task needs no steps, so it says little about the paper's larger judge.""",
            {
                "verdict-follows-rationale": "fails",
                "beats-imitation": "fails",
                "beats-scalar": "inconclusive",
                "beats-reward-model": "fails",
            },
        ),
        Finding(
            f"""**Nor is that judge robust to bias.** The prefix costs it
            {fall(rows, "Con-J").mean():.0f} {POINTS} on the reversed test, and the pointwise model
            {fall(rows, POINTWISE).mean():.0f}. We could not decide whether Con-J loses at least
            {LARGE} points less than the other two judges. It saves {saved("no rationale")} over the
            one with no rationale, and {saved(PAIRWISE)} over the pairwise model.""",
            {
                "robust-to-bias": "inconclusive",
                "rationale-protects": "inconclusive",
                "beats-reward-model-after-bias": "fails",
            },
        ),
    ]
