"""Parameters and profiles. The notebook's parameters cell says what each one means."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from trustbook.measuring.parameters import ChapterConfig, Several


class Config(ChapterConfig):
    n_seeds: PositiveInt = 7
    sigma0: NonNegativeFloat = 0.1
    spread: Annotated[float, Field(ge=0, lt=1)] = 0.1
    same_start: bool = True
    width: Annotated[int, Field(ge=8)] = 64
    image_side: Annotated[int, Field(ge=4, le=28)] = 14
    gammas: Several[PositiveFloat] = (0.0005, 0.005, 0.015, 0.05)
    lr: PositiveFloat = 0.01
    steps: PositiveInt = 600
    tasks: PositiveInt = 30
    task_steps: PositiveInt = 200
    task_lr: PositiveFloat = 0.02
    task_gamma: PositiveFloat = 0.005

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 2,
            "gammas": (0.0005, 0.05),
            "steps": 120,
            "tasks": 3,
            "task_steps": 40,
        },
        "full": {
            "n_seeds": 5,
            "lr": 0.003,
            "width": 256,
            "image_side": 28,
            "steps": 2000,
            "tasks": 80,
        },
    }

    @property
    def original_mnist(self) -> bool:
        return self.profile == "full" and self.data == "default"
