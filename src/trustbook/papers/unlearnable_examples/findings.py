"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired, select
from trustbook.notebook.prose import gap
from trustbook.papers.unlearnable_examples.arms import (
    EQUAL_LOSS,
    MATCHED,
    POISONS,
    SHORTCUTS,
    WEAK_TAP,
)
from trustbook.papers.unlearnable_examples.experiments import LOW_LOSS

POINTS = "percentage points"

HEADLINE = Finding(
    "The unlearnable distance picks out poisoned images, which still teach a network other tasks.",
    {"ud-detects": "holds", "cross-task": "holds"},
)


def findings(rows: Rows) -> list[Finding]:
    means, tasks = (
        rows[name].groupby("arm").mean(numeric_only=True) for name in ("benchmark", "cross_task")
    )
    accuracy, ud = means["accuracy"], means["ud"]
    poisoned, shortcuts = accuracy[list(POISONS)], means.loc[list(SHORTCUTS)]
    lost = tasks.loc["clean"] - tasks.loc[list(SHORTCUTS)]
    carried = select(rows["paths"], weights=1).groupby("arm")["carried"].mean()
    absolute, relative = (
        10 ** paired(rows["one_loss"], own, MATCHED, EQUAL_LOSS, loss=LOW_LOSS).mean()
        for own in ("log_sal", "log_sal_relative")
    )
    by_jpeg = paired(rows["benchmark"], "accuracy", "LSP + JPEG", "LSP")
    return [
        Finding(
            f"""**Every poison does harm, and none makes the images unlearnable.** Accuracy falls
            from {accuracy["clean"]:.0f}% to between {poisoned.min():.0f}% and
            {poisoned.max():.0f}%, where guessing would score 10%.""",
            {"poisons-work": "holds"},
        ),
        Finding(
            f"""**On our convolutional network, UD picks out the shortcuts with either radius.** EM,
            LSP and OPS have a UD of at most
            {shortcuts["ud"].max():.2f} with the paper's radius, and at most
            {shortcuts["ud_relative"].max():.2f} with its code's. A second clean run has
            {ud["clean again"]:.2f} and {means["ud_relative"]["clean again"]:.2f}.""",
            {"ud-detects": "holds", "ud-detects-relative": "holds"},
        ),
        Finding(
            f"""**We cannot decide whether TAP keeps UD high, as the paper finds.** With twice the
            paper's bound and our 14 epochs, its UD is {ud["TAP"]:.2f}, against a second clean run's
            {ud["clean again"]:.2f}. In a trial with 8 epochs, the two were close. At the paper's
            bound, UD is {ud[WEAK_TAP]:.2f}, but accuracy falls by only
            {accuracy["clean"] - accuracy[WEAK_TAP]:.1f} {POINTS}.""",
            {"tap-escapes": "inconclusive", "tap-escapes-relative": "inconclusive"},
        ),
        Finding(
            f"""**JPEG undoes most of EM, and little of LSP.** It takes EM's accuracy from
            {accuracy["EM"]:.0f}% to {accuracy["EM + JPEG"]:.0f}%, and its UD from {ud["EM"]:.2f} to
            {ud["EM + JPEG"]:.2f}. It changes LSP's accuracy by {gap(by_jpeg, POINTS)}.""",
            {"jpeg-undoes-em": "holds", "jpeg-raises-ud": "holds", "jpeg-undoes-lsp": "fails"},
        ),
        Finding(
            f"""**At equal losses, a poisoned network is no flatter with the paper's radius.** At a
            loss of {LOW_LOSS:g}, LSP's SAL is {absolute:.2f} times the clean one, though with the
            code's relative radius it is {relative:.2f} times. Clean images get a UD of
            {ud[EQUAL_LOSS]:.2f} if we count only at LSP's low losses, which is not how the paper
            uses UD.""",
            {
                "low-ud-without-poison": "holds",
                "sal-beyond-loss": "fails",
                "sal-beyond-loss-interpolated": "fails",
            },
        ),
        Finding(
            f"""**Poisoned images still teach segmentation, as the paper says.** No poison takes
            more than {lost["overlap"].max():.1f} {POINTS} from a multi-task network's silhouettes,
            although EM was made against that task too. But ours are easy to draw. Unlike the
            paper's, our network loses
            {lost["accuracy"].min():.0f} to {lost["accuracy"].max():.0f} points on classification.
            We have not tested why.""",
            {"cross-task": "holds", "multi-task-classifies": "fails"},
        ),
        Finding(
            f"""**Whether a few weights carry a poison's effect depends on the poison.** In a linear
            classifier, 1% of the weights carry {carried["OPS"]:.0f}% of the departure from clean
            training under OPS, which the paper studies, and {carried["LSP"]:.0f}% under LSP.""",
            {"few-weights-ops": "holds", "few-weights-lsp": "fails"},
        ),
    ]
