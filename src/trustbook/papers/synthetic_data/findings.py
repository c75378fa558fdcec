"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import at_largest, per_seed
from trustbook.notebook.prose import gap
from trustbook.papers.synthetic_data.claims import (
    most_synthetic,
    oracles_gain,
    printed_errors,
    unverified_loss,
)

HEADLINE = Finding(
    "The accuracy that synthetic data brings can be predicted, but a gain needs a generator that "
    "knows something new.",
    {"predicted-accuracy": "holds", "needs-new-information": "holds"},
)


def findings(rows: Rows) -> list[Finding]:
    checked, swept, setting = rows["theory_check"], rows["penalty_sweep"], rows["papers_setting"]
    errors = checked["accuracy"] - checked["predicted_accuracy"]
    our_miss = errors.groupby([checked["case"], checked["p"]]).mean().abs().max()
    errors = swept["accuracy"] - swept["printed"]
    printed_miss = errors.groupby([swept["case"], swept["p"], swept["gamma"]]).mean().abs().max()
    own_setting_miss = printed_errors(setting, "true mean")["mean"].abs().max()
    images = rows["digits_linear"]
    linear, network, text = (
        own.groupby("arm")["accuracy"].mean()
        for own in (most_synthetic(images), rows["digits_network"], rows["film_reviews"])
    )
    poorer = per_seed(images, "accuracy", n_hat=100).mean()
    best = per_seed(at_largest(images, "n_hat"), "accuracy").mean()
    return [
        Finding(
            f"""**Accuracy can be predicted before any training, as the paper says.** In five
            Gaussian settings, the re-derived formulas are within {our_miss:.2f} percentage points
            of simulation.""",
            {"predicted-accuracy": "holds", "predicted-moments": "holds"},
        ),
        Finding(
            f"""**Two terms of the printed theorem need correcting, but their effect is small.** In
            three settings that we chose to show them, it misses by up to {printed_miss:.1f} points,
            under a light penalty. In the paper's own setting, with the true mean, it is within
            {own_setting_miss:.2f} points.""",
            {"printed-moments": "fails", "printed-accuracy": "holds"},
        ),
        Finding(
            f"""**The gain needs a generator that knows something new.** In the paper's setting, one
            that is given the true mean adds {oracles_gain(setting, "true mean").mean():.1f} points.
            With one fitted to the classifier's own points, as the paper's text defines it, the
            change is {gap(oracles_gain(setting, "own points"))}. The theorem treats the fitted mean
            as exact, which in many dimensions it is not.""",
            {"own-points-help": "fails", "needs-new-information": "holds"},
        ),
        Finding(
            """**Label noise has a critical value, and finite data makes the fall gradual.**
            Accuracy crosses 50% where half of the kept labels are wrong, and more steeply with more
            data.""",
            {"critical-noise": "holds", "smooth-transition": "holds"},
        ),
        Finding(
            f"""**On images, a little unverified data hurts, and verified data helps.** Adding as
            many unverified images as real ones costs a linear classifier
            {unverified_loss(images).mean():.1f} points. Many verified ones lift it from
            {linear["real only, tuned"]:.0f}% to {linear["oracle"]:.0f}%.""",
            {"unverified-hurts": "holds", "verified-helps": "holds"},
        ),
        Finding(
            f"""**A verifier cannot make up for a poor generator.** Behind the oracle, the linear
            classifier scores {poorer:.0f}% if the generator is fitted to 100 images, and
            {best:.0f}% with {images["n_hat"].max():,.0f}.""",
            {"better-generator-helps": "holds"},
        ),
        Finding(
            f"""**Verified data also helps where no formula applies.** A neural network on images
            goes from {network["real only, tuned"]:.1f}% to {network["oracle"]:.1f}% behind the
            oracle. A transformer on text goes from {text["real only, tuned"]:.1f}% to
            {text["imperfect verifier"]:.1f}% behind an imperfect verifier, though its writer may
            have read the test set.""",
            {"network": "holds", "language-model": "holds"},
        ),
    ]
