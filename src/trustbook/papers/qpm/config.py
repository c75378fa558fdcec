"""Parameters and profiles. The notebook's parameters cell says what each one means."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from trustbook.measuring.parameters import ChapterConfig, Several

CLASSES = {"caltech": 50, "birds": 200, "digits": 10}


class Config(ChapterConfig):
    photographs: Literal["caltech", "birds"] = "caltech"
    images: Annotated[int, Field(ge=8)] = 40
    side: Annotated[int, Field(ge=48, le=448)] = 128
    model: Annotated[str, Field(min_length=1)] = "microsoft/resnet-18"
    tuning: Literal["last layer", "whole network"] = "last layer"
    features: Annotated[int, Field(ge=3, le=200)] = 30
    per_class: PositiveInt = 5
    other_sizes: Several[PositiveInt] = (2, 8)
    beta: NonNegativeFloat = 0.196
    dense_epochs: PositiveInt = 2
    dense_lr: PositiveFloat = 0.05
    sparse_epochs: PositiveInt = 12
    sparse_lr: PositiveFloat = 0.15
    nodes: PositiveInt = 200

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 2,
            "images": 12,
            "side": 64,
            "features": 8,
            "per_class": 3,
            "other_sizes": (2,),
            "dense_epochs": 1,
            "sparse_epochs": 2,
            "nodes": 5,
        },
        "full": {
            "n_seeds": 1,
            "photographs": "birds",
            "side": 224,
            "tuning": "whole network",
            "features": 50,
            "other_sizes": (3,),
            "dense_epochs": 5,
            "dense_lr": 1e-4,
            "sparse_epochs": 5,
            "sparse_lr": 1e-4,
        },
    }

    @property
    def collection(self) -> str:
        return "digits" if self.profile == "smoke" or self.data == "packaged" else self.photographs

    @model_validator(mode="after")
    def _enough_sets(self) -> Self:
        for size in (self.per_class, *self.other_sizes):
            if (sets := math.comb(self.features, size)) < (classes := CLASSES[self.collection]):
                raise ValueError(
                    f"{self.features} features make {sets} sets of {size}, and each of the "
                    f"{classes} classes needs its own"
                )
        return self
