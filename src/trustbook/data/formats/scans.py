"""LiDAR scans in groups that show different places, and coloured scans of one object."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trustbook.data.datasets.coloured_scans import Scan
from trustbook.data.formats.folders import files_in, require_small
from trustbook.data.formats.images import ENDINGS
from trustbook.data.formats.point_clouds import read_ply, read_points
from trustbook.data.formats.posed_images import read_transforms
from trustbook.data.formats.reading import Reading, counted, record_of
from trustbook.data.formats.silhouettes import carved
from trustbook.errors import UsageError

_COLOURS, _WIDTH = ("red", "green", "blue"), 160


def read_lidar(path: Path) -> Reading[list[list[NDArray]]]:
    """A subfolder is a place, and so is a loose file. One place is parted into its two sides."""
    files, others = files_in(path, (".bin", ".ply"), "") if path.is_dir() else ([path], [])
    require_small(path, files)
    found: dict[Path, list[NDArray]] = {}
    for file in files:
        if not len(points := read_points(str(file), file.read_bytes())):
            raise UsageError(f"{file} holds no points.")
        found.setdefault(file.parent if path in file.parent.parents else file, []).append(points)
    places, sizes = list(found.values()), [len(scan) for own in found.values() for scan in own]
    summary = [
        f"{counted(len(sizes), 'scan')} of {counted(len(places), 'place')}: {sum(sizes):,} points.",
        *others,
    ]
    if len(places) == 1:
        places = [[own[sign * own[:, 1] > 1] for own in places[0]] for sign in (1, -1)]
        summary.append("Its left and right sides stand in for two places.")
    return Reading(places, record_of(path, files if path.is_dir() else ()), summary)


def read_coloured(path: Path) -> Reading[Scan]:
    """A PLY file, or a NeRF scene by its JSON file or its folder."""
    if path.is_dir():
        if not (found := sorted(path.glob("transforms*.json"), key=_is_for_testing)):
            raise UsageError(f"{path} holds no transforms.json. Or give a .ply file.")
        path = found[0]
    if path.suffix.lower() == ".json":
        views = read_transforms(path, _WIDTH)
        scan = carved(path, views)
        record = record_of(path.parent, [path, *files_in(path.parent, ENDINGS, "")[0]])
        said = f"{len(scan.points):,} points, carved from the outlines in {len(views)} images."
        return Reading(scan, record, [said])
    if path.suffix.lower() != ".ply":
        raise UsageError(f"{path} should be a .ply file, or a NeRF scene's transforms.json.")
    require_small(path, [path])
    scan = _from_ply(path)
    return Reading(scan, record_of(path), [f"{len(scan.points):,} coloured points."])


def _is_for_testing(file: Path) -> bool:
    return file.stem not in ("transforms", "transforms_train")


def _from_ply(path: Path) -> Scan:
    vertices = read_ply(str(path), path.read_bytes())
    if missing := [own for own in (*"xyz", *_COLOURS) if own not in (vertices.dtype.names or ())]:
        raise UsageError(f"The vertices of {path} have no property {missing[0]}.")
    points, colours = (np.stack([vertices[n] for n in own], axis=1) for own in ("xyz", _COLOURS))
    brightest = 65535 if colours.max(initial=0) > 255 else 255 if colours.max(initial=0) > 1 else 1
    scan = Scan(points.astype(float), colours / brightest)
    return scan[np.isfinite(np.c_[scan.points, scan.colours]).all(axis=1)]
