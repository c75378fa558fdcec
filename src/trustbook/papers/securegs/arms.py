"""The ways of hiding an object that the chapter compares, as values."""

from dataclasses import replace
from typing import Annotated, ClassVar

import torch
from pydantic import Field, PositiveFloat, PositiveInt

from trustbook.measuring import arms
from trustbook.measuring.arms import Example
from trustbook.papers.securegs.config import Config
from trustbook.papers.securegs.method import (
    Accumulate,
    HiddenCentres,
    SecretRegion,
    Steps,
    Thresholds,
)
from trustbook.papers.securegs.scenes import IN_THE_OPEN, SUNK

OURS, STRONGER, SLOWING = "SecureGS", "stronger RDO", "slowing only"
NO_RDO, CLEAN, HIDER, DECOYS = "without RDO", "no secret", "GS-Hider", "random decoys"
_SETTINGS = ("lr", "tau", "secret_weight", "secret_every", "r_down")
_FUNCTIONS = ("hidden_centres", "accumulate", "secret_region", "thresholds")


class Arm(arms.Arm):
    """A function that is None is the method's own. The settings are those of `Config`.

    Attributes:
        places: Where the secret is put. Each place trains a model.
        hides: If not, it is Scaffold-GS, and one model is inspected in every place.
    """

    CONDITIONS: ClassVar[tuple[str, ...]] = ("places",)

    places: tuple[str, ...] = (IN_THE_OPEN, SUNK)
    hides: bool = True
    lr: PositiveFloat
    tau: PositiveFloat
    secret_weight: PositiveFloat
    secret_every: PositiveInt
    r_down: Annotated[float, Field(ge=1)]
    hidden_centres: HiddenCentres | None = None
    accumulate: Accumulate | None = None
    secret_region: SecretRegion | None = None
    thresholds: Thresholds | None = None

    @property
    def unused(self) -> set[str]:
        return set() if self.hides else {*_SETTINGS, *_FUNCTIONS} - {"lr", "tau", "accumulate"}

    def examples(self, device: torch.device) -> dict[str, Example]:
        points = torch.linspace(0, 1, 15, device=device).view(5, 3)
        offsets = points.new_ones(5, 2, 3).requires_grad_()
        summed = {"total": points[:, 0], "gradient_lengths": points[:, 1], "step": 4, "every": 2}
        boxed = {"centres": points, "region": points[1:3], "tau": self.tau, "r_down": self.r_down}
        return {
            "hidden_centres": Example(
                {"positions": points, "private_offsets": offsets}, (5, 2, 3), "each offset's point"
            ),
            "accumulate": Example(summed, (5,), "a total for each Gaussian"),
            "secret_region": Example({"grown": points, "radius": 0.5}, (2, 3), "two corners"),
            "thresholds": Example(boxed, (5,), "a threshold for each Gaussian"),
        }

    def config(self, usual: Config) -> Config:
        return usual.model_copy(update={name: getattr(self, name) for name in _SETTINGS})

    def steps(self, usual: Steps) -> Steps:
        return replace(usual, **{name: own for name in _FUNCTIONS if (own := getattr(self, name))})


def main_arms(config: Config) -> list[Arm]:
    usual = {name: getattr(config, name) for name in _SETTINGS}
    changes: dict[str, dict[str, object]] = {
        CLEAN: {"hides": False},
        NO_RDO: {"secret_every": 1, "r_down": 1},
        SLOWING: {"r_down": 1, "places": (SUNK,)},
        OURS: {},
        STRONGER: {"r_down": config.stronger_r_down, "places": (SUNK,)},
    }
    return [Arm.model_validate({"name": name} | usual | own) for name, own in changes.items()]
