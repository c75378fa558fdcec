"""Parameters and profiles. The notebook's parameters cell says what each one means."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from trustbook.measuring.parameters import PretrainedModelConfig, Several

CLASSES = {"caltech": 50, "birds": 200, "digits": 10}
_LEARNING_RATES = ("dense_lr", "sparse_lr", "sldd_lr", "qsenn_lr")
_RATES = {
    "last layer": {"dense_lr": 0.05, "sparse_lr": 0.2, "sldd_lr": 0.15, "qsenn_lr": 0.3},
    "lora": dict.fromkeys(_LEARNING_RATES, 1e-3),
    "whole network": dict.fromkeys(_LEARNING_RATES, 1e-4),
}


class Config(PretrainedModelConfig):
    photographs: Literal["caltech", "birds"] = "caltech"
    images: Annotated[int, Field(ge=8)] = 40
    side: Annotated[int, Field(ge=48, le=448)] = 128
    model: Annotated[str, Field(min_length=1)] = "microsoft/resnet-18"
    tuning: Literal["last layer", "lora", "whole network"] = "last layer"
    rank: PositiveInt = 16
    features: Annotated[int, Field(ge=3, le=200)] = 30
    per_class: PositiveInt = 5
    small_pool: Annotated[int, Field(ge=3, le=200)] = 12
    other_sizes: Several[PositiveInt] = (2,)
    beta: NonNegativeFloat = 0.196
    dense_epochs: PositiveInt = 2
    dense_lr: PositiveFloat = _RATES["last layer"]["dense_lr"]
    sparse_epochs: PositiveInt = 12
    sparse_lr: PositiveFloat = _RATES["last layer"]["sparse_lr"]
    locality_weight: NonNegativeFloat = 0.316
    sldd_lr: PositiveFloat = _RATES["last layer"]["sldd_lr"]
    sldd_surplus: Annotated[float, Field(ge=1)] = 3
    qsenn_lr: PositiveFloat = _RATES["last layer"]["qsenn_lr"]
    qsenn_penalty: Annotated[float, Field(gt=0, lt=1)] = 0.03
    nodes: PositiveInt = 200

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 2,
            "images": 12,
            "side": 64,
            "features": 8,
            "per_class": 3,
            "small_pool": 6,
            "dense_epochs": 1,
            "sparse_epochs": 2,
            "nodes": 5,
        },
        "full": {
            "photographs": "birds",
            "side": 112,
            "tuning": "whole network",
            "features": 50,
            "small_pool": 20,
            "other_sizes": (3,),
            "dense_epochs": 2,
            "sparse_epochs": 2,
            **_RATES["whole network"],
        },
    }

    @classmethod
    def resolve(cls, **given: Any) -> Self:
        """A tuning brings its own learning rates. The last layer's would wreck a whole network."""
        rates = _RATES.get(str(given.get("tuning")), {})
        return super().resolve(**given | {k: x for k, x in rates.items() if given.get(k) is None})

    @property
    def collection(self) -> str:
        return "digits" if self.profile == "smoke" or self.data == "packaged" else self.photographs

    def too_few_sets(self, classes: int) -> str | None:
        """Why some size cannot give each class a set of its own, if that is so."""
        sizes = [("features", size) for size in (self.per_class, *self.other_sizes)]
        for name, size in [*sizes, ("small_pool", self.per_class)]:
            if (sets := math.comb(pool := getattr(self, name), size)) < classes:
                return (
                    f"{pool} features make {sets} sets of {size}, and each of the {classes} "
                    f"classes needs its own. Raise {name}"
                )
        return None

    @model_validator(mode="after")
    def _enough_sets(self) -> Self:
        if reason := self.too_few_sets(CLASSES[self.collection]):
            raise ValueError(reason)
        return self
