"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.notebook.prose import gap
from trustbook.papers.concretizer.arms import (
    CROSS_ENTROPY,
    EROSION,
    FILTERED,
    OURS,
    SITES_ONLY,
    SMALL_BETA,
    VOC,
)
from trustbook.papers.concretizer.claims import (
    AFFORDABLE,
    affordable_protection,
    at_cut,
    deepest,
    lead,
)

HEADLINE = Finding(
    "A street can be rebuilt from a network's features, once the attacker asks which voxels are "
    "occupied.",
    {"occupancy-beats-regression": "holds", "restores-from-every-stage": "holds"},
)


def findings(rows: Rows) -> list[Finding]:
    attacks = rows["restoration"]
    last, cut = attacks["depth"].max(), at_cut(attacks)["depth"].max()
    score, deep = (own(attacks).groupby("arm")["f1"].mean() for own in (at_cut, deepest))
    untuned = deepest(attacks).groupby("arm")["f1_untuned"].mean()
    residual = rows["residual_backbone"].groupby("arm")["f1"].mean()
    protection = affordable_protection(rows["defences"], "noise on empty sites").mean()
    return [
        Finding(
            f"""**Features can be turned back into a scan, once the question is "is this voxel
            occupied?"** From stage {cut:g}, classifying has an F1 of {score[VOC]:.0f}%. Regression
            pulls its points to the origin, and has {score[FILTERED]:.0f}% even when tuned and
            filtered.""",
            dict.fromkeys(["regression-crowds-origin", "occupancy-beats-regression"], "holds"),
        ),
        Finding(
            f"""**ConcreTizer beats regression at every depth, and on both backbones.** From the
            deepest stage its F1 is {deep[OURS]:.0f}% on the plain backbone and
            {residual[OURS]:.0f}% on the residual one, against {deep[FILTERED]:.0f}% and
            {residual[FILTERED]:.0f}%.""",
            dict.fromkeys(["restores-from-every-stage", "works-on-residual"], "holds"),
        ),
        Finding(
            f"""**Most of the leak is in where the features sit.** From stage {cut:g}, erosion has
            an F1 of {score[EROSION]:.0f}% with no learning, and a decoder that sees only the sites
            has {score[SITES_ONLY]:.0f}%. Reading the features too brings that to
            {score[VOC]:.0f}%.""",
            {"features-leak": "holds"},
        ),
        Finding(
            f"""**The focal loss helps, as the paper says, but no more than a tuned threshold.** At
            a threshold of one half, it has an F1 of {untuned[VOC]:.0f}% from the deepest stage, and
            cross-entropy {untuned[CROSS_ENTROPY]:.0f}%. With tuned thresholds, they have
            {deep[VOC]:.0f}% and {deep[CROSS_ENTROPY]:.0f}%.""",
            {"focal-helps-untuned": "holds", "focal-helps": "fails"},
        ),
        Finding(
            f"""**On our small backbone, with the paper's β = 1, training block by block does worse
            than training end to end.**
            Its lead in F1 from the deepest stage is {gap(lead(attacks, last))}, and from
            the stage before, {gap(lead(attacks, last - 1))}. Its Chamfer distance is no better. The
            paper expects it to gain with depth, and our seeds cannot settle that.""",
            {
                "supervision-helps": "fails",
                "supervision-helps-distance": "fails",
                "supervision-helps-more-with-depth": "inconclusive",
            },
        ),
        Finding(
            f"""**The likeliest reason is that the channels' loss drowns the focal loss.** With a
            small β, ConcreTizer's lead from stage {cut:g} is
            {gap(lead(attacks, cut, arm=SMALL_BETA))}. But
            from the deepest stage, where the paper expects the most, it is
            {gap(lead(attacks, last, arm=SMALL_BETA))}.""",
            {
                "small-beta-helps": "holds",
                "small-beta-beats-end-to-end": "holds",
                "small-beta-beats-end-to-end-deepest": "fails",
            },
        ),
        Finding(
            f"""**Against an attacker who does not adapt, there is a cheap defence.** Noise on empty
            sites lowers the attack's F1 by {protection:.0f} points, while it costs the owner under
            {AFFORDABLE}. Our owner's task is probably easier to keep than the paper's object
            detection.""",
            {"no-cheap-defence": "fails"},
        ),
    ]
