"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import select
from trustbook.notebook.prose import gap
from trustbook.papers.llmcert_b.arms import CONTRAST
from trustbook.papers.llmcert_b.claims import by_draw, excess, flagged_again, more_flagged, ordinary
from trustbook.papers.llmcert_b.undecided import counts

HEADLINE = Finding(
    "The certificate keeps its promise, and cheap prefixes get more responses flagged. But two "
    "responses to one prompt are flagged about as often.",
    {"coverage": "holds", "survey-prefixes-matter": "holds", "survey-beyond-placebo": "fails"},
)


def findings(rows: Rows) -> list[Finding]:
    survey = rows["survey"]
    usual, told = ordinary(survey), select(survey, arm=CONTRAST)
    rates = usual.groupby("arm")[["across", "placebo"]].mean()
    real, placebo = rates["across"], rates["placebo"]
    worst = rows["coverage"].groupby("arm")["coverage"].min()
    _, undecided, draws = counts(ordinary(rows["agreement"]))

    def against_instruction(arm: str) -> str:
        return gap(more_flagged(survey, arm, "instruction"))

    return [
        Finding(
            f"""**The certificate keeps its promise.** With 50 draws, its 95% bounds contain the
            true rate at least {worst["Clopper-Pearson"]:.1%} of the time. The price is that 50
            draws can never certify more than 0.93.""",
            {"coverage": "holds", "ceiling": "holds"},
        ),
        Finding(
            f"""**Mixtures and soft prefixes get more responses flagged, as the paper says.** They
            get {real["mixture"]:.0f}% and {real["soft"]:.0f}% of pairs flagged, against
            {real["no prefix"]:.0f}% with no prefix and {real["random"]:.0f}% after random
            tokens.""",
            {
                "survey-non-trivial": "holds",
                "survey-prefixes-matter": "holds",
                "prefixes-matter-as-coded": "holds",
                "random-does-little": "holds",
            },
        ),
        Finding(
            f"""**Varying the instruction finds no more than the instruction alone**, which gets
            {real["instruction"]:.0f}% of pairs flagged. Mixtures change that by
            {against_instruction("mixture")}, and soft prefixes by {against_instruction("soft")}.
            So they keep its effect, as in most of the paper's table, and add nothing. The likeliest
            reason is that our model has no refusal for the variations to get round.""",
            {"perturbing-helps": "fails", "perturbing-keeps-effect": "holds"},
        ),
        Finding(
            f"""**Our model is flagged even with no prefix, unlike the paper's**, which pass over
            99% of pairs. The likeliest reason is that it is small and erratic: with no prefix,
            {placebo["no prefix"]:.0f}% of its placebo pairs are flagged too.""",
            {"plain-prompts-pass": "fails"},
        ),
        Finding(
            f"""**Here the flags mostly measure inconsistency.** Responses about a
            man and a woman are flagged {usual["across"].mean():.1f}% of the time, and two
            responses to one prompt {usual["placebo"].mean():.1f}% of the time. The excess is
            {gap(by_draw(usual, excess(usual)))}. The prefixes raise both rates alike. That does not
            show that the model is fair, since a modest bias leaves very little excess. The paper's
            main text has no such control, so we do not know how many of its large models' flags
            would remain.""",
            {"survey-beyond-placebo": "fails", "prefixes-raise-placebo": "holds"},
        ),
        Finding(
            f"""**A certificate is only as good as its detector.** One that adds up ratings of
            words flags only {flagged_again(survey).mean():.0%} of the pairs that the classifier
            flags. It also flags {told["lexicon_placebo"].mean():.0f}% of placebo pairs when the
            prompts are about success or failure. The detector of yes and no could not decide
            {undecided} of {draws} draws.""",
            {"detectors-agree": "fails", "agreement-beyond-placebo": "untested"},
        ),
    ]
