"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired, select
from trustbook.notebook.prose import gap
from trustbook.papers.tasar.arms import BAYESIAN, CODED, NEITHER, OURS, STOPPED
from trustbook.papers.tasar.attack_setup import GRAPH, ROBUST
from trustbook.papers.tasar.claims import black_box, flatter_than, through_graph, through_others

HEADLINE = Finding(
    "Attacks on a graph network transfer badly. TASAR's motion gradient helps, but does not beat "
    "every baseline.",
    {"transfer-is-weak": "holds", "motion-helps": "holds", "beats-baselines": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    attacks = rows["transfer"]
    through = through_graph(attacks)
    success = through.groupby("arm")["success"].mean()
    at_home = select(attacks, arm="I-FGSM", victim=GRAPH)["success"].mean()
    surrogates = select(black_box(attacks), arm="MI-FGSM").groupby("surrogate")["success"].mean()
    elsewhere = paired(through_others(attacks), "success", OURS, "MI-FGSM")
    defended = select(rows["defence"], arm=OURS, budget=1).groupby("victim")["success"].mean()

    def lead(arm: str, control: str) -> str:
        return gap(paired(through, "success", arm, control))

    return [
        Finding(
            f"""**Attacks on a graph network transfer badly, as the paper says.** I-FGSM fools our
            ST-GCN on {at_home:.0f}% of clips, and unseen victims on {success["I-FGSM"]:.0f}%.""",
            {"transfer-is-weak": "holds"},
        ),
        Finding(
            f"""**Smoother surrogates transfer better.** MI-FGSM fools the victims on
            {surrogates["MLP"]:.0f}% of clips from the MLP, our smoothest network, and on
            {surrogates[GRAPH]:.0f}% from the ST-GCN, our roughest. That is a correlation across
            five architectures, which only just passes our threshold by the paper's measure. It is
            no proof that roughness is the cause.""",
            {"flat-transfers": "holds", "smooth-transfers": "holds"},
        ),
        Finding(
            f"""**TASAR beats I-FGSM and MI-FGSM, but not SMART.** From the ST-GCN it succeeds on
            {success[OURS]:.0f}% of clips, MI-FGSM on {success["MI-FGSM"]:.0f}% and SMART on
            {success["SMART"]:.0f}%. Its lead over MI-FGSM is {lead(OURS, "MI-FGSM")}, and from
            smoother surrogates only {gap(elsewhere)}. The paper's leads are mostly far larger,
            perhaps because our baselines are tuned and use every step. Stopped at its first
            success, I-FGSM falls to {success[STOPPED]:.0f}%.""",
            {
                "beats-baselines": "fails",
                "beats-momentum-elsewhere": "fails",
                "beats-stopped": "holds",
            },
        ),
        Finding(
            f"""**The version in the authors' code may beat SMART too.** As we rebuilt and retuned
            it, it is ahead of the paper's equations by {lead(CODED, OURS)}, and
            of SMART by {lead(CODED, "SMART")}. We asked for
            a lead of 2 points, and thirty seeds cannot settle that.""",
            {"code-beats-baselines": "inconclusive"},
        ),
        Finding(
            f"""**Our heads neither smooth our small ST-GCN's loss nor help the attack.** With
            them, the loss rises
            {-flatter_than(rows["smoothness"], NEITHER).mean():.0f}% more when the weights move, and
            success changes by {lead(BAYESIAN, NEITHER)}. The likeliest reason is that they can
            only remix the class gradients of a frozen network.""",
            {"heads-flatten": "fails", "heads-smooth": "fails", "heads-help": "fails"},
        ),
        Finding(
            f"""**The motion gradient helps, but not because it fits the motion.** It adds
            {lead(OURS, BAYESIAN)}. Simply adding up neighbouring frames gains a further
            {lead("constant dynamics", OURS)}, so it seems to work as a smoothing filter.""",
            {"motion-helps": "holds", "fitted-dynamics-help": "fails"},
        ),
        Finding(
            f"""**Adversarial training blunts the attack.** At the budget that it trained for,
            TRADES takes TASAR's success on a CNN from {defended["CNN"]:.0f}% to
            {defended[ROBUST]:.0f}%.""",
            {"trades-resists": "holds"},
        ),
    ]
