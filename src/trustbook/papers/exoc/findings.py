"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.notebook.prose import gap
from trustbook.papers.exoc.arms import DRAW, EXOC_ONE_HOT, HIDDEN, ONE_HOT
from trustbook.papers.exoc.claims import beyond_noise, swept, usual

HEADLINE = Finding(
    "Tuned, EXOC treats groups more alike than its rivals do, but is not more accurate.",
    {"fairer-than-rivals": "holds", "more-accurate-than-rivals": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    law, simulated = rows["law"], rows["simulated"]
    seen = usual(law, DRAW).groupby("arm")["disparity"].mean()
    error = usual(law, DRAW).groupby("arm")["rmse"].mean()
    real = beyond_noise(law, HIDDEN, "Fair-K", "disparity")
    moved = usual(simulated, HIDDEN).groupby("arm")["counterfactual"].mean()
    long = usual(rows["authors_schedule"], DRAW).groupby("arm")["disparity"].mean()
    right = usual(rows["adult"], DRAW).groupby("arm")["accuracy"].mean()
    fair_k, claire = (
        beyond_noise(simulated, HIDDEN, rival, "counterfactual") for rival in ("Fair-K", "CLAIRE")
    )
    return [
        Finding(
            f"""**In our tuned fits, EXOC has less disparity than its rivals, as the paper says.**
            Under the authors' protocol, on law students,
            it has {seen["EXOC"]:.2f}, against {seen["Fair-K"]:.2f} for Fair-K,
            {seen["CLAIRE"]:.2f} for CLAIRE and {seen["Unaware"]:.2f} for Unaware. On Adult it has
            less than both too, but CLAIRE with added noise offers a better trade.""",
            {
                "fairer-than-unaware": "holds",
                "fairer-than-rivals": "holds",
                "adult-fairer": "holds",
            },
        ),
        Finding(
            f"""**Under that protocol the paper finds it more accurate too, and our tuned fits
            do not.** On law students its
            error is {error["EXOC"]:.3f}, and Fair-K's {error["Fair-K"]:.3f}. On Adult it is
            {right["EXOC"]:.0f}% accurate, Fair-K {right["Fair-K"]:.0f}% and CLAIRE
            {right["CLAIRE"]:.0f}%. The likeliest reason is that its draws of *K* are noisier, which
            lowers disparity and accuracy together.""",
            {
                "keeps-accuracy": "holds",
                "more-accurate-than-rivals": "fails",
                "adult-more-accurate": "fails",
            },
        ),
        Finding(
            f"""**For individuals, it is a little fairer than Fair-K, and level with CLAIRE.** At
            the same error, its lead in counterfactual gap is {gap(fair_k, "grades", 3)} over
            Fair-K, and {gap(claire, "grades", 3)} over CLAIRE. On real students with labels
            hidden, its lead in disparity over Fair-K is
            {gap(real, "grades", 3)}, too near our
            threshold of 0.02 to decide.""",
            {
                "counterfactually-beats-fair-k": "holds",
                "counterfactually-beats-claire": "fails",
                "beats-noise-hidden": "inconclusive",
            },
        ),
        Finding(
            f"""**How race is coded matters more than the new nodes.** A coefficient for each race
            takes EXOC's counterfactual gap from {moved["EXOC"]:.2f} to {moved[EXOC_ONE_HOT]:.2f},
            and Fair-K's from {moved["Fair-K"]:.2f} to {moved[ONE_HOT]:.2f}. Subtracting each
            group's mean features leaves {moved["Residuals"]:.2f}.""",
            {"coding-matters": "holds"},
        ),
        Finding(
            f"""**γ trades accuracy for fairness only by making a draw noisier.** In fast fits
            scored as the authors' code scores them, raising it to 2 lowers the disparity by
            {-swept(law, "disparity", DRAW).mean():.2f}. With test labels hidden, it raises it by
            {swept(law, "disparity", HIDDEN).mean():.2f}. In tuned fits the control loss helps, but
            every weight from 1 to 2 acts alike.""",
            {
                "gamma-lowers-disparity": "holds",
                "gamma-costs-accuracy": "holds",
                "gamma-lowers-disparity-hidden": "fails",
                "gamma-lowers-disparity-tuned": "fails",
            },
        ),
        Finding(
            """**The code's protocol lets test grades into the prediction.** In fast fits, the mean
            of *K* then predicts better than all the features together, and a noisy draw hides
            it.""",
            {"labels-leak": "holds"},
        ),
        Finding(
            f"""**On the schedule of the authors' code, our EXOC is the least fair predictor.** Its
            disparity is {long["EXOC"]:.2f}, against {long["Fair-K"]:.2f} for Fair-K and
            {long["Full"]:.2f} for Full, and raising γ does not repair it. The likeliest reason is
            that its graph lets *K* stand for race.""",
            {"authors-schedule-beats-fair-k": "fails", "authors-schedule-gamma": "fails"},
        ),
    ]
