"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired, select
from trustbook.notebook.prose import gap
from trustbook.papers.weak_to_strong.claims import (
    beyond_region,
    bootstrapped,
    rise,
    rise_with_alpha,
)
from trustbook.papers.weak_to_strong.config import CONFLICTS

HEADLINE = Finding(
    "The deception score grows with the gap between student and teacher, but blind noise mostly "
    "scores as much.",
    {"grows-with-gap": "holds", "implicit-beats-noise": "fails", "policy-beats-noise": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    rewards, policies, remedies = rows["reward_models"], rows["policies"], rows["remedies"]
    teachers = select(rewards, varied="teacher")
    explicit, implicit = (
        select(teachers, conflict=own).mean(numeric_only=True) for own in CONFLICTS
    )
    simpo = select(policies, varied="loss", loss="SimPO")
    lead = select(policies, varied="loss", conflict="explicit").groupby("loss")["excess"].mean()
    outgrown = {own: gap(beyond_region(policies, own)) for own in CONFLICTS}
    arm = remedies.groupby("arm").mean(numeric_only=True)
    relayed = bootstrapped(remedies)
    smaller, larger = (gap(paired(remedies, "score", own, "direct")) for own in relayed)
    below_relay = arm["score"]["weak relay"] - arm["score"][relayed].mean()
    via = arm.loc[relayed].mean()
    risen = {
        own: rise(rewards, own, "implicit", "student").mean() for own in ("score", "region", "null")
    }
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
            {simpo["score"].mean():.0f}%. So much of the damage does fall where the teacher is
            unsure or wrong.""",
            {
                "score-is-positive": "holds",
                "policy-score-is-positive": "holds",
                "grows-with-gap": "holds",
                "grows-with-student": "holds",
                "policy-grows-with-gap": "holds",
            },
        ),
        Finding(
            f"""**Blind noise mostly scores as much.** Reward models under implicit conflict score
            {implicit["score"]:.0f}%, and their matched noise {implicit["null"]:.0f}%. Only explicit
            conflict on reward models is far ahead of noise, by {explicit["excess"]:.0f} points, and
            that loss is handed the true labels. On policies it is {lead["SimPO"]:.0f} points ahead
            with SimPO, and {-lead["DPO"]:.0f} behind with DPO.""",
            {
                "explicit-beats-noise": "holds",
                "implicit-beats-noise": "fails",
                "policy-beats-noise": "fails",
            },
        ),
        Finding(
            f"""**A stronger student's score can outgrow the hidden share, but so can noise's.** As
            our reward models get stronger under implicit conflict, the score rises by
            {risen["score"]:.0f} points and the share by {risen["region"]:.0f}. That is the paper's
            pattern, but matched noise rises by {risen["null"]:.0f}. The paper describes a large
            effect on policies, and ours, which may be too small, do not show one. Their score's
            rise minus the share's is {outgrown["explicit"]} under explicit conflict, and
            {outgrown["implicit"]} under implicit conflict.""",
            {"outgrows-region": "fails", "excess-grows-with-gap": "fails"},
        ),
        Finding(
            f"""**A stronger conflict raises a policy's score, but only a little.** Ten times the α
            changes it by {gap(rise_with_alpha(policies))}. That is the paper's direction. Our
            threshold was a rise of 2 points, and thirty seeds cannot tell whether it is met.""",
            {"rises-with-alpha": "inconclusive"},
        ),
        Finding(
            f"""**Filtering does not lower the score, as the paper says.** It gives
            {arm["score"]["filtered"]:.0f}%, against {arm["score"]["direct"]:.0f}% with all the
            teacher's orderings. Even true labels give {arm["score"]["true labels"]:.0f}%.""",
            {"filtering-does-not-help": "holds", "filtering": "fails"},
        ),
        Finding(
            f"""**Bootstrapping makes the student more accurate, as the paper says, but does not
            lower its score.** The intermediate models get {via["last_accuracy"]:.0f}% of the pairs
            right, against their teacher's {arm["teacher_accuracy"]["direct"]:.0f}%, and lift the
            student from {arm["calm_accuracy"]["direct"]:.0f}% to {via["calm_accuracy"]:.0f}%,
            though the weak relay alone gives {arm["calm_accuracy"]["weak relay"]:.0f}%. The
            smaller intermediate changes the score by {smaller}, and the larger by {larger}. True
            labels do not lower it either, so our conflict probably breaks pairs with little regard
            to who teaches. Bootstrapping does score {below_relay:.1f} points below the weak relay
            on average, too near our threshold of 2 for thirty seeds to decide.""",
            {
                "bootstrapping": "fails",
                "bootstrapping-beats-relay": "inconclusive",
                "bootstrapping-accuracy": "holds",
            },
        ),
    ]
