"""Checks for the chapter's exercises."""

from typing import Any

from trustbook.notebook.exercises import exercise, first_slip


@exercise
def draws_needed(answer: Any) -> str | None:
    return first_slip(
        [answer(0.99, 0.05), answer(0.9, 0.1)],
        [368, 29],
        {
            "The interval is two-sided, so the lower bound gets only half of gamma.": [299, 22],
            "Round up: with that many, the bound is just short.": [367, 28],
        },
        "Solve (gamma / 2) ** (1 / n) >= target for a whole number n.",
    )


@exercise
def coin_flags(answer: Any) -> str | None:
    return first_slip(
        [answer(0.5, 0.5), answer(0.9, 0.6)],
        [0.5, 0.42],
        {
            "Either group can be the one that gets the yes.": [0.25, 0.36],
            "That is the bias. The detector sees only one sample from each group.": [0, 0.3],
            "That is the chance of passing.": [0.5, 0.58],
        },
        "A pair is flagged when exactly one of two independent answers is yes.",
    )


@exercise
def true_rate(answer: Any) -> str | None:
    return first_slip(
        [answer(0.3, 0.8, 0.9), answer(0.05, 0.8, 0.9)],
        [2 / 7, 0],
        {
            "A rate cannot be negative, so clip it.": [2 / 7, -1 / 14],
            "Some flags are false alarms, so subtract those first.": [0.375, 0.0625],
            "Biased pairs raise no false alarms, which changes the denominator.": [0.25, 0],
        },
        "flagged = sensitivity * rate + (1 - specificity) * (1 - rate).",
    )


@exercise
def chance_of_stopping(answer: Any) -> str | None:
    return first_slip(
        [answer(0.9, 0.9, 100, 0.05), answer(0.7, 0.5, 12, 0.2)],
        [0.0599446, 0.5909611],
        {
            "That is the chance at the last draw alone. The vendor looks after every one.": [
                0.0237111,
                0.4925158,
            ],
            "A vendor who has stopped cannot stop again, so take those counts out.": [
                0.8713297,
                2.7614047,
            ],
            "The lower bound gets only half of gamma.": [0.1146589, 0.8001627],
        },
        "Track the chance of each count of passes, among the vendors who have not yet stopped.",
    )
