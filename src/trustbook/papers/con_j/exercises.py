"""Checks for the chapter's exercises."""

from typing import Any

from trustbook.notebook.exercises import exercise, first_slip


@exercise
def pair_count(answer: Any) -> str | None:
    cases = [(4, 4, 0), (2, 3, 3), (0, 5, 3), (8, 0, 0)]
    return first_slip(
        [answer(*case) for case in cases],
        [4, 4, 1, 1],
        {
            "Every question also gets its hinted pair.": [3, 3, 0, 0],
            "There is a cap on right-wrong pairs.": [5, 4, 1, 1],
            "The hinted pair is always added, and is not a fallback.": [3, 3, 1, 1],
            "An unreadable judgment makes a pair too.": [4, 3, 1, 1],
            "An unreadable judgment needs a right one to be paired with.": [4, 4, 2, 1],
        },
        "Count the three kinds of pair separately.",
    )


@exercise
def consistent_accuracy(answer: Any) -> str | None:
    as_given, turned = [1, 1, 1, 2, 1, 2, 1, 1], [2, 1, 2, 1, 1, 2, 2, 1]
    return first_slip(
        answer(as_given, turned),
        100 * 3 / 8,
        {
            "Give it in percent.": 3 / 8,
            "That is plain accuracy. Both orders of a pair must be right.": 100 * 10 / 16,
            "That counts pairs that are consistently wrong too.": 100 * 4 / 8,
            "That looks at one order only.": 100 * 6 / 8,
        },
        "In the turned order, which verdict is the right one?",
    )


@exercise
def samples_needed(answer: Any) -> str | None:
    return first_slip(
        [answer(0.5, 0.1), answer(0.95, 0.1), answer(0.05, 0.5)],
        [5, 45, 14],
        {
            "Samples that are all wrong give no pair either.": [4, 45, 1],
            "Samples that are all right give no pair either.": [4, 1, 14],
            "With that many, the risk is still just too high.": [4, 44, 13],
        },
        "Raise K until the chance of no pair is at most the risk.",
    )


@exercise
def misremembered(answer: Any) -> str | None:
    dice = [[3, 2, 4], [3, 2, 1], [3, 2, 6], [1, 1, 1], [1, 1, 5], [4, 6, 1]]
    totals = [[3, 6, 3], [3, 6, 0], [3, 5, 4], [1, 3, 4], [1, 2, 0], [5, 4, 5]]
    found = [tuple(own) for own in answer(dice, totals)]
    if found == [(0, 4), (3, 2)]:
        return None
    slips = {
        "Sort the additions.": set(found) == {(0, 4), (3, 2)},
        "Totals are taken modulo 7.": (2, 5) in found,
        "Start each addition from the total that the judge wrote, and not from the true one. "
        "Otherwise one slip spoils every later step.": bool({(5, 4), (4, 6)} & set(found)),
        "An addition must be wrong more than half of the time.": (1, 1) in found,
        "The first die is an addition too, to a total of 0.": (0, 4) not in found,
    }
    otherwise = "For each (total, die), count how often it comes up and how often it is wrong."
    return next((message for message, made in slips.items() if made), otherwise)
