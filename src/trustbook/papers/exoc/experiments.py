"""One function for each section of the notebook."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from trustbook.measuring.arms import compares
from trustbook.measuring.experiment import Outcome, seeds_shifted_by
from trustbook.papers.exoc import graphs, method
from trustbook.papers.exoc.arms import (
    DRAW,
    HIDDEN,
    MEAN,
    Arm,
    adult_arms,
    authors_arms,
    law_arms,
    simulator_arms,
)
from trustbook.papers.exoc.comparison import compare_methods, regression_inputs
from trustbook.papers.exoc.inputs import Inputs
from trustbook.papers.exoc.method import NegativeElbo, Objective
from trustbook.papers.exoc.people import MEASURES

SHOWN, UNSEEN = 300, 300


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """Three regressions' predictions for simulated students, in the first two worlds."""
    split = inputs.simulated(seed)
    found = {
        arm: split.regress(*map(read, [split.train, *split.tests]))
        for arm, read in regression_inputs(split.train).items()
        if arm != "Constant"
    }
    rows = [{"arm": arm, "shift": (own[1] - own[2]).mean()} for arm, own in found.items()]
    return Outcome(rows, {arm: own[1:3, :SHOWN] for arm, own in found.items()})


def unaware_gap(inputs: Inputs, seed: int) -> Outcome:
    """Each person's change of prediction between two worlds, against w·α and against zero."""
    real, rows = inputs.simulator, []
    for name, simulator in {
        "": real,
        ", α = 0": replace(real, means=real.means[[0, 0, 0]]),
    }.items():
        table, worlds = simulator.draw(inputs.config.students, np.random.default_rng(seed))
        means = simulator.means[:, :2]
        for arm, subtracted in {"Unaware": 0 * means, "true residuals": means}.items():
            actual, first, second, _ = (
                np.c_[own[MEASURES[:2]] - subtracted[own["race"]], np.ones(len(own))]
                for own in (table, *worlds)
            )
            weights = np.linalg.lstsq(actual, table[graphs.OUTCOME])[0]
            gaps = second @ weights - first @ weights
            rows.append({"arm": arm + name, "error": np.abs(gaps).max()})
            if arm == "Unaware" and not name:
                expected = weights[:2] @ (means[1] - means[0])
                rows.append({"arm": "Unaware, less w·α", "error": np.abs(gaps - expected).max()})
    return Outcome(rows)


def control_term(inputs: Inputs, seed: int, *, objective: Objective = method.objective) -> Outcome:
    """Its value and gradient against the formula, on random latents. Errors are relative."""

    def undetached(loss: Tensor, auxiliary: Tensor, control: Tensor, gamma: Tensor) -> Tensor:
        distance = (auxiliary - control).square().mean()
        return loss + gamma * loss / (20 * distance + 1e-8) * distance

    latents = torch.tensor(np.random.default_rng(seed).normal(size=(2, 50)), requires_grad=True)
    loss, gamma, rows = latents.cosh().sum(), torch.tensor(1.2).double(), []
    size = gamma * loss.detach() / 20
    logarithmic = loss + size * (latents[0] - latents[1]).square().mean().log()
    (expected,) = torch.autograd.grad(logarithmic, latents, retain_graph=True)
    for arm, step in {"EXOC": objective, "no stop-gradient": undetached}.items():
        value = step(loss, latents[0], latents[1], gamma)
        (slope,) = torch.autograd.grad(value, latents, retain_graph=True)
        errors = [(value - loss) / size - 1, (slope - expected).norm() / expected.norm()]
        rows += [{"arm": arm, "error": error.item()} for error in errors]
    return Outcome(rows)


@seeds_shifted_by(UNSEEN)
@compares(law_arms)
def law(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    negative_elbo: NegativeElbo = method.negative_elbo,
    objective: Objective = method.objective,
) -> Outcome:
    arms, losses = arms or law_arms(inputs.config), (negative_elbo, objective)
    return compare_methods(arms, inputs.law(seed), inputs.graph, [DRAW, MEAN, HIDDEN], seed, losses)


@seeds_shifted_by(UNSEEN)
@compares(authors_arms)
def authors_schedule(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    negative_elbo: NegativeElbo = method.negative_elbo,
    objective: Objective = method.objective,
) -> Outcome:
    """Law School with the start, the learning rate and the steps of the authors' code."""
    arms, losses = arms or authors_arms(inputs.config), (negative_elbo, objective)
    return compare_methods(arms, inputs.law(seed), inputs.graph, [DRAW], seed, losses)


@seeds_shifted_by(UNSEEN)
@compares(simulator_arms)
def simulated(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    negative_elbo: NegativeElbo = method.negative_elbo,
    objective: Objective = method.objective,
) -> Outcome:
    """Nobody's other worlds are in the fit, so labels can only be hidden."""
    arms, losses = arms or simulator_arms(inputs.config), (negative_elbo, objective)
    return compare_methods(arms, inputs.simulated(seed), graphs.LAW, [HIDDEN], seed, losses)


@seeds_shifted_by(UNSEEN)
@compares(adult_arms)
def adult(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    negative_elbo: NegativeElbo = method.negative_elbo,
    objective: Objective = method.objective,
) -> Outcome:
    arms, losses = arms or adult_arms(inputs.config), (negative_elbo, objective)
    return compare_methods(arms, inputs.adult(seed), graphs.ADULT, [DRAW, HIDDEN], seed, losses)
