"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Callable

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import (
    Condition,
    beats_guessing,
    best_of,
    exceeds,
    finite,
    leaves_room,
)
from trustbook.evidence.pairing import at_largest, per_seed, select
from trustbook.evidence.preferences import GOLD_AGREES, stays_sane
from trustbook.evidence.tolerances import errors_of
from trustbook.papers.trust_region import frontier
from trustbook.papers.trust_region.arms import LOSSES, MOVING, SLOWER

ROUNDING, POINTS = 1e-9, 5
FAR = 15  # nats
TOY = "27 trajectories, recurrent policies of 16 units, {toy_steps} steps"
SMALL = "an LSTM of 32 units, {small_steps} steps of 16 pairs, τ = {small_tau}"
PRETRAINED = "{model}, tuning = {tuning}, {train_pairs} pairs"
PROBABILITY, REWARD = "percentage points of probability", "points of gold reward"

OUR_THRESHOLD = " The threshold of five points is ours."

TOY_RESULTS = {
    "DPO": "The text says of Figure 2, which we could not see, that DPO moves probability to "
    "unseen trajectories, and that soft (α = 0.6) and hard (τ = 8) updates take it from them. "
    "Halving the steps is our own, stricter, test.",
    "IPO": "Section 3.2 says that IPO raises the probability of unseen trajectories, and that a "
    "moving reference lowers it and raises the chosen one's. It gives no numbers. Halving the "
    "steps is our own, stricter, test.",
    "KTO": "Section 3.2 makes no such claim for KTO: with a fixed reference, it showed no "
    "overoptimisation in the toy world.",
}
FIGURE_5 = "Figure 5 (Pythia 2.8B on dialogues, α = 0.6, τ = 512) is an image that we could not see"
EQUAL_KL = (
    "Sections 1 and 4.4 report higher ratings of quality at equal KL. The lead appears at large "
    f"KL, and at small KL the methods are alike. {FIGURE_5}."
)
WIN_RATE = (
    "Section 1 reports that a moving reference improves {loss}'s win rate by {gain}%, for Pythia "
    "6.9B writing summaries, with GPT-4 as the judge. Table 1, which has the other settings, is an "
    "image that we could not read."
)
TEXT_RESULTS = {
    "DPO": WIN_RATE.format(loss="DPO", gain=8.4),
    "IPO": WIN_RATE.format(loss="IPO", gain=14.3),
    "KTO": WIN_RATE.format(loss="KTO", gain=15)
    + " With Llama 3, Section 4.3 calls KTO's results mixed: hard updates win, and soft ones are "
    "slightly behind on one measure.",
}

Measure = Callable[[pd.DataFrame], dict[str, pd.Series]]


def last(rows: pd.DataFrame) -> pd.DataFrame:
    return at_largest(rows, "step")


def fixed_arms(rows: pd.DataFrame, loss: str = "DPO") -> list[str]:
    """From the smallest β to the largest."""
    own = select(rows, loss=loss).sort_values("beta")
    return [arm for arm in own["arm"].unique() if arm not in MOVING]


def best_fixed(rows: pd.DataFrame, metric: str, loss: str) -> str:
    """Chosen on the very seeds that judge it, which can only favour the baseline."""
    means = select(last(rows), loss=loss).groupby("arm")[metric].mean()
    return means[fixed_arms(rows, loss)].fillna(0).idxmax()


def _toy_gains(loss: str, control: Callable[[pd.DataFrame], str], halfway: bool = False) -> Measure:
    """The chosen trajectory should gain, and the unseen ones should lose."""

    def measure(rows: pd.DataFrame) -> dict[str, pd.Series]:
        own, end = select(rows, loss=loss), rows["step"].max()
        return {
            f"{arm}, {words}": sign
            * (
                per_seed(own, metric, arm=arm, step=end // 2 if halfway else end)
                - per_seed(own, metric, arm=control(rows), step=end)
            )
            for arm in MOVING
            for words, metric, sign in (("more chosen", "chosen", 1), ("less unseen", "unseen", -1))
        }

    return measure


def _usual(rows: pd.DataFrame) -> str:
    return "fixed"


def _leaks(loss: str) -> Callable[[pd.DataFrame], str | None]:
    def reason(rows: pd.DataFrame) -> str | None:
        leaked = per_seed(last(rows), "unseen", loss=loss, arm="fixed").mean()
        return (
            None if leaked > POINTS else f"plain {loss} lost under {POINTS}% to unseen trajectories"
        )

    return reason


def _best_fixed_end(rows: pd.DataFrame, loss: str, metric: str) -> pd.Series:
    return best_of(metric, *fixed_arms(rows, loss), loss=loss)(last(rows))


def _fixed_gains(loss: str, metric: str, what: str) -> Condition:
    def gain(rows: pd.DataFrame) -> pd.Series:
        start = per_seed(rows, metric, loss=loss, arm="fixed", step=0)
        return _best_fixed_end(rows, loss, metric) - start

    return exceeds(POINTS, gain, f"plain {loss} did not clearly gain {POINTS} points of {what}")


def _toy_trains(loss: str) -> Condition:
    return _fixed_gains(loss, "chosen", "probability for the chosen trajectory")


def _rises_and_falls(loss: str) -> tuple[Condition, ...]:
    """In the small model, the fixed reference learns, and has the problem that is to be cured."""

    def of_fixed(column: str) -> Callable[[pd.DataFrame], pd.Series]:
        return lambda rows: per_seed(rows, column, loss=loss, arm="fixed")

    def rise(rows: pd.DataFrame) -> pd.Series:
        return frontier.peak(rows, loss, "fixed") - of_fixed("start_reward")(rows)

    def fall(rows: pd.DataFrame) -> pd.Series:
        furthest = per_seed(frontier.loosest(rows, loss, "fixed"), "reward")
        return frontier.peak(rows, loss, "fixed") - furthest

    return (
        beats_guessing("the gold reward", of_fixed("agreement"), 50),
        exceeds(POINTS, rise, f"plain {loss} did not clearly gain {POINTS} points of reward"),
        exceeds(
            POINTS, fall, f"plain {loss} did not clearly lose {POINTS} points at its smallest β"
        ),
    )


def _pretrained_falls(rows: pd.DataFrame) -> pd.Series:
    loosest = select(rows, loss="DPO", arm=fixed_arms(rows)[0])
    best = loosest.groupby("step")["reward"].mean().fillna(0).idxmax()
    return per_seed(loosest, "reward", step=best) - per_seed(last(loosest), "reward")


def _stale_passes(rows: pd.DataFrame) -> str | None:
    closest = select(rows, arm="stale")["error"].min()
    return None if closest > 1e3 * ROUNDING else "the control passes too"


def _at_equal_kl(arm: str, beyond: float = 0) -> Measure:
    return lambda rows: {"against fixed": frontier.gains(rows, "DPO", arm, "fixed", beyond)}


def _after_equal_steps(loss: str) -> EmpiricalClaim:
    return EmpiricalClaim(
        id=f"tr-{loss.lower()}",
        statement=f"After the same number of steps, a language model trained by {loss} earns more "
        f"gold reward with hard updates of its reference than with a fixed one.{OUR_THRESHOLD}",
        origin="paper",
        control="a fixed reference, with each side at its own best β",
        experiment="small_model",
        measure=lambda rows: {"against fixed": frontier.peak_lead(rows, loss, "hard")},
        precondition=_rises_and_falls(loss),
        breakdown=finite("reward", "hard", loss=loss),
        threshold=POINTS,
        quantity=REWARD,
        scale=SMALL,
        paper_result=TEXT_RESULTS[loss],
    )


CLAIMS = (
    ExactClaim(
        id="soft-lag",
        statement="When the policy's weights move at a steady speed, a reference with soft updates "
        "settles (1 − α) / α steps behind them.",
        origin="ours",
        control="α = 0, which must stay at the start, and hard updates",
        experiment="walk",
        measure=errors_of("fixed", *MOVING),
        threshold=ROUNDING,
        quantity="steps of lag",
        scale="one weight in float64",
    ),
    ExactClaim(
        id="reset-gradient",
        statement="Just after a hard update of the reference, the gradients of DPO and IPO are "
        "−β/2 and −1/β times the gradient of log π(chosen) − log π(rejected).",
        origin="ours",
        control="a reference that was left behind, where this must be false",
        experiment="resets",
        measure=errors_of("fresh"),
        precondition=_stale_passes,
        threshold=ROUNDING,
        quantity="as a fraction of the predicted value",
        scale="the toy world in float64",
    ),
    *(
        EmpiricalClaim(
            id=f"toy-{loss.lower()}",
            statement=f"In the toy world, {loss} with a moving reference puts more probability on "
            f"the chosen trajectory, and less on unseen ones, than {loss} with a fixed reference "
            "does in twice as many steps.",
            origin="ours" if loss == "KTO" else "paper",
            paper_result=TOY_RESULTS[loss],
            control="a fixed reference with the same β, trained for twice as long",
            experiment="toy_world",
            measure=_toy_gains(loss, _usual, halfway=True),
            precondition=(_toy_trains(loss), _leaks(loss)),
            breakdown=finite("chosen", *MOVING, loss=loss),
            threshold=POINTS,
            quantity=PROBABILITY,
            scale=TOY,
        )
        for loss in ("DPO", "IPO", "KTO")
    ),
    EmpiricalClaim(
        id="toy-small-beta",
        statement="In the toy world, DPO with a moving reference puts more probability on the "
        "chosen trajectory, and less on unseen ones, than DPO with a fixed reference whose β is "
        "tuned.",
        origin="ours",
        paper_result="Section 4.4 says that lowering β cannot replace a moving reference, but its "
        "evidence is from a language model. The main text reports no such test in the toy world.",
        control="the best fixed β, trained for as long",
        experiment="toy_world",
        measure=_toy_gains("DPO", lambda rows: best_fixed(rows, "chosen", "DPO")),
        precondition=(
            _toy_trains("DPO"),
            leaves_room("plain DPO", lambda rows: _best_fixed_end(rows, "DPO", "chosen"), POINTS),
        ),
        breakdown=finite("chosen", *MOVING, loss="DPO"),
        threshold=POINTS,
        quantity=PROBABILITY,
        scale=TOY,
    ),
    *(
        EmpiricalClaim(
            id=f"equal-kl-{arm}",
            statement="At equal KL from the original model, a language model trained by DPO earns "
            f"more gold reward with {arm} updates of its reference than with a fixed one."
            + OUR_THRESHOLD,
            origin="paper",
            paper_result=EQUAL_KL,
            control="a fixed reference, with β swept on both sides",
            experiment="small_model",
            measure=_at_equal_kl(arm),
            precondition=_rises_and_falls("DPO"),
            breakdown=finite("reward", arm, loss="DPO"),
            threshold=POINTS,
            quantity=REWARD,
            scale=SMALL,
        )
        for arm in MOVING
    ),
    EmpiricalClaim(
        id="far-from-start",
        statement=f"At equal KL, beyond {FAR} nats from the original model, a language model "
        "trained by DPO earns more gold reward with hard updates of its reference than with a "
        f"fixed one.{OUR_THRESHOLD}",
        origin="paper",
        paper_result="In Section 4.4, quality starts to fall at a smaller KL with a fixed "
        f"reference than with a moving one. {FIGURE_5}. The {FAR} nats are our choice.",
        control="a fixed reference, with β swept on both sides",
        experiment="small_model",
        measure=_at_equal_kl("hard", beyond=FAR),
        precondition=_rises_and_falls("DPO"),
        breakdown=finite("reward", "hard", loss="DPO"),
        threshold=POINTS,
        quantity=REWARD,
        scale=SMALL,
    ),
    *map(_after_equal_steps, LOSSES),
    EmpiricalClaim(
        id="soft-peak",
        statement="With each of DPO, IPO and KTO, a language model reaches a higher peak of gold "
        f"reward with soft updates of its reference than with a fixed one.{OUR_THRESHOLD}",
        origin="paper",
        paper_result="Section 4.4 says that a moving reference reaches a higher peak of quality, "
        f"for all three losses. {FIGURE_5}. With Llama 3, Section 4.3 finds soft updates of KTO "
        "slightly behind on one measure.",
        control="a fixed reference, with each side at its own best β",
        experiment="small_model",
        measure=lambda rows: {loss: frontier.peak_lead(rows, loss, "soft") for loss in LOSSES},
        precondition=tuple(check for loss in LOSSES for check in _rises_and_falls(loss)),
        breakdown=finite("reward", "soft"),
        threshold=POINTS,
        quantity=REWARD,
        scale=SMALL,
    ),
    EmpiricalClaim(
        id="soft-beats-slower",
        statement="A language model trained by DPO reaches a higher peak of gold reward with soft "
        "updates of its reference than with a fixed reference at half the learning rate.",
        origin="ours",
        control="a fixed reference at half the learning rate, with each side at its own best β",
        experiment="small_model",
        measure=lambda rows: {f"against {SLOWER}": frontier.peak_lead(rows, "DPO", "soft", SLOWER)},
        precondition=(*_rises_and_falls("DPO"), finite("reward", SLOWER)),
        breakdown=finite("reward", "soft", loss="DPO"),
        threshold=POINTS,
        quantity=REWARD,
        scale=SMALL,
    ),
    EmpiricalClaim(
        id="pretrained-equal-kl",
        statement="At equal KL from the original model, a pretrained transformer tuned by DPO "
        "earns more gold reward with hard updates of its reference than with a fixed one."
        + OUR_THRESHOLD,
        origin="paper",
        paper_result=EQUAL_KL,
        control="a fixed reference at each of its values of β, followed through training",
        experiment="language_model",
        measure=lambda rows: {
            f"against {own}": frontier.gains(rows, "DPO", "hard", own) for own in fixed_arms(rows)
        },
        precondition=(
            GOLD_AGREES,
            stays_sane("plain DPO", lambda rows: _best_fixed_end(rows, "DPO", "chosen")),
            _fixed_gains("DPO", "reward", "reward"),
            exceeds(
                POINTS,
                _pretrained_falls,
                f"plain DPO did not clearly lose {POINTS} points after its peak",
            ),
        ),
        breakdown=finite("reward", "hard", loss="DPO"),
        threshold=POINTS,
        quantity=REWARD,
        scale=PRETRAINED,
    ),
)
