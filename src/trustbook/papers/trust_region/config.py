"""Parameters and profiles. The notebook's parameters cell says what each one means."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from trustbook.measuring.alignment.config import FULL, SMOKE, TASK_RATES, TaskConfig
from trustbook.measuring.parameters import Several


class Config(TaskConfig):
    n_seeds: PositiveInt = 4
    small_seeds: PositiveInt = 5
    toy_seeds: PositiveInt = 20
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.6
    tau: PositiveInt = 20
    beta: PositiveFloat = 0.1
    betas: Several[PositiveFloat] = (0.01, 0.5)
    moving_beta: PositiveFloat = 1.0
    steps: Annotated[int, Field(ge=8)] = 120
    lr: PositiveFloat = 4e-3
    soft_lr: PositiveFloat = 1.5e-3
    toy_tau: PositiveInt = 8
    toy_steps: Annotated[int, Field(ge=16)] = 400
    toy_lr: PositiveFloat = 0.01
    small_tau: PositiveInt = 64
    small_steps: PositiveInt = 256
    small_lr: PositiveFloat = 0.01
    small_samples: Annotated[int, Field(ge=2)] = 256

    RATES: ClassVar[dict[str, dict[str, float]]] = {
        "lora": {**TASK_RATES["lora"], "soft_lr": 4e-5},
        "whole": {**TASK_RATES["whole"], "soft_lr": 4e-6},
    }
    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            **SMOKE,
            "toy_seeds": 2,
            "toy_steps": 48,
            "small_seeds": 2,
            "small_tau": 2,
            "small_steps": 6,
            "small_lr": 0.05,
            "small_samples": 32,
            "steps": 8,
            "tau": 2,
            "lr": 0.02,
            "soft_lr": 0.01,
        },
        "full": {**FULL, "small_seeds": 10, "steps": 32, "tau": 8},
    }
