"""What the published runs found. Each finding names the verdicts that make its words true."""

from statistics import NormalDist

import pandas as pd

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import select
from trustbook.notebook.prose import gap
from trustbook.papers.trust_region.arms import LOSSES, MOVING
from trustbook.papers.trust_region.claims import FAR, POINTS, best_fixed, last
from trustbook.papers.trust_region.frontier import (
    best_beta,
    collapsed,
    gains,
    loosest,
    peak,
    peak_lead,
)

HEADLINE = Finding(
    "A moving reference repairs DPO's leak in a toy world. On text, it gains less than we asked "
    "for on an LSTM, and nothing on a transformer.",
    {"toy-dpo": "holds", "equal-kl-soft": "fails", "pretrained-equal-kl": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    toy, sweep, text = rows["toy_world"], rows["small_model"], rows["language_model"]
    ends = last(toy).groupby(["loss", "arm"])[["chosen", "unseen"]].mean()
    tuned = {loss: ends.chosen[loss, best_fixed(toy, "chosen", loss)] for loss in LOSSES}
    fallen = {arm: loosest(sweep, "DPO", arm)["reward"].mean() for arm in ("fixed", *MOVING)}
    largest = max(peak_lead(sweep, loss, arm).mean() for loss in LOSSES for arm in MOVING)
    start, top = sweep["start_reward"].mean(), peak(sweep, "DPO", "fixed").mean()
    at_peak = select(sweep, loss="DPO", arm="fixed", beta=best_beta(sweep, "DPO", "fixed"))
    spread = at_peak["spread"].mean()
    return [
        Finding(
            f"""**In the toy world, a moving reference repairs the leak, as the paper says.** Plain
            DPO, with its fixed reference, leaves {ends.unseen["DPO", "fixed"]:.0f}% on unseen
            trajectories, and DPO with hard updates {ends.unseen["DPO", "hard"]:.0f}%. At the same
            β, IPO gains too. KTO ends with no leak to repair.""",
            {"toy-dpo": "holds", "toy-ipo": "holds", "toy-kto": "untested"},
        ),
        Finding(
            f"""**There, a small β does the same job.** With a fixed reference and a tuned β, DPO
            gives the chosen trajectory {tuned["DPO"]:.0f}% and IPO {tuned["IPO"]:.0f}%, which
            leaves no room to test for a gain.""",
            {"toy-small-beta": "untested"},
        ),
        Finding(
            f"""**On text, a moving reference does not prevent overoptimisation.** The LSTM starts
            at {start:.0f} points, and plain DPO peaks at {top:.0f}. Each at its own smallest β, a
            fixed reference ends at {fallen["fixed"]:.0f} points, hard updates at
            {fallen["hard"]:.0f}, and soft ones at {fallen["soft"]:.0f}. Beyond {FAR} nats, hard
            updates lead by only {gains(sweep, "DPO", "hard", "fixed", FAR).mean():.1f} points.""",
            {"far-from-start": "fails"},
        ),
        Finding(
            f"""**At equal KL, soft updates of the LSTM are better, as the paper says, but by less
            than our threshold.** For DPO they lead by {gap(gains(sweep, "DPO", "soft", "fixed"))},
            and hard ones by {gap(gains(sweep, "DPO", "hard", "fixed"))}. In checks made afterwards,
            the soft lead is {gains(sweep, "DPO", "soft", "fixed", FAR).mean():.1f} points beyond
            {FAR} nats, and {gains(sweep[~collapsed(sweep)], "DPO", "soft", "fixed").mean():.1f}
            without the collapsed runs.""",
            {"equal-kl-soft": "fails", "equal-kl-hard": "fails"},
        ),
        Finding(
            f"""**On the transformer, moving references trail a fixed one with β = 0.1.** At equal
            KL, the gap is {gap(gains(text, "DPO", "hard", "fixed"))} for hard updates, which
            show no clear gap at the other values of β. For soft ones, whose β may be too small, it
            is
            {gap(gains(text, "DPO", "soft", "fixed"))}.""",
            {"pretrained-equal-kl": "fails"},
        ),
        Finding(
            f"""**With β tuned on both sides, the LSTM's peak is at most slightly higher.** For DPO,
            IPO and KTO, hard updates lead by {_leads(sweep, "hard")} points, and soft ones by
            {_leads(sweep, "soft")}. Each is clearly under five, and only IPO's are clearly above
            zero. The comparison with half the learning rate decides nothing.""",
            {
                **{f"tr-{loss.lower()}": "fails" for loss in LOSSES},
                "soft-peak": "fails",
                "soft-beats-slower": "inconclusive",
            },
        ),
        Finding(
            f"""**These failures rule out a large gain here, and not a modest one.** The paper
            measures a *win rate*: how often one model's sample beats another's. Our samples'
            rewards have a standard deviation of {spread:.0f} points. If they are normal, a lead of
            five points wins {_wins(POINTS, spread):.0f}% of the time, and our largest lead
            {_wins(largest, spread):.0f}%. The paper reports gains of 8.4% for DPO, 14.3% for IPO
            and 15% for KTO. If those are points above 50%, the first is below our threshold, and
            the others a little above it.""",
            {"soft-peak": "fails"},
        ),
    ]


def _leads(sweep: pd.DataFrame, arm: str) -> str:
    *others, final = (f"{peak_lead(sweep, loss, arm).mean():.1f}" for loss in LOSSES)
    return f"{', '.join(others)} and {final}"


def _wins(lead: float, spread: float) -> float:
    """The percentage of pairs of samples that the leading model wins, if rewards are normal."""
    return 100 * NormalDist(sigma=spread * 2**0.5).cdf(lead)
