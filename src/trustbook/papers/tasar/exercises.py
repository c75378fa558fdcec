"""Checks for the chapter's exercises."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from trustbook.notebook.exercises import exercise, first_slip


@exercise
def class_weights(answer: Any) -> str | None:
    logits = 2 * np.log([6, 3, 1])
    return first_slip(
        answer(logits, 0, 2),
        [-0.2, 0.15, 0.05],
        {
            "The chain rule leaves a factor of 1 / temperature.": [-0.4, 0.3, 0.1],
            "The true class's weight is negative: its probability, less one.": [0.3, 0.15, 0.05],
            "Divide the logits before the softmax.": np.array([-10, 9, 1]) / 92,
        },
        "Start from the softmax of logits / temperature.",
    )


@exercise
def wave_coefficients(answer: Any) -> str | None:
    return first_slip(
        [answer(6), answer(4)],
        [[1, -1], [0, -1]],
        {
            "Move x[t-2] to the other side, with its sign.": [[1, 1], [0, 1]],
            "The two sines add up to twice the product.": [[0.5, -1], [0, -1]],
        },
        "Expand sin(θ + ω) + sin(θ - ω), with ω = 2π / period.",
    )


@exercise
def whole_chain(answer: Any) -> str | None:
    q, c, d = np.array([[1.0, 0, 2, 1], [5, 2, 1, 3], [7, 4, -1, 2]])
    return first_slip(
        answer(q, c, d),
        [10, 7, 5, 1],
        {
            "That is cut after two frames. Use the later totals, and not the later q.": [
                3,
                7,
                5,
                1,
            ],
            "A coefficient belongs to the frame that it predicts.": [72, 10, 3, 1],
        },
        "The total at t is q[t], plus what frames t + 1 and t + 2 pass back.",
    )


@exercise
def momentum_attack(answer: Any) -> str | None:
    waves = torch.arange(216.0, dtype=torch.float64).square().sin()
    clips, weights = waves[:144].view(6, 4, 2, 3), waves[144:].view(24, 3)
    limit, step, decay, steps = 0.25, 0.07, 0.6, 8
    # Some clips are fooled at once, some later, and some never.
    labels, margins = torch.arange(6) % 3, torch.tensor([3.0, 10, 15, 20, 40, 40])

    def network(x: torch.Tensor) -> torch.Tensor:
        change = (8 * x).sin() - (8 * clips).sin()
        return change.flatten(1) @ weights + margins[:, None] * F.one_hot(labels, 3)

    def attacked(
        kept: float = decay,
        over: tuple[int, ...] = (1, 2, 3),
        box: float = limit,
        stops: bool = True,
        up: int = 1,
    ) -> torch.Tensor:
        moved, total = clips, torch.zeros_like(clips)
        for _ in range(steps):
            logits = network(moved := moved.detach().requires_grad_())
            (slope,) = torch.autograd.grad(F.cross_entropy(logits, labels), moved)
            total = kept * total + slope / (slope.abs().mean(over, keepdim=True) if over else 1)
            going = ((logits.argmax(dim=1) == labels) | (not stops)).view(-1, 1, 1, 1)
            moved = (moved + up * step * going * total.sign()).clamp(clips - box, clips + box)
        return moved

    return first_slip(
        answer(network, clips.clone(), labels, limit, step, decay, steps),
        attacked(),
        {
            "The clips did not move. Return the attacked ones.": clips,
            "That lowers the loss. An attack climbs it.": attacked(up=-1),
            "The momentum is lost between steps.": attacked(kept=0),
            "The momentum should shrink by `decay` at each step.": attacked(kept=1),
            "Scale each gradient before you add it to the momentum.": attacked(over=()),
            "Scale each clip's gradient by its own mean size.": attacked(over=(0, 1, 2, 3)),
            "Some coordinates have moved by more than `limit`.": attacked(box=np.inf),
            "A clip that already fools the network must stay where it is.": attacked(stops=False),
        },
        "Before each step, ask which clips are fooled. Hold back their step, and nothing else.",
    )
