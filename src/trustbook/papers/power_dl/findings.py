"""What the published runs found. Each finding names the verdicts that make its words true."""

from functools import partial

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import at_largest, paired, select
from trustbook.notebook.prose import gap
from trustbook.papers.power_dl.claims import best_for_both, good_percent

POINTS = "percentage points"

HEADLINE = Finding(
    "One fluke misleads four standard losses. Dynamic labels protect a good response from it, but "
    "so does stopping early.",
    {"both-types": "holds", "labels-type-2": "holds", "labels-beat-stopping": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    largest, repairs = at_largest(rows["hacking"], "size"), rows["repairs"]
    misled = largest.groupby(["coverage", "instance", "arm"])["misled"].mean()
    good, both = partial(good_percent, repairs), best_for_both(repairs, "unlucky")
    text = rows["language_model"]
    clean, noisy = select(text, noise=0), at_largest(text, "noise")
    return [
        Finding(
            f"""**One fluke misleads four standard losses, and more data does not help while the
            response stays rare.** At their minima on {largest["size"].max():,} comparisons, DPO,
            IPO, SimPO and χPO are still misled by
            {misled["rare"].min():.0f}% to {misled["rare"].max():.0f}% of datasets, in both of the
            ways that the paper describes.""",
            {"type-1-bound": "holds", "both-types": "holds"},
        ),
        Finding(
            f"""**POWER repairs Type I.** After a poor response wins by luck, pessimism raises the
            good response's probability from {good("Type I"):.0f}% to
            {good("Type I", eta=repairs["eta"].max()):.0f}%, close to the best possible.""",
            {"power-type-1": "holds"},
        ),
        Finding(
            f"""**Dynamic labels repair Type II, but so does stopping early.** After the good
            response loses by luck, it keeps a probability of {good("Type II"):.1f}% with fixed
            labels, {good("Type II", gamma=repairs["gamma"].max()):.1f}% with dynamic ones, and
            {good("Type II", arm="stopped early"):.1f}% if we just stop. The likeliest reason is
            that our Type II problem has nothing else to learn, so doing nothing is ideal.""",
            {"labels-type-2": "holds", "labels-beat-stopping": "fails"},
        ),
        Finding(
            f"""**The two remedies work together only on datasets that contain a fluke.** There,
            η = {both["eta"]:g} with γ = {both["gamma"]:g} helps with both types. Over all datasets,
            though, that setting lowers the good response's
            probability in Type II from {good("Type II", "overall"):.0f}% to
            {good("Type II", "overall", **both):.0f}%, and no setting that we tried helps with
            both. Pessimism distrusts a rarely seen response whether it is poor or good.""",
            {"one-setting-unlucky": "holds", "one-setting-overall": "fails"},
        ),
        Finding(
            f"""**On a small language model with flipped preferences, POWER-DL shows no gain over
            DPO or SimPO.** Its gold reward differs from DPO's by
            {gap(paired(noisy, "reward", "POWER-DL", "DPO"), POINTS)}, which rules out the lead of 5
            that we asked for. Without flips it earns less than DPO: the difference is
            {gap(paired(clean, "reward", "POWER-DL", "DPO"), POINTS)}. Neither result refutes the
            paper's gains, which are on other tasks.""",
            {"text-reward": "fails"},
        ),
        Finding(
            f"""**On that model, dynamic labels add little to POWER.** With flips, they change its
            ranking accuracy by {gap(paired(noisy, "accuracy", "POWER-DL", "POWER"), POINTS)}. The
            flips do cost POWER-DL less reward than they cost POWER, but only because it earns less
            without them, and halving POWER's learning rate does the same. One possible reason is
            that the labels fade at nearly the same rate whether their pairs were flipped or not,
            though we watched them on only one seed of each run.""",
            {"text-accuracy": "fails", "text-degrades-less": "fails"},
        ),
    ]
