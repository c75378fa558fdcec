"""One object as coloured points: from a PLY file, or carved from a NeRF scene."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trustbook.data.datasets.coloured_scans import Scan
from trustbook.data.formats.folders import files_in, require_small
from trustbook.data.formats.image_files import ENDINGS
from trustbook.data.formats.ply import read_ply
from trustbook.data.formats.posed_images import read_transforms
from trustbook.data.formats.reading import Reading, counted, left_out, listed, record_of
from trustbook.data.formats.silhouettes import carved
from trustbook.data.record import DataRecord
from trustbook.errors import UsageError

_RGB, _HARMONICS = ("red", "green", "blue"), ("f_dc_0", "f_dc_1", "f_dc_2")
_COLOURS = (_RGB, tuple(f"diffuse_{own}" for own in _RGB), ("r", "g", "b"), _HARMONICS)
_FIRST_HARMONIC = 0.5 / np.sqrt(np.pi)
_UP = "z is taken as up."


def read_coloured(path: Path) -> Reading[Scan]:
    """A PLY file, or a NeRF scene by its JSON file or its folder."""
    if path.is_dir():
        if not (found := sorted(path.glob("transforms*.json"), key=_preference)):
            raise UsageError(f"{path} holds no transforms.json. Or give a .ply file.")
        reading = _from_images(found[0])
        unread = [f"{file.name} is not read." for file in found[1:]]
        return replace(reading, summary=[*reading.summary, *unread])
    if path.suffix.lower() == ".json":
        return _from_images(path)
    if path.suffix.lower() != ".ply":
        raise UsageError(f"{path} should be a .ply file, or a NeRF scene's transforms.json.")
    return _from_ply(path)


def _preference(file: Path) -> tuple[bool, str]:
    return file.stem not in ("transforms", "transforms_train"), file.name


def _from_images(path: Path) -> Reading[Scan]:
    scene = read_transforms(path)
    scan, carving = carved(path, scene.images)
    return Reading(scan, _scene_record(path, scene.files), [*carving, *scene.summary, _UP])


def _scene_record(path: Path, used: list[Path]) -> DataRecord:
    """Of all the images in the scene's folder, or of those used if some lie elsewhere."""
    folder, used = path.parent, [Path(os.path.normpath(file)) for file in used]
    if all(folder in file.parents for file in used):
        return record_of(folder, [path, *files_in(folder, ENDINGS, "")[0]])
    record = record_of(Path(os.path.commonpath([path, *used])), [path, *used])
    return record.model_copy(update={"name": folder.name})


def _from_ply(path: Path) -> Reading[Scan]:
    require_small(path, [path])
    vertices = read_ply(str(path), path.read_bytes())
    names = vertices.dtype.names or ()
    if not (channels := next((own for own in _COLOURS if set(own) <= set(names)), None)):
        raise UsageError(
            f"The vertices of {path} have no property red, green and blue: only {listed(names)}."
        )
    points, colours = (np.stack([vertices[n] for n in own], axis=1) for own in ("xyz", channels))
    with np.errstate(all="ignore"):
        rows = np.flatnonzero(np.isfinite(np.c_[points, colours].astype(np.float32)).all(axis=1))
    distinct = rows[np.sort(np.unique(points[rows], axis=0, return_index=True)[1])]
    colours, scale = _from_0_to_1(path, colours[distinct], channels)
    unused = tuple(name for name in names if name not in (*"xyz", *channels))
    summary = [
        f"{counted(len(distinct), 'coloured point')}. {_UP}",
        f"Colours are {', '.join(channels)}, {scale}.",
        *([f"Properties that are not used: {listed(unused)}."] if unused else []),
        *left_out(len(points) - len(rows), "of the points, which are not finite"),
        *left_out(len(rows) - len(distinct), "of the points, which lie exactly on another"),
    ]
    return Reading(Scan(points[distinct].astype(float), colours), record_of(path), summary)


def _from_0_to_1(path: Path, colours: NDArray, channels: tuple[str, ...]) -> tuple[NDArray, str]:
    if channels == _HARMONICS:
        return (0.5 + _FIRST_HARMONIC * colours.astype(float)).clip(0, 1), "as Gaussian splats"
    if colours.dtype == np.int8:  # some writers say char for uchar
        colours = colours.view(np.uint8)
    darkest, brightest = float(colours.min(initial=0)), float(colours.max(initial=0))
    # Rendering and interpolation leave floats a little outside their range.
    slack = 0.5 if colours.dtype.kind == "f" else 0
    for white in (1, 255, 65535) if slack else (255, 65535):
        if -slack * white <= darkest and brightest <= (1 + slack) * white:
            return (colours.astype(float) / white).clip(0, 1), f"from 0 to {white:,}"
    raise UsageError(
        f"The colours of {path} run from {darkest:g} to {brightest:g}. "
        "They should run from 0 to 1, 255 or 65,535."
    )
