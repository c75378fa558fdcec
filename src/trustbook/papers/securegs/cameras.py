"""Pinhole cameras that look along z, with x to the right and y down."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

DISTANCE, ELEVATION, ZOOM, LOOK_AT = 2.6, 0.4, 1.25, (0, 0, 0.4)


@dataclass(frozen=True)
class Camera:
    view: Tensor  # (4, 4), from the world to the camera
    focal: float  # in pixels
    width: int
    height: int

    @classmethod
    def on_ring(cls, angle: float, side: int, elevation: float = ELEVATION) -> "Camera":
        """Looking at the middle of a scene whose z is up."""
        back = np.cos(elevation) * np.array([np.cos(angle), np.sin(angle), np.tan(elevation)])
        right = np.array([-np.sin(angle), np.cos(angle), 0])
        view = np.eye(4)
        view[:3, :3] = right, np.cross(right, back), -back
        view[:3, 3] = -view[:3, :3] @ (LOOK_AT + DISTANCE * back)
        return cls(torch.tensor(view), ZOOM * side, side, side)

    @property
    def position(self) -> Tensor:
        return -self.view[:3, :3].T @ self.view[:3, 3]
