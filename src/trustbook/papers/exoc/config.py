"""Parameters and profiles. The notebook's parameters cell says what each one means."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from trustbook.measuring.parameters import ChapterConfig, Several

Rows = Annotated[int, Field(ge=400, le=20_000)]


class Config(ChapterConfig):
    n_seeds: PositiveInt = 8
    authors_seeds: PositiveInt = 5
    students: Rows = 4000
    adults: Rows = 2400
    population: Annotated[int, Field(ge=400)] = 20_000
    test_share: Annotated[float, Field(ge=0.1, le=0.9)] = 0.5
    gamma: NonNegativeFloat = 1.2
    gammas: Several[NonNegativeFloat] = (0, 1, 1.2, 1.4, 1.6, 1.8, 2)
    steps: PositiveInt = 800
    latent_lr: PositiveFloat = 0.005
    fair_k_latent_lr: PositiveFloat = 0.0025
    fast_latent_lr: PositiveFloat = 0.04
    coefficient_lr: PositiveFloat = 0.01
    authors_steps: PositiveInt = 16_000
    claire_steps: PositiveInt = 1000
    claire_weight: NonNegativeFloat = 5
    claire_lr: PositiveFloat = 0.006
    adult_latent_lr: PositiveFloat = 2.56
    adult_claire_weight: NonNegativeFloat = 1.5
    adult_claire_lr: PositiveFloat = 0.002

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 2,
            "authors_seeds": 2,
            "students": 600,
            "adults": 600,
            "population": 1200,
            "gammas": (0, 1.2, 2),
            "steps": 40,
            "authors_steps": 20,
            "claire_steps": 20,
        },
        "full": {"students": 20_000, "adults": 20_000, "test_share": 0.2},
    }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if list(self.gammas) != sorted(set(self.gammas)):
            raise ValueError("gammas must be in increasing order")
        if self.gamma not in self.gammas:
            raise ValueError("gamma must be one of gammas")
        return self
