"""What the published runs found. Each finding names the verdicts that make its words true."""

from statistics import NormalDist

import pandas as pd

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import select
from trustbook.notebook.prose import gap
from trustbook.papers.trust_region.arms import LOSSES, MOVING, SLOWER
from trustbook.papers.trust_region.claims import POINTS, best_fixed, last
from trustbook.papers.trust_region.frontier import best_beta, gains, loosest, peak, peak_lead


def findings(rows: Rows) -> list[Finding]:
    toy, sweep, text = rows["toy_world"], rows["small_model"], rows["language_model"]
    ends = last(toy).groupby(["loss", "arm"])[["chosen", "unseen"]].mean()
    tuned = ends.chosen["DPO", best_fixed(toy, "chosen", "DPO")]
    fallen = {arm: loosest(sweep, "DPO", arm)["reward"].mean() for arm in ("fixed", *MOVING)}
    leads = [peak_lead(sweep, loss, arm).mean() for loss in LOSSES for arm in MOVING]
    rise = peak(sweep, "DPO", "fixed").mean() - sweep["start_reward"].mean()
    return [
        Finding(
            f"""**In the toy world, a moving reference repairs the leak, as the paper says.** Plain
            DPO leaves {ends.unseen["DPO", "fixed"]:.0f}% of its probability on unseen
            trajectories, and DPO with hard updates {ends.unseen["DPO", "hard"]:.0f}%. IPO gains
            even more. KTO ends with no leak to repair.""",
            {"toy-dpo": "holds", "toy-ipo": "holds", "toy-kto": "untested"},
        ),
        Finding(
            f"""**There, a small β does the same job.** With a fixed reference and a tuned β, DPO
            gives the chosen trajectory {tuned:.0f}%, which leaves no room to test for a gain.""",
            {"toy-small-beta": "untested"},
        ),
        Finding(
            f"""**On text, a moving reference does not prevent overoptimisation.** The small model
            starts at {sweep["start_reward"].mean():.0f} points, and plain DPO peaks at
            {peak(sweep, "DPO", "fixed").mean():.0f}. At the smallest β it falls to
            {fallen["fixed"]:.0f}, with hard updates to {fallen["hard"]:.0f}, and with soft ones to
            {fallen["soft"]:.0f}. The likeliest reason is that once β is small enough for the pull
            never to fade, it no longer matters where the reference is.""",
            {"far-from-start": "fails"},
        ),
        Finding(
            f"""**At equal KL, soft updates are a little better, and hard ones about the same.**
            For DPO, soft updates lead by {gap(gains(sweep, "DPO", "soft", "fixed"))}, and hard
            ones by {gap(gains(sweep, "DPO", "hard", "fixed"))}. Both are short of our five points.
            On the pretrained model, the gap between hard updates and the usual fixed reference is
            {gap(gains(text, "DPO", "hard", "fixed"))}.""",
            {"equal-kl-soft": "fails", "equal-kl-hard": "fails", "pretrained-equal-kl": "fails"},
        ),
        Finding(
            f"""**With β tuned on both sides, the peak is only slightly higher.** Over three losses
            and both kinds of update, the lead is from {min(leads):.1f} to {max(leads):.1f} points,
            and each is clearly under five. Against a fixed reference at half the learning rate,
            soft updates of DPO lead by {gap(peak_lead(sweep, "DPO", "soft", SLOWER))}, which
            decides nothing.""",
            {
                **{f"tr-{loss.lower()}": "fails" for loss in LOSSES},
                "soft-peak": "fails",
                "soft-beats-slower": "inconclusive",
            },
        ),
        Finding(
            f"""**These failures rule out a large gain here, and not a modest one.** Five points are
            {100 * POINTS / rise:.0f}% of all that plain DPO gains. The largest lead at the peak,
            for soft updates of IPO, would win roughly {_wins(sweep, "IPO"):.0f}% of side-by-side
            comparisons of two samples, if their rewards are normally distributed. The paper
            measures such win rates, and its gains are of that order.""",
            {"soft-peak": "fails"},
        ),
    ]


def _wins(sweep: pd.DataFrame, loss: str) -> float:
    """The percentage of pairs of samples in which soft updates beat the fixed reference."""
    soft, fixed = (
        select(sweep, loss=loss, arm=arm, beta=best_beta(sweep, loss, arm)).set_index("seed")
        for arm in ("soft", "fixed")
    )
    spread = (soft["spread"] ** 2 + fixed["spread"] ** 2) ** 0.5
    return 100 * float(((soft["reward"] - fixed["reward"]) / spread).map(NormalDist().cdf).mean())
