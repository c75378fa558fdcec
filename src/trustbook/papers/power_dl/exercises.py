"""Checks for the chapter's exercises."""

import math
from typing import Any

import torch

from trustbook.notebook.exercises import exercise, first_slip


@exercise
def fluke_chance(answer: Any) -> str | None:
    def slip(n: int) -> str | None:
        once, upset = (1 - 1 / n) ** (n - 1), 1 / (1 + math.e)
        return first_slip(
            answer(n),
            once * upset,
            {
                "That is the chance of exactly one comparison. Who must win it?": once,
                "That has the better arm winning.": once * (1 - upset),
                "The rare comparison can be any one of the n.": once * upset / n,
                "Only n - 1 comparisons must be of the usual pair.": once * upset * (1 - 1 / n),
                "That is the limit for large n.": upset / math.e,
            },
            "Multiply a binomial probability by a Bradley-Terry one.",
        )

    return slip(3) or slip(10)


@exercise
def margin_gap(answer: Any) -> str | None:
    lengths, beta = torch.tensor([[2.0, 4.0], [5.0, 5.0], [10.0, 1.0]]), 0.5
    gap = 1 / lengths[:, 0] - 1 / lengths[:, 1]
    return first_slip(
        answer(lengths, beta),
        beta * gap,
        {
            "That is SimPO's margin minus POWER's.": -beta * gap,
            "β multiplies the whole reward, its constant included.": gap,
            "The weights are one over the lengths.": beta * (lengths[:, 0] - lengths[:, 1]),
        },
        "Expand βw(log π + 1) for both responses, and see what SimPO lacks.",
    )


@exercise
def final_margin(answer: Any) -> str | None:
    def simulated_margin(win_rate: float, share: float, gamma: float) -> float:
        d, q = 0.0, win_rate
        for _ in range(5000):
            excess = q - 1 / (1 + math.exp(-d))
            d, q = d + share * excess, q - gamma * excess
        return d

    def slip(win_rate: float, share: float, gamma: float) -> str | None:
        return first_slip(
            answer(win_rate, share, gamma),
            simulated_margin(win_rate, share, gamma),
            {
                "That is where fixed labels end.": math.log(win_rate / (1 - win_rate)),
                "That is the bound. The labels stop at σ(d), and not at zero.": share / gamma,
                "The labels stop at σ(d), which is above one half.": share
                * (win_rate - 0.5)
                / gamma,
                "That is the final q. Return d.": 1
                / (1 + math.exp(-simulated_margin(win_rate, share, gamma))),
            },
            "At rest q = σ(d), and γd + μq still has the value that it started with.",
        )

    return slip(0.9, 0.1, 0.1) or slip(0.7, 0.5, 0.05)
