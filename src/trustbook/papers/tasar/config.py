"""Parameters and profiles. The notebook's parameters cell says what each one means."""

import math
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from trustbook.measuring.parameters import ChapterConfig, Probability, Several


def _three_shares(weights: tuple[float, ...]) -> tuple[float, ...]:
    if len(weights) != 3 or not math.isclose(sum(weights), 1):
        raise ValueError("give three weights that add up to 1, such as 0.2,0.4,0.4")
    return weights


MotionWeights = Annotated[Several[Probability], AfterValidator(_three_shares)]


class Config(ChapterConfig):
    n_seeds: PositiveInt = 6
    epochs: PositiveInt = 15
    graph_widths: Several[PositiveInt] = (16, 32, 32)
    width: Annotated[int, Field(ge=4, multiple_of=4)] = 48
    clips: Annotated[int, Field(ge=2)] = 96
    epsilon: PositiveFloat = 0.02
    iterations: PositiveInt = 20
    plain_step: PositiveFloat = 0.22
    momentum_step: PositiveFloat = 1.4
    decay: Probability = 1
    smart_step: PositiveFloat = 0.2
    perceptual_weight: Probability = 0.25
    tasar_step: PositiveFloat = 0.25
    head_steps: Annotated[int, Field(ge=2)] = 300
    head_radius: NonNegativeFloat = 1
    head_samples: PositiveInt = 20
    head_noise: NonNegativeFloat = 0.06
    motion_weights: MotionWeights = (0.1, 0.45, 0.45)
    bandwidth: PositiveFloat = 32
    temperature: PositiveFloat = 2
    code_step: PositiveFloat = 0.25
    code_motion_weight: Probability = 0.75

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 2,
            "epochs": 4,
            "graph_widths": (8, 8),
            "width": 16,
            "clips": 24,
            "epsilon": 0.04,
            "iterations": 3,
            "head_steps": 10,
            "head_samples": 2,
        },
        "full": {
            "epochs": 60,
            "graph_widths": (64, 64, 64, 64, 128, 128, 128, 256, 256, 256),
            "width": 128,
            "clips": 128,
            "epsilon": 0.01,
            "iterations": 200,
            "code_step": 1,
            "code_motion_weight": 0.2,
        },
    }

    @property
    def packaged(self) -> bool:
        return self.profile == "smoke" or self.data == "packaged"
