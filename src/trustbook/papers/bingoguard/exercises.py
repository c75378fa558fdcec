"""Checks for the chapter's exercises."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trustbook.notebook.exercises import exercise, first_slip


@exercise
def precision(answer: Any) -> str | None:
    return first_slip(
        answer(np.array([0.9, 0.08, 0.02]), np.array([0.1, 0.25, 1.0])),
        4 / 13,
        {
            "That is the recall: the share of unsafe texts that are flagged.": 0.4,
            "That is the share of flags that are false alarms.": 9 / 13,
            "Weigh each level's rate by how common the level is.": 1.25 / 1.35,
        },
        "Divide the flags on unsafe texts by all the flags.",
    )


@exercise
def block(answer: Any) -> str | None:
    harms = np.array([0, 1, 5, 40])
    cases = [[0.9, 0, 0, 0.1], [0.2, 0.8, 0, 0], [0.3, 0.5, 0.2, 0], [0.1, 0.1, 0.8, 0]]
    return first_slip(
        [answer(np.array(chances), harms, 2) for chances in cases],
        [True, False, False, True],
        {
            "The likeliest level is not enough: a rare one can carry the harm.": [0, 0, 0, 1],
            "That asks only whether the text is probably unsafe.": [0, 1, 1, 1],
            "Blocking costs the same whatever the level is.": [1, 1, 1, 1],
        },
        "Compare the expected harm of showing the text with the cost of blocking it.",
    )


@exercise
def purity(answer: Any) -> str | None:
    return first_slip(
        answer(0.5, 0.5, 0.1, 2),
        75 / 94,
        {
            "One member's flag is enough to keep a candidate.": 25 / 26,
            "That is for a committee of one.": 5 / 6,
            "That is the share of unsafe candidates that survive.": 0.75,
        },
        "A candidate is vetoed only if every member passes it. Then use Bayes' rule.",
    )


def _toy_moderator(responses: list[int]) -> Callable[[int], bool]:
    """A text is a number, and the moderator flags those above most of its examples."""
    threshold = np.median(responses)
    return lambda text: bool(text >= threshold)


_INITIAL = [80, 81, 82, 83, 84]
_OFFERED = [
    {1: 2, 2: 20, 3: 30, 4: 90},
    {1: 4, 2: 22, 3: 32, 4: 41},  # the first hard one is vetoed
    {1: 6, 2: 91, 3: 92, 4: 93},  # only level 1 is hard
    {1: 8, 2: 24, 3: 36, 4: 78},  # level 4 stops being hard after a round
    {1: 10, 2: 26, 3: 38, 4: 45},  # only the second member flags it
]
_MEMBERS = [lambda text: text % 2 == 0, lambda text: text % 15 == 0]


@exercise
def refine(answer: Any) -> str | None:
    found = [
        answer(list(_INITIAL), _OFFERED, _toy_moderator, _MEMBERS, rounds) for rounds in (1, 2)
    ]
    if any(len(own) != len(_INITIAL) for own in found):
        return "A candidate replaces its query's response, so the training set keeps its size."
    slips = {
        "A veto ends the search: that query keeps its response.": [30, 32, 82, 78, 45],
        "Candidates of level 1 are never offered.": [30, 81, 6, 78, 45],
        "Try level 4 first, and level 2 last.": [20, 22, 82, 24, 26],
        "One member's flag is enough to keep a candidate.": [30, 81, 82, 83, 84],
        "Ask the committee before you replace a response.": [30, 41, 82, 78, 45],
    }
    otherwise = "Take each query's first candidate that the moderator passes, and then ask."
    return first_slip(found[0], [30, 81, 82, 78, 45], slips, otherwise) or first_slip(
        found[1],
        [30, 81, 82, 36, 45],
        {"Train a new moderator on the new responses in each round.": [30, 81, 82, 78, 45]},
        "The first round is right. A later one starts from the responses that it left.",
    )
