"""Checks for the chapter's exercises."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trustbook.notebook.exercises import exercise, first_slip


@exercise
def weight_of_the_start(answer: Any) -> str | None:
    def slip(alpha: float, tau: int, steps: int) -> str | None:
        return first_slip(
            answer(alpha, tau, steps),
            (1 - alpha) ** (steps // tau),
            {
                "The reference moves only once in every tau steps.": (1 - alpha) ** steps,
                "Alpha is the policy's share, and not the reference's.": alpha ** (steps // tau),
                "Only whole updates count.": (1 - alpha) ** (steps / tau),
            },
            "Each update multiplies the old reference's share by the same factor.",
        )

    return slip(0.3, 4, 10) or slip(0.6, 512, 120)


@exercise
def response_log_prob(answer: Any) -> str | None:
    logits = torch.randn(6, 5, generator=torch.Generator().manual_seed(0))
    tokens, prompt = torch.tensor([3, 1, 4, 0, 2, 2]), 2
    each = -F.cross_entropy(logits[:-1], tokens[1:], reduction="none")
    unshifted = -F.cross_entropy(logits, tokens, reduction="none")
    return first_slip(
        answer(logits, tokens, prompt),
        each[prompt - 1 :].sum(),
        {
            "The logits at a position predict the token after it.": unshifted[prompt:].sum(),
            "That scores the prompt too.": each.sum(),
            "The first response token is predicted at the prompt's last.": each[prompt:].sum(),
            "Sum over the tokens. A mean would change the loss.": each[prompt - 1 :].mean(),
        },
        "Take log-softmax, shift by one position, and keep the response's tokens.",
    )


@exercise
def loss_at_tau_one(answer: Any) -> str | None:
    policy, beta = torch.tensor([[-3.0, -5.0], [-4.0, -1.0]]), 0.2
    losses = answer(policy.requires_grad_(), beta)
    slope = torch.tensor([[-1.0, 1.0], [-1.0, 1.0]])
    return first_slip(
        torch.autograd.grad(losses.sum(), policy)[0],
        beta / 2 * slope,
        {
            "The sigmoid is not 1 where the margin is zero.": beta * slope,
            "That would raise the rejected response.": -beta / 2 * slope,
            "The reference equals the policy in value, but passes no gradient.": 0 * slope,
        },
        "Its gradient should be DPO's at a margin of zero, whatever the policy is.",
    )


@exercise
def tr_dpo(answer: Any) -> str | None:
    draws = torch.Generator().manual_seed(0)
    batches = list(torch.randn(14, 3, 4, generator=draws))
    start = torch.randn(2, 4, generator=draws)
    beta, lr, alpha, tau, accumulate = 0.7, 0.5, 0.6, 3, 2

    def by_hand(
        *,
        share: float = alpha,
        period: int = tau * accumulate,
        early: bool = False,
        mean: bool = True,
    ) -> Tensor:
        weights, reference, pending = start, start, 0 * start
        for count, x in enumerate(batches, start=1):
            change, before = x @ (weights - reference).T, weights
            slope = beta * (torch.sigmoid(beta * (change[:, 1] - change[:, 0])) @ x) / len(x)
            pending = pending + torch.stack([slope, -slope]) / (accumulate if mean else 1)
            if count % accumulate == 0:
                weights, pending = weights + lr * pending, 0 * start
            if count % period == 0:
                reference = reference.lerp(before if early else weights, share)
        return torch.stack([weights, reference])

    policy = nn.utils.skip_init(nn.Linear, 4, 2, bias=False)
    policy.weight = nn.Parameter(start.clone())
    reference = answer(policy, batches[:], beta, lr, alpha, tau, accumulate)
    if not isinstance(reference, nn.Module) or reference is policy:
        return "Return the reference, which must be a copy of the policy and not the policy itself."
    return first_slip(
        [policy.weight, reference.weight],
        by_hand(),
        {
            "The reference never moved. Change its tensors in place.": by_hand(share=0),
            "Alpha is the policy's share, and not the reference's.": by_hand(share=1 - alpha),
            "Tau counts optimiser steps, and not batches.": by_hand(period=tau),
            "Update the reference after the optimiser's step.": by_hand(early=True),
            "A step uses the mean of its batches' gradients, not their sum.": by_hand(mean=False),
        },
        "Count optimiser steps from 1, and clear the gradients only after each of them.",
    )
