"""Checks for the chapter's exercises."""

from typing import Any

import torch

from trustbook.notebook.exercises import exercise, first_slip
from trustbook.papers.concretizer.sparse import Sites, eroded

Cell = tuple[int, ...]
_VOXELS = [(4, 4, 4), (5, 4, 4), (7, 5, 6), (9, 9, 9), (3, 8, 11), (4, 8, 11)]


@exercise
def candidates(answer: Any) -> str | None:
    return first_slip(
        [answer(*cell) for cell in [(4, 6, 8), (5, 6, 8), (5, 7, 9)]],
        [27, 45, 125],
        {
            "Those are the coarse sites. Now go back.": [1, 2, 8],
            "Two neighbouring coarse sites share some of their children.": [27, 54, 216],
            "An odd coordinate is within reach of two coarse ones.": [27, 27, 27],
        },
        "Work out one axis at a time, and multiply.",
    )


@exercise
def weight_of_easy(answer: Any) -> str | None:
    return first_slip(
        [answer(1000, 0.01, 0), answer(1000, 0.01, 2)],
        [14.49957, 0.00579983],
        {
            "The doubtful site's loss is scaled too.": [14.49957, 0.00144996],
            "The factor uses the probability of the wrong answer.": [14.49957, 56.8441],
        },
        "A site whose wrong answer has the probability w costs -w ** gamma * log(1 - w).",
    )


@exercise
def moved_guess(answer: Any) -> str | None:
    return first_slip(
        [answer(10, 0.1, 0), answer(10, 0.1, 50), answer(-4, 0.75, 4)],
        [1, 46, -2],
        {
            "An empty voxel now counts as a point at the new origin.": [1, 1, -3],
            "Give the answer in the old coordinates.": [1, -4, -6],
        },
        "Average the point and the origin, by how often each is the target.",
    )


@exercise
def round_trip(answer: Any) -> str | None:
    returned = answer(set(_VOXELS))
    if not isinstance(returned, tuple | list) or len(returned) != 3:
        return "Return three sets: the coarse sites, the candidates and the survivors."
    coarse, proposed, survivors = ({tuple(map(int, cell)) for cell in own} for own in returned)
    sites = Sites.of(torch.tensor(_VOXELS), (16, 16, 16))[0].coarser[0]
    if coarse < _cells(sites):
        return "Coarse sites are missing. An odd coordinate is within reach of two coarse ones."
    if coarse != _cells(sites):
        return "A coarse site o is active only if 2o + δ is a voxel, for some δ of -1, 0 and 1."
    if proposed != _cells(sites.finer[0]):
        return "Each coarse site o gives 27 candidates: 2o + δ, with -1, 0 or 1 along each axis."
    if survivors == proposed:
        return "Nothing was eroded. A survivor needs all of its coarse sites active, not just one."
    if not survivors >= set(_VOXELS):
        return "A true voxel was eroded. Test a candidate's coarse sites, and not its neighbours."
    if survivors != _cells(eroded(sites)):
        return "A candidate survives exactly when every coarse site that hears it is active."
    return None


def _cells(sites: Sites) -> set[Cell]:
    return set(map(tuple, sites.cells.tolist()))
