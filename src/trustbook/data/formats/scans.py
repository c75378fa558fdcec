"""LiDAR scans, in groups that show different places."""

from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trustbook.data.formats.folders import files_in, require_small
from trustbook.data.formats.point_clouds import read_points
from trustbook.data.formats.reading import Reading, counted, left_out, record_of
from trustbook.errors import UsageError


def read_lidar(path: Path) -> Reading[list[list[NDArray]]]:
    """A subfolder is a place, and so is a loose file. One place is parted into its two sides."""
    files, others = files_in(path, (".bin", ".ply"), "") if path.is_dir() else ([path], [])
    require_small(path, files)
    found: dict[Path, list[NDArray]] = {}
    layouts, unmeasured = Counter[str](), 0
    for file in files:
        stored, layout = read_points(str(file), file.read_bytes())
        # Sensors write a beam that met nothing as NaN, or as the origin.
        points = stored[np.isfinite(stored).all(axis=1) & (stored != 0).any(axis=1)]
        if not len(points):
            raise UsageError(f"{file} holds no points.")
        layouts[layout] += 1
        unmeasured += len(stored) - len(points)
        found.setdefault(file.parent if path in file.parent.parents else file, []).append(points)
    places, sizes = list(found.values()), [len(scan) for own in found.values() for scan in own]
    summary = [
        f"{counted(len(sizes), 'scan')} of {counted(len(places), 'place')}: {sum(sizes):,} points.",
        *(f"{counted(count, 'file')} read as {layout}." for layout, count in layouts.items()),
        "Only x, y and z are used. They are taken as metres from the sensor, with z up.",
        *left_out(unmeasured, "of the points, which are not finite or lie at the origin"),
        *others,
    ]
    if len(places) == 1:
        places = [[own[sign * own[:, 1] > 1] for own in places[0]] for sign in (1, -1)]
        summary.append("Its two sides, beyond y = 1 and y = −1, stand in for two places.")
    return Reading(places, record_of(path, files if path.is_dir() else ()), summary)
