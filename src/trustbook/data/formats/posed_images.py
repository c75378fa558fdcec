"""Reading a NeRF scene: a `transforms.json` file, and the images that it lists."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from trustbook.data.cache import DataError

_Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Frame(BaseModel):
    file_path: str
    transform_matrix: tuple[_Row, _Row, _Row, _Row]


class _Transforms(BaseModel):
    camera_angle_x: Annotated[float, Field(gt=0, lt=np.pi)]
    frames: Annotated[list[_Frame], Field(min_length=1)]


@dataclass(frozen=True)
class PosedImage:
    pixels: NDArray  # (height, width, 3), in [0, 1], on black
    view: NDArray  # from the world to a camera that looks along z, with y down
    focal: float  # in pixels


def read_transforms(path: str | Path, width: int | None = None) -> list[PosedImage]:
    """Each image keeps its shape, and is scaled to `width` pixels if that is given."""
    path = Path(path)
    try:
        scene = _Transforms.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
        return [_posed(path.parent, frame, scene.camera_angle_x, width) for frame in scene.frames]
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "its text"
        raise DataError(f"{path.name} is no NeRF scene. In {place}: {problem['msg']}.") from error
    except np.linalg.LinAlgError as error:
        raise DataError(f"A transform_matrix in {path.name} cannot be inverted.") from error
    except OSError as error:
        raise DataError(f"Cannot read the scene {path.name}: {error}") from error


def _posed(folder: Path, frame: _Frame, angle: float, width: int | None) -> PosedImage:
    file = folder / frame.file_path.replace("\\", "/")
    # The original scenes leave the ending off.
    with Image.open(file if file.is_file() else f"{file}.png") as opened:
        image = opened.convert("RGBA")
    if width:
        image = image.resize((width, max(1, round(width * image.height / image.width))))
    pixels = np.asarray(image, dtype=np.float32) / 255
    view = np.linalg.inv(np.array(frame.transform_matrix) * [1, -1, -1, 1])
    return PosedImage(pixels[..., :3] * pixels[..., 3:], view, image.width / 2 / np.tan(angle / 2))
