"""What the published runs found. Each finding names the verdicts that make its words true."""

import pandas as pd

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import at_largest, paired, per_seed, select
from trustbook.notebook.prose import gap
from trustbook.papers.con_j.claims import CUES, LARGE, PAIRWISE, POINTWISE, SCALARS, fall

POINTS = "percentage points"

HEADLINE = Finding(
    "A judge that explains itself wins where a judgment needs steps, and not on our real text.",
    {"sums-beats-scalar": "holds", "beats-scalar": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    sums, text = rows["sums"], rows["judges"]
    return [*_on_sums(sums), _on_hints(sums, text), *_on_real_text(text)]


def _lead(rows: pd.DataFrame, rival: str) -> pd.Series:
    return paired(rows, "accuracy", "Con-J", rival, bias=0)


def _on_hints(sums: pd.DataFrame, text: pd.DataFrame) -> Finding:
    gain = _lead(sums, "no hints")
    return Finding(
        f"""**In most seeds, hints add nothing.** On sums their median gain is
        {gain.median():z.1f} {POINTS}, but in {(gain > LARGE).sum()} of {len(gain)} seeds the judge
        without them ends over {LARGE} points behind, which leaves the claim undecided. On real
        text they change accuracy by {gap(_lead(text, "no hints"), POINTS)}.""",
        {"sums-hints-help": "inconclusive", "hints-help": "fails"},
    )


def _on_sums(rows: pd.DataFrame) -> list[Finding]:
    means = select(rows, bias=0).groupby("arm").mean(numeric_only=True)
    score, steps = means["accuracy"], means["right_steps"]
    worst = per_seed(at_largest(rows, "bias"), "reversed_verbosity", arm="Con-J", cue="verbosity")
    saved = {cue: (fall(rows, PAIRWISE, cue) - fall(rows, "Con-J", cue)).mean() for cue in CUES}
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
            f"""**Rewarding verdicts alone can improve the reasoning.** With tuned settings, the
            share of wholly correct rationales rises from {steps["untrained"]:.0f}% to
            {steps["Con-J"]:.0f}%, and the verdict depends on them.""",
            {"sums-rationales-improve": "holds", "sums-verdict-follows-rationale": "holds"},
        ),
        Finding(
            f"""**On biased sums, Con-J on average stays ahead of the judges that do not write.**
            It loses {saved["format"]:.1f} {POINTS} less than the pairwise scalar model to a bias of
            format, but {-saved["verbosity"]:.1f} points more to one of verbosity. If the better
            answer is always the longer in training, it scores {worst.mean():.0f}% when that is
            reversed.""",
            {
                "sums-format-bias": "holds",
                "sums-verbosity-bias": "holds",
                "sums-rationale-protects": "holds",
                "sums-falls-less": "fails",
            },
        ),
    ]


def _on_real_text(rows: pd.DataFrame) -> list[Finding]:
    score = select(rows, bias=0).groupby("arm")["accuracy"].mean()
    return [
        Finding(
            f"""**On real text, our small Con-J shows no advantage, and no reliance on its
            rationales.** It scores {score["Con-J"]:.0f}%, imitation
            {score["imitation"]:.0f}%, the pairwise scalar model {score[PAIRWISE]:.0f}% and the
            pointwise one {score[POINTWISE]:.0f}%.
            This task needs no steps, so it says little about the paper's larger judge.""",
            {
                "verdict-follows-rationale": "fails",
                "beats-imitation": "fails",
                "beats-scalar": "fails",
                "beats-reward-model": "fails",
            },
        ),
        Finding(
            f"""**Our judge of real text is also easy to mislead.** On the reversed test, biased
            training costs it {fall(rows, "Con-J").mean():.1f} {POINTS}, and the pointwise model
            {fall(rows, POINTWISE).mean():.1f} points. The pairwise model loses about as much as
            Con-J: {fall(rows, PAIRWISE).mean():.1f} points. So does the judge with no rationale,
            whose extra loss is {gap(fall(rows, "no rationale") - fall(rows, "Con-J"))}. That
            interval just reaches our threshold of {LARGE} points, so a small protection by the
            rationale stays undecided.""",
            {
                "robust-to-bias": "fails",
                "rationale-protects": "inconclusive",
                "beats-reward-model-after-bias": "fails",
            },
        ),
    ]
