"""The predictors that are compared, and the three ways in which a latent model is tested."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from trustbook.measuring import arms
from trustbook.measuring.arms import Example
from trustbook.measuring.experiment import Row
from trustbook.papers.exoc.config import Config
from trustbook.papers.exoc.method import Objective

DRAW, MEAN, HIDDEN = "one draw, labels seen", "mean, labels seen", "mean, labels hidden"
ONE_HOT, EXOC_ONE_HOT = "Fair-K, one-hot", "EXOC, one-hot"
OTHER_GAMMA, FAST, NO_CONTROL_NODE = "EXOC, other γ", "EXOC, fast", "EXOC, fast, tied to Y"
RIVALS, REGRESSIONS = ("Fair-K", "CLAIRE"), ("Constant", "Full", "Unaware", "Residuals")
SIGNALS = (0, 0.25, 0.5, 0.75)
AUTHORS_LR, AUTHORS_FAIR_K_SHARE = 0.001, 0.75  # their code fits Fair-K for 12,000 steps of 16,000

_OF_LATENTS = {"one_hot", "steps", "latent_lr", "coefficient_lr", "schedule"}
_USED = {
    "EXOC": {*_OF_LATENTS, "gamma", "objective", "control_node"},
    "Fair-K": _OF_LATENTS,
    "CLAIRE": {"claire_steps", "claire_weight", "claire_lr"},
}


class Arm(arms.Arm):
    """Attributes:
    objective: None is the method's own.
    one_hot: Each race has a coefficient of its own, in place of one for the number 0, 1 or 2.
    control_node: False gives S″ the outcome itself as its mean, which is the paper's ablation.
    schedule: "ours" starts near the data and winds the rates down. "authors" starts the
        coefficients at zero, and keeps the rates.
    signal: Noise is added until this share of the variance of the regression's input is real.
    """

    model: Literal["EXOC", "Fair-K", "CLAIRE", "Constant", "Full", "Unaware", "Residuals"]
    objective: Objective | None = None
    gamma: NonNegativeFloat
    one_hot: bool = False
    control_node: bool = True
    steps: PositiveInt
    latent_lr: PositiveFloat
    coefficient_lr: PositiveFloat
    schedule: Literal["ours", "authors"] = "ours"
    claire_steps: PositiveInt
    claire_weight: NonNegativeFloat
    claire_lr: PositiveFloat
    signal: float = Field(default=1, ge=0, le=1)

    @property
    def label(self) -> Row:
        return {"arm": self.name, "gamma": self.gamma, "signal": self.signal}

    @property
    def title(self) -> str:
        if self.name == OTHER_GAMMA:
            return f"EXOC, γ = {self.gamma:g}"
        if self.name == FAST:
            return f"{FAST}, γ = {self.gamma:g}"
        return self.name if self.signal == 1 else f"{self.name}, signal = {self.signal:g}"

    @property
    def unused(self) -> set[str]:
        return set().union(*_USED.values()) - _USED.get(self.model, set())

    def examples(self, device: torch.device) -> dict[str, Example]:
        latents = torch.linspace(-1, 2, 12, device=device).view(2, 2, 3)
        given = {
            "elbo_loss": torch.tensor([9.0, 8.0], device=device, requires_grad=True),
            "auxiliary": latents[0].clone().requires_grad_(),
            "control": latents[1].square().requires_grad_(),
            "gamma": torch.tensor([1.2, 2.0], device=device),
        }
        return {"objective": Example(given, (2,), "one loss for each model")}


def usual_arm(config: Config, model: str, **changes: Any) -> Arm:
    """With the settings that were tuned for that model."""
    shared = ("steps", "coefficient_lr", "claire_steps", "claire_weight", "claire_lr")
    settings = {
        "name": model,
        "model": model,
        "gamma": config.gamma if model == "EXOC" else 0,
        "latent_lr": config.fair_k_latent_lr if model == "Fair-K" else config.latent_lr,
    }
    return Arm.model_validate(settings | {own: getattr(config, own) for own in shared} | changes)


def exoc_arms(config: Config, gammas: Iterable[float], **changes: Any) -> list[Arm]:
    """The one at the usual γ is named EXOC."""
    names = {gamma: "EXOC" if gamma == config.gamma else OTHER_GAMMA for gamma in gammas}
    return [usual_arm(config, "EXOC", name=names[own], gamma=own, **changes) for own in names]


def baseline_arms(config: Config) -> list[Arm]:
    noisy = [usual_arm(config, own, signal=signal) for own in RIVALS for signal in (*SIGNALS, 1)]
    return [*noisy, *(usual_arm(config, own) for own in REGRESSIONS)]


def law_arms(config: Config) -> list[Arm]:
    fast = partial(usual_arm, config, "EXOC", latent_lr=config.fast_latent_lr)
    return [
        *exoc_arms(config, config.gammas),
        *(fast(name=FAST, gamma=gamma) for gamma in config.gammas),
        fast(name=NO_CONTROL_NODE, control_node=False),
        *baseline_arms(config),
    ]


def simulator_arms(config: Config) -> list[Arm]:
    return [
        usual_arm(config, "EXOC"),
        usual_arm(config, "EXOC", name=EXOC_ONE_HOT, one_hot=True),
        usual_arm(config, "Fair-K", name=ONE_HOT, one_hot=True),
        *baseline_arms(config),
    ]


def adult_arms(config: Config) -> list[Arm]:
    """With the settings that were tuned for Adult. Fair-K's best was the same as for students."""
    settings = {
        "latent_lr": config.adult_latent_lr,
        "claire_weight": config.adult_claire_weight,
        "claire_lr": config.adult_claire_lr,
    }
    tuned = config.model_copy(update=settings)
    return [usual_arm(tuned, "EXOC"), *baseline_arms(tuned)]


def authors_arms(config: Config) -> list[Arm]:
    theirs = {"schedule": "authors", "latent_lr": AUTHORS_LR, "coefficient_lr": AUTHORS_LR}
    steps = config.authors_steps
    return [
        *exoc_arms(config, [config.gamma, max(config.gammas)], steps=steps, **theirs),
        usual_arm(config, "Fair-K", steps=round(AUTHORS_FAIR_K_SHARE * steps), **theirs),
        *(usual_arm(config, own) for own in REGRESSIONS),
    ]
