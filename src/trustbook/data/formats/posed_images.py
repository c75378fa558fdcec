"""Reading a NeRF scene: a `transforms.json` file, and the images that it lists."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, ValidationError

from trustbook.data.cache import DataError
from trustbook.data.formats.image_files import ENDINGS, ImageFiles
from trustbook.data.formats.lenses import Intrinsics, Lens, Number
from trustbook.data.formats.reading import excerpt, left_out

MOST_VIEWS, LONGEST_SIDE, MOST_MEGABYTES = 24, 400, 20
_Row = tuple[Number, Number, Number, Number]


class _Frame(Intrinsics):
    file_path: str
    mask_path: str | None = None
    transform_matrix: Annotated[list[_Row], Field(min_length=3, max_length=4)]


class _Transforms(Intrinsics):
    frames: Annotated[list[_Frame], Field(min_length=1, fail_fast=True)]


@dataclass(frozen=True)
class PosedImage:
    pixels: NDArray  # (height, width, 3), in [0, 1], on black
    alpha: NDArray  # (height, width), and 0 outside any mask
    view: NDArray  # from the world to a camera that looks along z, with y down
    lens: Lens

    def project(self, points: NDArray) -> NDArray:
        return self.lens.project(points @ self.view[:3, :3].T + self.view[:3, 3])


@dataclass(frozen=True)
class PosedImages:
    images: list[PosedImage]
    files: list[Path]  # that were read
    summary: list[str]


def read_transforms(path: Path) -> PosedImages:
    """Up to `MOST_VIEWS` frames, evenly spaced, each shrunk to `LONGEST_SIDE` if it is larger."""
    scene = _transforms(path)
    found = [(own, file) for own in scene.frames if (file := _find(path, own.file_path))]
    lost = next((own.file_path for own in scene.frames if not _find(path, own.file_path)), "")
    if not found:
        raise DataError(f"No image that {path} lists is there, such as {excerpt(lost, 200)}.")
    chosen = found[:: -(-len(found) // MOST_VIEWS)]
    stored, images, masks = ImageFiles([file for _, file in chosen]), [], []
    for frame, file in chosen:
        if mask := _mask_of(path, frame):
            masks.append(mask)
        try:
            images.append(
                _posed(stored.rgba(file, LONGEST_SIDE, upright=False), mask, frame, scene)
            )
        except ValueError as error:
            raise DataError(f"In {path.name}, for {excerpt(frame.file_path)}: {error}.") from error
    used = {name for frame, _ in chosen for name in frame.over(scene).stated}
    each = " Frames have values of their own." if any(own.stated for own, _ in chosen) else ""
    centred = "" if used & {"cx", "cy"} else " The principal point is taken as the middle."
    summary = [
        f"{path.name} gives {', '.join(sorted(used))}.{each}{centred}",
        *([f"mask_path hides the background of {len(masks)} images."] if masks else []),
        *stored.summary,
        *left_out(len(found) - len(chosen), f"of the frames, since {MOST_VIEWS} are enough"),
        *left_out(
            len(scene.frames) - len(found), f"of the frames, with no image, such as {excerpt(lost)}"
        ),
    ]
    return PosedImages(images, [*(file for _, file in chosen), *masks], summary)


def _transforms(path: Path) -> _Transforms:
    if path.stat().st_size > MOST_MEGABYTES * 1e6:
        raise DataError(f"{path} is over the limit of {MOST_MEGABYTES} MB for a scene's cameras.")
    content = path.read_bytes()
    try:
        return _Transforms.model_validate_json(
            content.decode(json.detect_encoding(content), "replace")
        )
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "its text"
        raise DataError(f"{path.name} is no NeRF scene. In {place}: {problem['msg']}.") from error


def _find(path: Path, written: str) -> Path | None:
    """The original scenes leave the ending off."""
    stem = path.parent / written.replace("\\", "/")
    names = (f"{stem}{ending}" for ending in ("", *ENDINGS))
    return next(map(Path, filter(os.path.isfile, names)), None)  # which never raises


def _mask_of(path: Path, frame: _Frame) -> Path | None:
    if not frame.mask_path:
        return None
    if not (mask := _find(path, frame.mask_path)):
        raise DataError(f"The mask {excerpt(frame.mask_path, 200)} of {path} is not there.")
    return mask


def _posed(image: Image.Image, mask: Path | None, frame: _Frame, scene: _Transforms) -> PosedImage:
    stored_size = image.info.get("stored size", image.size)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.BOX)
    pixels = np.asarray(image, dtype=np.float32) / 255
    alpha = pixels[..., 3] * (_coverage(mask, image.size) if mask else 1)
    lens = frame.over(scene).lens(stored_size, image.size)
    view = _view(np.array(frame.transform_matrix))
    return PosedImage(pixels[..., :3] * alpha[..., None], alpha, view, lens)


def _coverage(mask: Path, size: tuple[int, int]) -> NDArray:
    """Black or transparent is background. The object may be 255, or 1."""
    image = ImageFiles([mask]).rgba(mask, LONGEST_SIDE, upright=False)
    values = np.asarray(image.convert("RGBa"))[..., :3].max(axis=2)
    kept = Image.fromarray(values > values.max() // 2).convert("L")
    return np.asarray(kept.resize(size, Image.Resampling.BOX), dtype=np.float32) / 255


def _view(matrix: NDArray) -> NDArray:
    if len(matrix) == 4 and not np.allclose(matrix[3], [0, 0, 0, 1], atol=1e-4):
        raise ValueError("the last row of transform_matrix should be 0, 0, 0, 1. Is it transposed?")
    if np.linalg.matrix_rank(matrix[:3, :3], tol=1e-9) < 3:
        raise ValueError("transform_matrix cannot be inverted")
    return np.linalg.inv(np.vstack([matrix[:3], [0, 0, 0, 1]]) * [1, -1, -1, 1])
