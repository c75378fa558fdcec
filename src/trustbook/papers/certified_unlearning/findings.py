"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import at_largest, paired, select
from trustbook.notebook.prose import gap
from trustbook.papers.certified_unlearning.claims import PRIVATE, growth, wildest

HEADLINE = Finding(
    "Certified forgetting is cheap for ordinary examples, and one outlier can make it slower than "
    "retraining.",
    {"faster": "holds", "one-outlier": "holds"},
)


def findings(rows: Rows) -> list[Finding]:
    images, shifted = rows["dimensions"], rows["offsets"]
    largest = at_largest(images, "dimension")
    steps = largest.groupby("arm")["steps"].mean()
    spent = max(images["spent"].max(), shifted[shifted["arm"] != "noise alone"]["spent"].max())
    synthetic = 2 ** growth(rows["synthetic_dimensions"], PRIVATE[1]).mean()
    precise = 2 ** growth(rows["synthetic_dimensions"], "Algorithm 1, α/100").mean()
    lead = paired(largest, "accuracy", "Algorithm 1", PRIVATE[1])
    tenth = select(rows["chosen_deletions"], share=0.1).groupby("dimension")["excess"].mean()
    one, many = (wildest(shifted, own).groupby("arm").mean() for own in ("min", "max"))
    figure = wildest(rows["synthetic_offsets"], "min").groupby("arm")["steps"].mean()
    return [
        Finding(
            f"""**The certificate holds, and is cheap for ordinary examples.** No release of
            either algorithm used over {100 * spent:.0f}% of its budget. On the largest images,
            forgetting took {steps["Algorithm 1"]:.0f} steps, and retraining
            {steps["retraining"]:.0f}. Both are cautious counts, which we did not check against
            the true distance in this experiment.""",
            {"certified": "holds", "certified-outliers": "holds", "faster": "holds"},
        ),
        Finding(
            f"""**Differential privacy's loss grows with the dimension much faster than
            Algorithm 1's.** From the smallest dimension to the largest, tuned DP-SGD's grows
            {2 ** growth(images, PRIVATE[1]).mean():.0f} times on images, and about
            {round(synthetic, -2):,.0f} times on synthetic data, whose gradients also lengthen.
            Algorithm 1's does not grow at its usual target, and grows {precise:.0f} times on
            synthetic data at a hundredth of it.""",
            {"synthetic-separation": "holds", "separation": "holds"},
        ),
        Finding(
            f"""**Little of that gap reaches accuracy.** Algorithm 1's lead is
            {gap(lead, "percentage points")}. The likeliest reasons are that our budget is loose,
            and that a prediction feels the noise in only one direction.""",
            {"more-accurate": "fails"},
        ),
        Finding(
            f"""**A larger model can bear as many deletions.** When an adversary deletes a tenth
            of the images, the excess loss is {tenth.iloc[0]:.4f} with {tenth.index[0]} weights, and
            {tenth.iloc[-1]:.4f} with {tenth.index[-1]}.""",
            {"capacity": "holds"},
        ),
        Finding(
            f"""**One wild label makes forgetting slower than retraining, and robust training
            cures that.** On images, Algorithm 1 takes {one.steps["Algorithm 1"]:.0f} steps,
            retraining takes {one.steps["retraining"]:.0f}, and Algorithm 2 takes
            {one.steps["Algorithm 2"]:.0f}. On synthetic data, the two algorithms take
            {figure["Algorithm 1"]:.0f} and {figure["Algorithm 2"]:.0f} steps. The price is paid
            before the request: robust training takes several times as many steps as retraining,
            each with a sort.
            (Our first run leaves one of these claims inconclusive, only because every seed gave
            the same count, which leaves no spread to make an interval from.)""",
            dict.fromkeys(
                ["one-outlier", "one-outlier-needs-more", "plateau", "ten-times", "robust-saves"],
                "holds",
            ),
        ),
        Finding(
            f"""**With nearly half the labels wild, Algorithm 2's saving on images comes from how
            steps are counted.** Its count is {many.steps["Algorithm 2"]:.0f} steps, to retraining's
            {many.steps["retraining"]:.0f}. But it is truly close enough after
            {many.needed["Algorithm 2"]:.0f}, and retraining after {many.needed["retraining"]:.0f}.
            The likeliest reason is that trimming so many values biases the gradient.""",
            {"robust-saves-many": "holds", "robust-needs-fewer": "fails"},
        ),
    ]
