"""Checks for the chapter's exercises."""

from typing import Any

import numpy as np

from trustbook.notebook.exercises import exercise, first_slip


@exercise
def fewest_features(answer: Any) -> str | None:
    return first_slip(
        [answer(200, 5), answer(10, 2), answer(1000, 5)],
        [10, 5, 13],
        {
            "Exactly as many sets as classes is enough.": [10, 6, 13],
            "A class's features have no order.": [6, 4, 7],
            "Classes may share features, and differ only in the set.": [1000, 20, 5000],
        },
        "Find the least n for which n choose k is at least the number of classes.",
    )


@exercise
def margin(answer: Any) -> str | None:
    return first_slip(
        answer(np.array([3.0, 0.5, 2.0, -1.0, 7.0]), {0, 1, 2}, {0, 1, 3}),
        3,
        {
            "The second class's own feature counts against the first.": 1,
            "Subtract the second class's own feature, even though it is negative.": 2,
            "That is the first class's whole logit.": 5.5,
            "That is the second class's lead over the first.": -3,
        },
        "Only features that one class has, and the other lacks, are left in the difference.",
    )


@exercise
def product(answer: Any) -> str | None:
    return first_slip(
        [answer(*pair) for pair in [(0, 0), (0, 1), (1, 1), (0.5, 0.5), (0.75, 0.5)]],
        [0, 0, 1, 0, 0.25],
        {
            "That is the product itself. The solver sees only the linear rules.": [
                0,
                0,
                1,
                0.25,
                0.375,
            ],
            "y may not be negative.": [-1, 0, 1, 0, 0.25],
            "That is the upper bound. A penalty pushes y down.": [0, 0, 1, 0.5, 0.5],
        },
        "Take the least y that is at least 0, and at least first + second - 1.",
    )


@exercise
def select_pool(answer: Any) -> str | None:
    """Feature 0 suits both classes fairly well. Features 1 and 2 each suit one, and are alike."""
    gains, alike = np.array([[6.0, 9, 0, 0], [6, 0, 10, 4.5]]), np.zeros((4, 4))
    alike[1, 2] = alike[2, 1] = 1
    cases = [(0, 1), (2, 1), (6, 1), (0, 2)]
    return first_slip(
        [sorted(answer(gains, penalty * alike, 2, each)) for penalty, each in cases],
        [[1, 2], [1, 2], [0, 2], [0, 2]],
        {
            "That is the greedy pool. Go on to swap its features.": 4 * [[0, 2]],
            "The penalty on similar pairs is missing.": [[1, 2], [1, 2], [1, 2], [0, 2]],
            "The matrix holds each pair twice. Count it once.": [[1, 2], [0, 2], [0, 2], [0, 2]],
        },
        "Score a pool by each class's k largest gains in it, less each pair's penalty.",
    )
