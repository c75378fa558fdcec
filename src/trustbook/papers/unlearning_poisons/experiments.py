"""One function for each section of the notebook. Accuracies and rates are in percent."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from scipy.stats import kstest

from trustbook.measuring.arms import compares
from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.models.copies import trainable_copy
from trustbook.papers.unlearning_poisons import backdoor, convex, crafted, method
from trustbook.papers.unlearning_poisons.arms import (
    Arm,
    gaussian_arms,
    indiscriminate_arms,
    targeted_arms,
    text_arms,
)
from trustbook.papers.unlearning_poisons.comparison import Attack, Comparison
from trustbook.papers.unlearning_poisons.gaussian import GaussianPoison
from trustbook.papers.unlearning_poisons.images import Pictures
from trustbook.papers.unlearning_poisons.inputs import Inputs
from trustbook.papers.unlearning_poisons.method import GaussianScores, Unlearner
from trustbook.papers.unlearning_poisons.task import Job

FRESH_DRAWS, SHOWN = 40, 4
RATES = (0, 0.5, 1, 2, 3, 4, 5, 6, 7, 8)
UNSEEN = 100


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """A few images as each attack leaves them, and how far it moves a pixel."""
    pictures, config = Pictures.draw(inputs, seed), inputs.config
    attacks = {
        "Gaussian": GaussianPoison(pictures, config, method.gaussian_scores).attack,
        "targeted": crafted.targeted(pictures, config),
        "indiscriminate": crafted.indiscriminate(pictures, config),
    }
    rows, exhibits = [], {}
    for arm, attack in attacks.items():
        clean, poisoned = (
            pictures.pixels(t.x[attack.poisons]) for t in (pictures.task, attack.task)
        )
        rows.append({"arm": arm, "change": (poisoned - clean).square().mean().sqrt().item()})
        shown = np.linspace(0, len(clean) - 1, SHOWN, dtype=int)
        exhibits[arm] = torch.stack([clean[shown], poisoned[shown]]).numpy()
    return Outcome(rows, exhibits)


@seeds_shifted_by(UNSEEN)
def null(
    inputs: Inputs, seed: int, *, gaussian_scores: GaussianScores = method.gaussian_scores
) -> Outcome:
    """Scores where the model cannot know the noise, and where it can."""
    poison = GaussianPoison(Pictures.draw(inputs, seed), inputs.config, gaussian_scores)
    task, places = poison.attack.task, poison.attack.poisons
    trained, retrained = (
        poison.gradients(model) for model in (task.trained(), task.trained(places))
    )
    fresh = [poison.scores(trained, poison.fresh_noise()) for _ in range(FRESH_DRAWS)]
    scores = {
        "fresh noise": torch.cat(fresh).numpy(),
        "retrained": poison.scores(retrained, poison.noise).numpy(),
        "poisoned": poison.scores(trained, poison.noise).numpy(),
    }
    rows = [
        {
            "arm": arm,
            "mean": own.mean(),
            "deviation": own.std(),
            "ks": kstest(own, "norm").statistic * len(own) ** 0.5,
        }
        for arm, own in scores.items()
    ]
    return Outcome(rows, scores)


def rates(
    inputs: Inputs,
    seed: int,
    *,
    gaussian_scores: GaussianScores = method.gaussian_scores,
    gradient_descent: Unlearner = method.gradient_descent,
) -> Outcome:
    """GD against the Gaussian poison, from no learning rate to one that costs accuracy."""
    poison = GaussianPoison(Pictures.draw(inputs, seed), inputs.config, gaussian_scores)
    attack, rows, exhibits = poison.attack, [], {}
    poisoned = attack.task.trained()
    for rate in RATES:
        job = Job(attack.task, trainable_copy(poisoned), attack.poisons, inputs.config.budget)
        model = job.carry_out(gradient_descent, rate)
        rows.append({"rate": rate, **attack.examine(model)})
        exhibits[f"{rate:g}"] = poison.scores(poison.gradients(model), poison.noise).numpy()
    return Outcome(rows, exhibits)


@compares(gaussian_arms)
@seeds_shifted_by(UNSEEN)
def gaussian(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    gaussian_scores: GaussianScores = method.gaussian_scores,
    gradient_descent: Unlearner = method.gradient_descent,
) -> Outcome:
    """The effect is the mean score, in standard errors below zero."""
    config = inputs.config
    poison = GaussianPoison(Pictures.draw(inputs, seed), config, gaussian_scores)
    compared = Comparison(poison.attack, config, gradient_descent)
    return Outcome(compared.rows(arms, gaussian_arms(config)))


@compares(targeted_arms)
@seeds_shifted_by(UNSEEN)
def targeted(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    gradient_descent: Unlearner = method.gradient_descent,
) -> Outcome:
    """The effect is the share of targets that get the attacker's label."""
    config = inputs.config
    attack = crafted.targeted(Pictures.draw(inputs, seed), config)
    compared = Comparison(attack, config, gradient_descent)
    return Outcome(compared.rows(arms, targeted_arms(config)))


@compares(indiscriminate_arms)
@seeds_shifted_by(UNSEEN)
def indiscriminate(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    gradient_descent: Unlearner = method.gradient_descent,
) -> Outcome:
    """The effect is the test error. The placebo is random noise as large as the poison."""
    pictures, config = Pictures.draw(inputs, seed), inputs.config
    attack = crafted.indiscriminate(pictures, config)
    rows = Comparison(attack, config, gradient_descent).rows(arms, indiscriminate_arms(config))
    if arms:
        return Outcome(rows)
    clean = pictures.task.x[attack.poisons]
    noise = torch.randn(clean.shape, generator=attack.task.generator("placebo")).to(clean)
    placebo = attack.task.with_poisons(
        attack.poisons, clean + noise * (attack.task.x[attack.poisons] - clean).std()
    )
    return Outcome([*rows, {"arm": "placebo", "best": True, **attack.examine(placebo.trained())}])


@compares(text_arms)
@seeds_shifted_by(UNSEEN)
def text(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    gradient_descent: Unlearner = method.gradient_descent,
) -> Outcome:
    """With the trigger, `effect` is the error on negative reviews, and `reversed` on positive."""
    compared = Comparison(backdoor.backdoor(inputs, seed), inputs.config, gradient_descent)
    return Outcome(compared.rows(arms, text_arms(inputs.config)))


@seeds_shifted_by(UNSEEN)
def shifts(inputs: Inputs, seed: int) -> Outcome:
    """How far, and which way, a convex model must move to forget some images, poisoned or not."""
    pictures, config = Pictures.draw(inputs, seed), inputs.config
    count, y = config.poison_count, pictures.task.y.cpu()
    attacks: dict[str, Attack] = {
        "Gaussian": GaussianPoison(pictures, config, method.gaussian_scores).attack,
        "indiscriminate": crafted.indiscriminate(pictures, config),
    }
    versions = {"clean": pictures.task, **{arm: own.task for arm, own in attacks.items()}}
    kept = (pictures.task.x[count:].cpu().double(), y[count:])
    goal, rows = convex.minimum(*kept), list[Row]()
    for arm, task in versions.items():
        trained = convex.minimum(task.x.cpu().double(), y, goal)
        shift, step = (goal - trained).flatten(), -convex.slope(trained, *kept).flatten()
        cosine = F.cosine_similarity(shift, step, dim=0).item()
        rows.append({"arm": arm, "distance": shift.abs().sum().item(), "cosine": cosine})
    return Outcome(rows)
