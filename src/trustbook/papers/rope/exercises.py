"""Checks for the chapter's exercises."""

import math
from typing import Any

import torch

from trustbook.notebook.exercises import exercise, first_slip
from trustbook.papers.rope.method import frequencies, rotate


@exercise
def mix_of_offsets(answer: Any) -> str | None:
    q, g = torch.linspace(-1, 2, 8).view(1, 8), frequencies(8, 100, 1)

    def keys(*offsets: int) -> torch.Tensor:
        return torch.stack([rotate(q, torch.tensor([r]), g) for r in offsets]).sum(dim=0)

    def slip(near: int, far: int) -> str | None:
        return first_slip(
            answer(q, near, far, g),
            keys(near, far),
            {
                "That key looks ahead. Being further back already turns it backwards.": (
                    keys(-near, -far)
                ),
                "Two rotations in a row aim at one distance, their sum.": keys(near + far),
                "Those are the right directions, at half the strength.": keys(near, far) / 2,
            },
            "The activation is linear in the key. What would you use for each distance alone?",
        )

    return slip(1, 5) or slip(2, 9)


@exercise
def first_repulsion(answer: Any) -> str | None:
    def slip(g: float) -> str | None:
        quarter, half, whole = (math.floor(turn * 2 * math.pi / g) + 1 for turn in (0.25, 0.5, 1))
        return first_slip(
            answer(g),
            quarter,
            {
                "There the activation is still just above zero.": quarter - 1,
                "Distances are whole numbers of tokens.": math.pi / 2 / g,
                "There the activation is at its lowest. It turned negative earlier.": half,
                "There the pair has come full circle.": whole,
            },
            "The activation is proportional to cos(r * g). Where does a cosine first cross zero?",
        )

    return slip(0.01) or slip(0.3)


@exercise
def from_neighbours(answer: Any) -> str | None:
    x = torch.arange(24.0).view(3, 8)
    return first_slip(
        answer(x.clone()),
        x[:, [0, 2, 4, 6, 1, 3, 5, 7]],
        {
            "That converts in the other direction.": x[:, [0, 4, 1, 5, 2, 6, 3, 7]],
            "The coordinates of each pair are swapped, so it would turn backwards.": (
                x[:, [1, 3, 5, 7, 0, 2, 4, 6]]
            ),
            "Nothing has moved yet.": x,
        },
        "Pair k starts at 2k and 2k + 1, and must end at k and k + d/2, on the last axis.",
    )
