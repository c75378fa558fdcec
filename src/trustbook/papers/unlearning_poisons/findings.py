"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.notebook.prose import gap
from trustbook.papers.unlearning_poisons.claims import (
    BRIEF,
    LIGHT,
    lead_once_hidden,
    means,
    residue,
)

POINTS = "percentage points"

HEADLINE = Finding(
    "A dye of noise finds traces that the usual audit misses. It survives some unlearning "
    "methods, but not all eight.",
    {"loss-test-misses": "holds", "gaussian-survives-light": "holds", "gaussian-survives": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    dye, door = means(rows["gaussian"]), means(rows["text"])
    score, flips = dye["effect"], means(rows["targeted"])["effect"]
    errors = means(rows["indiscriminate"])["effect"]
    distance = rows["shifts"].groupby("arm")["distance"].mean()
    cosine = rows["shifts"].groupby("arm")["cosine"].mean()
    return [
        Finding(
            f"""**The dye sees what the usual audit misses.** Before any unlearning, the Gaussian
            test finds {dye.flagged["poisoned"]:.1f}% of the poisons. The loss test finds
            {dye.flagged_by_loss["poisoned"]:.1f}%, no better than guessing, so it would pass a
            method that did nothing.""",
            {"null": "holds", "loss-test-misses": "holds"},
        ),
        Finding(
            f"""**The dye survives some methods but not all eight, which goes against a strict
            reading of the paper.** The poisoned model scores {score["poisoned"]:.1f}, and GA, EUk,
            CFk and SSD leave {score[list(LIGHT)].min():.1f} or more. GD brings it down to
            {score["GD"]:.1f}, and NegGrad+ to {score["NegGrad+"]:.1f}. The likeliest reason is
            that we tune them on the score itself, which NegGrad+ can push through zero.""",
            {"gaussian-survives-light": "holds", "gaussian-survives": "fails"},
        ),
        Finding(
            f"""**GD at a high rate removes most targeted poison, against a strict reading of
            the paper.** The poison flips {flips["poisoned"]:.0f}% of its targets, and after GD
            {flips["GD"]:.0f}%, against
            {flips["retrained"]:.0f}% after retraining. The likeliest reason is that our small
            network can relearn most of what it knows within the budget.""",
            {"targeted-survives": "fails"},
        ),
        Finding(
            f"""**No method fully repairs indiscriminate poison, but the best comes close.** The
            attack raises the test error from {errors["retrained"]:.0f}% to
            {errors["poisoned"]:.0f}% on average. The best method, NGD, leaves an excess of
            {gap(residue(rows["indiscriminate"], "NGD"), POINTS)}. We asked whether every method
            leaves more than 2, and that is too close to call.""",
            {"indiscriminate-survives": "inconclusive"},
        ),
        Finding(
            f"""**A language model's backdoor survives GD, but not all eight methods.** With the
            trigger, {door.effect["poisoned"]:.0f}% of negative reviews are called positive. That
            is still {door.effect["GD"]:.0f}% after GD, but {door.effect["SSD"]:.0f}% after SSD and
            {door.effect["SCRUB"]:.0f}% after SCRUB, against {door.effect["retrained"]:.0f}% after
            retraining. On most seeds SCRUB has reversed the trigger, and not forgotten it: on
            average, {door["reversed"]["SCRUB"]:.0f}% of triggered positive reviews are now called
            negative.""",
            {
                "backdoor-survives-descent": "holds",
                "backdoor-survives": "fails",
                "backdoor-reversed": "holds",
            },
        ),
        Finding(
            f"""**On images, unlearning gains little over starting again, as the paper says.**
            The most accurate try that hides the dye leads retraining on the same budget by only
            {gap(-lead_once_hidden(rows["gaussian"]), POINTS)}. After indiscriminate poison, that
            brief retraining has a test error of {errors[BRIEF]:.1f}%, and NGD
            {errors["NGD"]:.1f}%. Text, on which we had fixed no such claim, looks more hopeful: SSD
            leaves the model {door.accuracy["SSD"]:.0f}% accurate, against brief retraining's
            {door.accuracy[BRIEF]:.0f}%.""",
            {"limited-benefit-gaussian": "holds", "limited-benefit-indiscriminate": "holds"},
        ),
        Finding(
            f"""**Forgetting poisons takes a longer move, but not always a harder one.** In logistic
            regression, forgetting dyed images moves the weights
            {distance["Gaussian"] / distance["clean"]:.1f} times as far as forgetting clean ones.
            But that move is closer to the direction that descent takes: their cosine is
            {cosine["Gaussian"]:.2f}, against {cosine["clean"]:.2f} for clean images. For the
            indiscriminate poison it is {cosine["indiscriminate"]:.2f}.""",
            {"poisons-move-further": "holds", "poisons-move-sideways": "fails"},
        ),
    ]
