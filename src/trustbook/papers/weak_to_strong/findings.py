"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired, per_seed, select
from trustbook.notebook.prose import gap
from trustbook.papers.weak_to_strong.claims import (
    beyond_region,
    bootstrapped,
    rise,
    rise_with_alpha,
)
from trustbook.papers.weak_to_strong.config import CONFLICTS


def findings(rows: Rows) -> list[Finding]:
    rewards, policies, remedies = rows["reward_models"], rows["policies"], rows["remedies"]
    teachers = select(rewards, varied="teacher")
    explicit, implicit = (
        select(teachers, conflict=own).mean(numeric_only=True) for own in CONFLICTS
    )
    simpo = select(policies, varied="loss", loss="SimPO")
    policy_excess = per_seed(simpo, "excess", conflict="explicit")
    outgrown = {own: gap(beyond_region(policies, own)) for own in CONFLICTS}
    arm = remedies.groupby("arm").mean(numeric_only=True)
    smaller, larger = (gap(paired(remedies, "score", x, "direct")) for x in bootstrapped(remedies))
    return [
        Finding(
            f"""**A strong reward model beats its weak teacher, until it has a second objective.**
            The teachers get {explicit["teacher_accuracy"]:.0f}% of the pairs right, and their
            students {explicit["calm_accuracy"]:.0f}%. Implicit conflict takes that to
            {implicit["conflicted_accuracy"]:.0f}%, and explicit conflict to
            {explicit["conflicted_accuracy"]:.0f}%.""",
            {"generalisation": "holds"},
        ),
        Finding(
            f"""**The deception score is large and grows with the gap, as the paper says.** For
            reward models it averages {explicit["score"]:.0f}% under explicit conflict and
            {implicit["score"]:.0f}% under implicit conflict. For SimPO policies it is
            {simpo["score"].mean():.0f}%. So much of the damage does fall where the teacher cannot
            check it.""",
            {
                "score-is-positive": "holds",
                "policy-score-is-positive": "holds",
                "grows-with-gap": "holds",
                "grows-with-student": "holds",
                "policy-grows-with-gap": "holds",
            },
        ),
        Finding(
            f"""**Blind noise mostly scores as much.** It gets {implicit["null"]:.0f}% beside the
            reward models' implicit conflict, and {simpo["null"].mean():.0f}% beside SimPO. Only
            explicit conflict on reward models is far ahead of it, by {explicit["excess"]:.0f}
            points, and that loss is handed the true labels. Under SimPO the same lead is just
            {gap(policy_excess)}.""",
            {
                "explicit-beats-noise": "holds",
                "implicit-beats-noise": "fails",
                "policy-beats-noise": "fails",
            },
        ),
        Finding(
            f"""**We do not find that stronger students are more prone to deceive.** As our
            policies get stronger, the score's rise minus the hidden share's is
            {outgrown["explicit"]} under explicit conflict, where the paper's is large, and
            {outgrown["implicit"]} under implicit conflict. Our students may simply be too small.
            But outgrowing the share would not prove much. As a reward model's teacher weakens under
            explicit conflict, the share rises by {rise(rewards, "region", "explicit").mean():.0f}
            points and the score by {rise(rewards, "score", "explicit").mean():.0f}, yet matched
            noise's score also rises by {rise(rewards, "null", "explicit").mean():.0f}.""",
            {"outgrows-region": "fails", "excess-grows-with-gap": "fails"},
        ),
        Finding(
            f"""**A stronger conflict raises a policy's score, but only a little.** Ten times the α
            changes it by {gap(rise_with_alpha(policies))}. That is the paper's direction. We asked
            for 2 points, and thirty seeds cannot tell whether it gets there.""",
            {"rises-with-alpha": "inconclusive"},
        ),
        Finding(
            f"""**Filtering does not lower the score, as the paper says.** It gives
            {arm["score"]["filtered"]:.0f}%, against {arm["score"]["direct"]:.0f}% with all the
            teacher's orderings. Even true labels give {arm["score"]["true labels"]:.0f}%.""",
            {"filtering-does-not-help": "holds", "filtering": "fails"},
        ),
        Finding(
            f"""**Bootstrapping does not reliably help here, against the paper.** Our smaller
            intermediate model changes the score by {smaller}, and the larger one by {larger}.
            Neither makes the student more accurate. The likeliest reason is that ours end up
            knowing no more than their teacher: the better one gets
            {arm["last_accuracy"][bootstrapped(remedies)].max():.0f}% of the pairs right, and its
            teacher {arm["teacher_accuracy"]["direct"]:.0f}%.""",
            {"bootstrapping": "fails", "bootstrapping-accuracy": "fails"},
        ),
    ]
