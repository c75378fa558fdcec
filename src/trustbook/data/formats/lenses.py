"""A camera's intrinsics, as NeRF, Instant NGP and nerfstudio write them."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from pydantic import BaseModel, Field

Number = Annotated[float, Field(gt=-1e9, lt=1e9)]
_Length = Annotated[float, Field(gt=1e-3, lt=1e9)]
_Angle = Annotated[float, Field(gt=1e-6, lt=np.pi)]
_Model = Literal["OPENCV", "OPENCV_FISHEYE", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL"]


@dataclass(frozen=True)
class Lens:
    """OpenCV's two models. Pairs are (x, y), in pixels from the image's top left corner."""

    focal: NDArray
    centre: NDArray
    radial: tuple[float, ...] = (0,)
    tangential: tuple[float, float] = (0, 0)
    fisheye: bool = False

    def project(self, points: NDArray) -> NDArray:
        """From a camera that looks along z, with y down. NaN where the lens cannot see."""
        flat = points[:, :2] / np.where(points[:, 2:] > 1e-9, points[:, 2:], np.nan)
        slope = np.hypot(*flat.T).clip(min=1e-12)
        radius = np.arctan(slope) if self.fisheye else slope
        bend = Polynomial([0, 1, *(own for k in self.radial for own in (0, k))]).trim(1e-12)
        # Past its first peak, the polynomial would fold far points back into the image.
        turns = bend.deriv().roots().astype(complex)
        peaks = turns.real[(turns.imag == 0) & (turns.real > 0)]
        radius = np.where(radius < peaks.min(initial=np.inf), radius, np.nan)
        bent = flat * (bend(radius) / slope)[:, None]
        if any(self.tangential) and not self.fisheye:
            pull = np.array(self.tangential[::-1])
            bent += 2 * flat * (flat @ pull)[:, None] + slope[:, None] ** 2 * pull
        return bent * self.focal + self.centre

    def towards(self, pixel: NDArray) -> NDArray:
        """The direction in which a pixel looks, leaving distortion aside."""
        flat = (pixel - self.centre) / self.focal
        radius = np.hypot(*flat)
        return (
            np.r_[flat * np.sinc(radius / np.pi), np.cos(radius)]
            if self.fisheye
            else np.r_[flat, 1]
        )


class Intrinsics(BaseModel):
    """A scene's, or one frame's."""

    camera_model: _Model | None = None
    is_fisheye: bool | None = None
    camera_angle_x: _Angle | None = None
    camera_angle_y: _Angle | None = None
    fl_x: _Length | None = None
    fl_y: _Length | None = None
    cx: Number | None = None
    cy: Number | None = None
    w: _Length | None = None
    h: _Length | None = None
    k1: Number | None = None
    k2: Number | None = None
    k3: Number | None = None
    k4: Number | None = None
    p1: Number | None = None
    p2: Number | None = None

    def over(self, scene: "Intrinsics") -> "Intrinsics":
        """A frame's values win. So does its angle, over the scene's focal length."""
        theirs, own = scene.stated, self.stated
        if own.keys() & {"camera_angle_x", "camera_angle_y"}:
            theirs = {k: x for k, x in theirs.items() if not k.startswith(("fl_", "camera_angle"))}
        return Intrinsics(**theirs | own)

    @property
    def stated(self) -> dict:
        return self.model_dump(include=set(Intrinsics.model_fields), exclude_none=True)

    def lens(self, stored: tuple[int, int], wanted: tuple[int, int]) -> Lens:
        """For an image of the `stored` width and height, which is scaled to the `wanted` ones."""
        shrunk = self.w / stored[0] if self.w else self.h / stored[1] if self.h else 1
        width, height = self.w or shrunk * stored[0], self.h or shrunk * stored[1]
        if abs(height / shrunk - stored[1]) > 1.5 + 0.005 * stored[1]:
            raise ValueError(
                f"w and h are {width:g} × {height:g}, and the image is {stored[0]} × {stored[1]}"
            )
        x = self.fl_x or (self.camera_angle_x and width / 2 / np.tan(self.camera_angle_x / 2))
        y = self.fl_y or (self.camera_angle_y and height / 2 / np.tan(self.camera_angle_y / 2))
        if not (x or y):
            raise ValueError("neither it nor the scene has fl_x or camera_angle_x")
        centre = [
            width / 2 if self.cx is None else self.cx,
            height / 2 if self.cy is None else self.cy,
        ]
        scale = np.divide(wanted, (width, height))
        return Lens(
            scale * np.array([x or y, y or x]),
            scale * centre,
            tuple(k or 0 for k in (self.k1, self.k2, self.k3, self.k4)),
            (self.p1 or 0, self.p2 or 0),
            bool(self.is_fisheye) or self.camera_model == "OPENCV_FISHEYE",
        )
