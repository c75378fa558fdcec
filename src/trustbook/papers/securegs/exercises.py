"""Checks for the chapter's exercises."""

from typing import Any

import numpy as np

from trustbook.notebook.exercises import exercise, first_slip


@exercise
def pixel(answer: Any) -> str | None:
    return first_slip(
        answer(np.array([0.5, 0.4, 1]), np.array([1, 0.5, 0.2])),
        0.66,
        {
            "Nearer Gaussians take away some of the light.": 0.9,
            "The first Gaussian is the nearest.": 0.2,
            "A Gaussian does not shade itself.": 0.31,
        },
        "Keep track of the light that is left, which starts at 1.",
    )


@exercise
def reach_in_pixels(answer: Any) -> str | None:
    faintest = 1 / 255
    return first_slip(
        [answer(4, faintest * np.exp(2)), answer(9, faintest * np.exp(0.5))],
        [4, 3],
        {
            "The first argument is a variance, and not a deviation.": [8, 9],
            "The exponent has a factor of one half.": [8**0.5, 4.5**0.5],
            "Three deviations is too far for a faint Gaussian.": [6, 9],
        },
        "Solve opacity * exp(-d² / (2 * variance)) = 1 / 255 for d.",
    )


@exercise
def leakage(answer: Any) -> str | None:
    # The probes on the surface win 3, 2 and 0 of their pairs, and the last ties one.
    probes = np.array([[0.0, 0, 0], [4, 0, 0], [8, 0, 0], [12, 0, 0], [90, 0, 0], [99, 0, 0]])
    anchors = np.array([[0, 0.1, 0], [3.7, 0, 0], [4.3, 0, 0], [8, 0, 0.2], [12, 0.9, 0]])
    surface = np.array([[4, 0.1, 0], [8, 0, 0.1], [90, 0, 0], [12, 0.3, 0]])
    return first_slip(
        answer(anchors, probes, surface, 0.2, 0.5),
        100 * 5.5 / 9,
        {
            "Give a percentage.": 5.5 / 9,
            "Count the pairs in which the probe on the surface is the denser.": 100 * 3.5 / 9,
            "A tie counts as half a win, and not as none.": 100 * 5 / 9,
            "A tie counts as half a win, and not as a whole one.": 100 * 6 / 9,
            "Sum over all the anchors, and not just the nearest.": 100 * 4.5 / 9,
        },
        "Compare every probe on the surface with every probe off it, and average.",
    )


@exercise
def false_alarm(answer: Any) -> str | None:
    return first_slip(
        [answer(4, 3), answer(10, 8)],
        [5 / 16, 56 / 1024],
        {
            "That is exactly so many. Count the better matches too.": [4 / 16, 45 / 1024],
            "Include a match of exactly that many.": [1 / 16, 11 / 1024],
        },
        "The number of matching bits is binomial, with a probability of one half.",
    )
