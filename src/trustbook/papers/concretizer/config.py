"""Parameters and profiles. The notebook's parameters cell says what each one means."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from trustbook.measuring.parameters import ChapterConfig, Probability, Several


class Config(ChapterConfig):
    n_seeds: PositiveInt = 6
    residual_seeds: PositiveInt = 4
    voxel: Annotated[float, Field(ge=0.02, le=1)] = 0.1
    side: Annotated[int, Field(ge=16, le=1024)] = 32
    height: Annotated[int, Field(ge=4, le=128)] = 24
    widths: Several[PositiveInt] = (8, 16, 32, 32)
    layers: PositiveInt = 1
    cut: PositiveInt = 2
    tolerance: PositiveFloat = 0.15
    train_crops: PositiveInt = 80
    tuning_crops: PositiveInt = 8
    test_crops: PositiveInt = 16
    backbone_steps: PositiveInt = 200
    steps: PositiveInt = 300
    block_steps: PositiveInt = 600
    lr: PositiveFloat = 0.01
    cross_entropy_lr: PositiveFloat = 0.03
    regression_lr: PositiveFloat = 0.0001
    alpha: Probability = 0.6
    end_to_end_alpha: Probability = 0.97
    small_beta: NonNegativeFloat = 0.01
    decoder_width: PositiveInt = 16

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 2,
            "residual_seeds": 2,
            "voxel": 0.2,
            "side": 24,
            "height": 16,
            "train_crops": 6,
            "tuning_crops": 1,
            "test_crops": 2,
            "backbone_steps": 20,
            "steps": 20,
            "block_steps": 30,
        },
        "full": {
            "residual_seeds": 6,
            "side": 64,
            "height": 32,
            "widths": (16, 32, 64, 64, 128),
            "layers": 2,
            "train_crops": 100,
            "backbone_steps": 1000,
            "steps": 1000,
            "block_steps": 2000,
            "lr": 0.005,
            "decoder_width": 32,
        },
    }

    @property
    def packaged(self) -> bool:
        return self.profile == "smoke" or self.data == "packaged"

    @property
    def depth(self) -> int:
        """How many times the backbone halves its grid."""
        return len(self.widths) - 1

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.side, self.side, self.height

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.cut > self.depth:
            raise ValueError(f"cut can be at most {self.depth}, one less than the number of widths")
        if self.side % 2**self.depth or self.height % 2**self.depth:
            raise ValueError(f"side and height must be multiples of {2**self.depth}")
        return self
