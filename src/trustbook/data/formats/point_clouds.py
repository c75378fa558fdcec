"""The points of one scan: from PLY, or from the bare numbers of KITTI's and nuScenes' `.bin`."""

import numpy as np
from numpy.typing import NDArray

from trustbook.data.cache import DataError
from trustbook.data.formats.ply import read_ply

KITTI, NUSCENES = 4, 5  # numbers to a point
_WIDTHS, _SAMPLE = range(3, 9), 84_000
_FURTHEST, _FINEST = 1e7, 1e-12  # metres


def read_points(name: str, content: bytes) -> tuple[NDArray, str]:
    """(points, 3), not all of which need be finite, and the file's layout in words."""
    if name.lower().endswith(".ply"):
        vertices = read_ply(name, content)
        with np.errstate(all="ignore"):
            return np.stack([vertices[axis] for axis in "xyz"], axis=1).astype(np.float32), "PLY"
    if not name.lower().endswith(".bin"):
        raise DataError(f"{name} should be a scan that ends in .bin, or end in .ply.")
    for size in (4, 8):
        numbers = np.frombuffer(content, f"<f{size}", len(content) // size)
        width = _width(numbers[:_SAMPLE], NUSCENES if name.lower().endswith(".pcd.bin") else KITTI)
        points = numbers[: len(numbers) // width * width].reshape(-1, width)[:, :3]
        if not _are_distances(points[:_SAMPLE]):
            continue
        if len(content) % (size * width):
            raise DataError(f"{name} is cut off: its points take {size * width} bytes each.")
        known = {(4, KITTI): ", as in KITTI", (4, NUSCENES): ", as in nuScenes"}.get((size, width))
        with np.errstate(all="ignore"):
            return points.astype(np.float32), f"{width} float{8 * size} to a point{known or ''}"
    raise DataError(f"{name} is no scan: read as rows of floats, it does not hold distances.")


def _width(numbers: NDArray, usual: int) -> int:
    """The file does not state it. At the right one the columns differ most, and no others mix."""
    if len(numbers) < 10 * max(_WIDTHS):
        return usual
    _, places, counts = np.unique(np.abs(numbers), return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places]
    if not (spread := ranks.var()):
        return usual
    explained = {
        width: np.var([ranks[column::width].mean() for column in range(width)]) / spread
        for width in _WIDTHS
    }
    # A multiple of the right width does as well as it, and a little better by chance.
    enough = max(explained.values()) - 0.02 - 30 / len(numbers)
    return next(width for width in (usual, *_WIDTHS) if explained[width] >= enough)


def _are_distances(points: NDArray) -> bool:
    """Other bytes, read as floats, are often absurdly large or small."""
    sizes = np.abs(points[np.isfinite(points) & (points != 0)])
    return not len(sizes) or ((sizes > _FURTHEST) | (sizes < _FINEST)).mean() < 0.1
