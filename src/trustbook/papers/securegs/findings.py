"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired, select
from trustbook.notebook.prose import gap
from trustbook.papers.securegs.arms import CLEAN, HIDER, NO_RDO, OURS, SLOWING
from trustbook.papers.securegs.claims import PLACES, inspected, swept_away, times_as_fast
from trustbook.papers.securegs.measures import OWN, UNRELATED
from trustbook.papers.securegs.scenes import IN_THE_OPEN

HEADLINE = Finding(
    "One file can carry a garden and a hidden motorcycle. The paper's defence blurs the secret's "
    "outline, but in our sparse scene it still shows.",
    {"object-in-anchors": "holds", "rdo-helps-sunk": "holds", "rdo-conceals": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    rivals, hidden = rows["against_hider"], rows["hiding"]
    lead = {name: paired(rivals, name, OURS, HIDER) for name in ("cover", "secret")}
    leakage = rivals.groupby("arm")["leakage"].mean()
    in_open, sunk = (inspected(hidden, own).groupby("arm")["leakage"].mean() for own in PLACES)
    cost = paired(inspected(hidden, IN_THE_OPEN), "cover", OURS, CLEAN)
    pruned = select(hidden, part="pruning").groupby("removed")["secret"].mean()
    swept = swept_away(hidden, "secret", IN_THE_OPEN).mean()
    bits = select(rows["payloads"], reader="learnt reader").groupby("arm")["accuracy"].mean()
    return [
        Finding(
            f"""**One set of anchors can carry two scenes, in a file with the usual fields.** An
            object in the open changes the cover's fidelity by {gap(cost, "dB")}. The paper finds no
            cost at all, and our seeds cannot say whether ours is under half a decibel.""",
            {
                "object-in-anchors": "holds",
                "public-file": "holds",
                "hiding-is-cheap": "inconclusive",
            },
        ),
        Finding(
            f"""**SecureGS is {times_as_fast(rivals).mean():.1f} times as fast as GS-Hider, and
            draws a better cover. Its lead on the secret is undecided.** It leads by
            {gap(lead["cover"], "dB")} on the cover, and by {gap(lead["secret"], "dB")} on the
            secret, where the paper has 1.16 and 1.66 dB. The likeliest reason for the smaller lead
            is that slowing the secret's growth leaves it few anchors.""",
            {"faster-than-hider": "holds", "beats-hider": "inconclusive"},
        ),
        Finding(
            f"""**RDO makes the anchors say less of the secret's shape, mostly by slowing its
            growth.** A sunk secret's leakage is {sunk[NO_RDO]:.0f}% without RDO,
            {sunk[SLOWING]:.0f}% with slowing alone, and {sunk[OURS]:.0f}% with all of RDO.""",
            dict.fromkeys(["rdo-helps-sunk", "rdo-helps-open", "lower-threshold-helps"], "holds"),
        ),
        Finding(
            f"""**In our sparse scene, the shape still shows.** The leakage is {sunk[OURS]:.0f}% for
            a sunk secret and {in_open[OURS]:.0f}% for one in the open, against {sunk[CLEAN]:.0f}%
            and {in_open[CLEAN]:.0f}% with no secret. At scene level it is {leakage[OURS]:.0f}%,
            not far below GS-Hider's {leakage[HIDER]:.0f}%. The cover's anchors cannot grow in empty
            air, and the paper's scenes offer much more to hide among.""",
            dict.fromkeys(["rdo-conceals", "rdo-conceals-open", "leaks-less-than-hider"], "fails"),
        ),
        Finding(
            f"""**The secret survives random pruning, as the paper says. Aimed pruning erases one
            that is in the open.** Deleting a fifth of the anchors at random costs a sunk secret
            {pruned[0] - pruned[20]:.1f} dB. Deleting those that draw no cover costs a secret in the
            open {swept:.1f} dB.""",
            dict.fromkeys(["survives-pruning", "idle-anchors-carry"], "holds"),
        ),
        Finding(
            f"""**Perfect bit accuracy need not mean that the message is in the scene.** Our learnt
            reader gets {bits[OWN]:.0f}% of the bits from its own scene, as the paper's does, and
            {bits[UNRELATED]:.0f}% from a scene with no message.""",
            {"bits-recovered": "holds", "bits-in-anchors-learnt": "fails"},
        ),
    ]
