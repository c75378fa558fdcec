"""Checks for the chapter's exercises."""

from typing import Any

import numpy as np

from trustbook.notebook.exercises import exercise, first_slip


@exercise
def counterfactual(answer: Any) -> str | None:
    means = np.array([[3.0, 38.0], [2.5, 30.0], [3.2, 36.0]])
    return first_slip(
        answer(np.array([2.9, 35.0]), 1, 2, means),
        [3.6, 41.0],
        {
            "That is the new group's average person. Keep this person's own residual.": [3.2, 36.0],
            "The shift goes from the old group to the new one.": [2.2, 29.0],
            "That is the residual. Add the new group's mean.": [0.4, 5.0],
            "An intervention on race changes its descendants.": [2.9, 35.0],
        },
        "Find the residual under the old group, and add it to the new group's mean.",
    )


@exercise
def explained_by_draw(answer: Any) -> str | None:
    return first_slip(
        [answer(0.2, 0.5), answer(0.3, 0.1)],
        [0.1, 0.03],
        {
            "Regression shrinks its slope as the noise grows, and that costs only one factor.": [
                0.05,
                0.003,
            ],
            "That is the factor on the correlation. Square it.": [0.2 * 0.5**0.5, 0.3 * 0.1**0.5],
        },
        "The covariance with the outcome stays the same, and the variance grows by 1 / share.",
    )


@exercise
def noise_floor(answer: Any) -> str | None:
    return first_slip(
        [answer(0.3, 0.5, 2000), answer(0.6, 1.0, 100)],
        [2.5, 800],
        {
            "Both means are noisy, and their variances add.": [1.25, 400],
            "The unit of 0.003 is inside the square.": [0.0075, 2.4],
            "The expected difference is zero, but its square's is not.": [0, 0],
        },
        "The expected square of a difference with mean zero is its variance.",
    )


@exercise
def closed_form(answer: Any) -> str | None:
    means, loadings = np.array([[3.0, 1.0, 0.5], [1.0, -2.0, -0.5]]), np.array([1.0, 2.0, 0.5])
    variances, race = np.array([0.5, 4.0, 1.0]), np.repeat([0, 1], [3000, 1000])
    # K and the three noises, made exactly uncorrelated, with a mean of zero in each group.
    random = np.c_[np.eye(2)[race], np.random.default_rng(0).normal(size=(len(race), 4))]
    hidden = np.linalg.qr(random)[0][:, 2:] * len(race) ** 0.5
    table = means[race] + hidden[:, :1] * loadings + hidden[:, 1:] * variances**0.5
    features, groups = np.array([[4.0, 3.0], [2.0, 0.0], [0.0, -1.0]]), np.array([0, 1, 1])
    overall, weights = table.mean(axis=0), loadings[:2] / variances[:2]
    evidence, precision = (features - means[groups, :2]) @ weights, loadings[:2] @ weights
    from_k = loadings[2] * evidence / (1 + precision)
    unaware = loadings[2] * (features - overall[:2]) @ weights / (1 + precision)
    got = np.asarray(answer(table, race)(features, groups), dtype=float)
    slips = {
        "Adding the mean grade of the person's own group brings race back in.": means[groups, 2]
        + from_k,
        "The prior of K has a precision of 1. Add it to that of the features.": overall[2]
        + loadings[2] * evidence / precision,
        "Subtract the means of the person's own group from their features.": overall[2] + unaware,
        "That is K. Turn it into a grade.": from_k / loadings[2],
        "Add everybody's mean grade.": from_k,
    }
    # Either divisor of a covariance will do, so an answer that is near one of these is that one.
    known = [overall[2] + from_k, *slips.values()]
    near = (own for own in known if own.shape == got.shape and np.allclose(got, own, atol=2e-3))
    return first_slip(
        next(near, got),
        known[0],
        slips,
        "Take the covariance after subtracting each group's means, and weight each feature by its "
        "loading over the variance of its noise.",
    )
