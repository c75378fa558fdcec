"""Parameters and profiles. The notebook's parameters cell says what each one means."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from trustbook.measuring.parameters import ChapterConfig


class Config(ChapterConfig):
    n_seeds: PositiveInt = 6
    hider_seeds: PositiveInt = 6
    payload_seeds: PositiveInt = 4
    side: Annotated[int, Field(ge=16, le=1024)] = 64
    views: Annotated[int, Field(ge=6)] = 24
    points: Annotated[int, Field(ge=100)] = 20_000
    voxel: Annotated[float, Field(ge=0.01, le=1)] = 0.16
    offsets: PositiveInt = 10
    steps: PositiveInt = 400
    growths: PositiveInt = 5
    tau: PositiveFloat = 2e-3
    secret_every: PositiveInt = 16
    r_down: Annotated[float, Field(ge=1)] = 4
    stronger_r_down: Annotated[float, Field(ge=1)] = 16
    secret_weight: PositiveFloat = 10
    lr: PositiveFloat = 0.015
    private_opacity_lr: PositiveFloat = 0.008
    private_offset_lr: PositiveFloat = 0.003
    message_weight: PositiveFloat = 0.25
    hider_width: PositiveInt = 64
    hider_lr: PositiveFloat = 0.0007
    hider_point_rate: PositiveFloat = 1
    hider_tau: PositiveFloat = 2e-3
    hider_weight: PositiveFloat = 2

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 2,
            "hider_seeds": 2,
            "payload_seeds": 2,
            "side": 16,
            "views": 6,
            "points": 600,
            "voxel": 0.4,
            "offsets": 2,
            "steps": 12,
            "growths": 2,
            "secret_every": 2,
            "hider_width": 8,
        },
        "full": {
            "payload_seeds": 6,
            "side": 192,
            "views": 60,
            "points": 60_000,
            "voxel": 0.08,
            "steps": 1300,
            "growths": 10,
            "tau": 7e-4,
            "hider_tau": 7e-4,
        },
    }

    @property
    def packaged(self) -> bool:
        return self.profile == "smoke" or self.data == "packaged"
