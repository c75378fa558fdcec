"""One function for each section of the notebook."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from trustbook.measuring.experiment import Outcome, seeds_shifted_by
from trustbook.papers.exoc import graphs, method
from trustbook.papers.exoc.contest import compare_methods, regressions
from trustbook.papers.exoc.inputs import Inputs
from trustbook.papers.exoc.method import NegativeElbo, Objective
from trustbook.papers.exoc.people import MEASURES

SHOWN = 300


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """Three regressions' predictions for simulated students, in the first two worlds."""
    split = inputs.simulated(seed)
    found = {arm: own for arm, own in regressions(split).items() if arm != "Constant"}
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


def law(
    inputs: Inputs,
    seed: int,
    *,
    negative_elbo: NegativeElbo = method.negative_elbo,
    objective: Objective = method.objective,
) -> Outcome:
    config, losses = inputs.config, (negative_elbo, objective)
    return Outcome(
        compare_methods(inputs.law(seed), inputs.graph, config.gammas, config, seed, losses)
    )


def simulated(
    inputs: Inputs,
    seed: int,
    *,
    negative_elbo: NegativeElbo = method.negative_elbo,
    objective: Objective = method.objective,
) -> Outcome:
    config, losses = inputs.config, (negative_elbo, objective)
    split = inputs.simulated(seed)
    return Outcome(
        compare_methods(split, graphs.LAW, config.gammas, config, seed, losses, one_hot=True)
    )


@seeds_shifted_by(500)
def rematch(
    inputs: Inputs,
    seed: int,
    *,
    negative_elbo: NegativeElbo = method.negative_elbo,
    objective: Objective = method.objective,
) -> Outcome:
    """The simulator on other seeds, with each rival at the best of its own settings."""
    config, losses = inputs.config, (negative_elbo, objective)
    best = {"latent_lr": config.tuned_latent_lr, "claire_weight": config.tuned_claire_weight}
    split, rivals = inputs.simulated(seed), config.model_copy(update=best)
    return Outcome(
        compare_methods(split, graphs.LAW, [config.gamma], config, seed, losses, rivals=rivals)
    )


def adult(
    inputs: Inputs,
    seed: int,
    *,
    negative_elbo: NegativeElbo = method.negative_elbo,
    objective: Objective = method.objective,
) -> Outcome:
    """At the one γ, since this graph is slower."""
    config, losses = inputs.config, (negative_elbo, objective)
    return Outcome(
        compare_methods(inputs.adult(seed), graphs.ADULT, [config.gamma], config, seed, losses)
    )
