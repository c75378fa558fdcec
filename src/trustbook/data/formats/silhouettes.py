"""From posed images of an object to coloured points: the surface of its visual hull."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from trustbook.data.datasets.coloured_scans import Scan
from trustbook.data.formats.posed_images import PosedImage
from trustbook.errors import UsageError

CELLS, MOST_VIEWS = 96, 24


def carved(path: Path, views: Sequence[PosedImage]) -> Scan:
    """Keep what no image shows as background. Hollows are filled in, since no outline has them."""
    views = views[:: -(-len(views) // MOST_VIEWS)]
    if all(own.pixels.any(axis=2).mean() > 0.95 for own in views):
        raise UsageError(f"The images of {path} need a transparent or black background.")
    poses = np.linalg.inv([own.view for own in views])
    cameras, ahead = poses[:, :3, 3], poses[:, :3, 2]
    # The point nearest to every camera's axis.
    across = np.eye(3) - ahead[:, :, None] * ahead[:, None] / (ahead**2).sum(axis=1)[:, None, None]
    middle = np.linalg.lstsq(across.sum(axis=0), np.einsum("nij,nj->i", across, cameras))[0]
    distance = np.median(np.linalg.norm(cameras - middle, axis=1))
    reach = distance * views[0].pixels.shape[1] / 2 / views[0].focal
    grid = middle + reach * (np.indices((CELLS,) * 3).reshape(3, -1).T * 2 / (CELLS - 1) - 1)
    kept = np.arange(len(grid))
    for view in views:
        kept = kept[_colours(view, grid[kept]).any(axis=1)]
    if not len(kept):
        raise UsageError(f"The outlines in {path} have no point in common. Check its poses.")
    solid = np.isin(np.arange(len(grid)), kept).reshape((CELLS,) * 3)
    surface = solid & ~ndimage.binary_erosion(solid)
    slopes = np.gradient(ndimage.gaussian_filter(solid.astype(float), 1.5))
    points, outwards = grid[surface.ravel()], -np.stack([own[surface] for own in slopes], axis=1)
    facing, colours = (outwards @ (cameras - middle).T).argmax(axis=1), np.zeros_like(points)
    for i, view in enumerate(views):
        colours[facing == i] = _colours(view, points[facing == i])
    return Scan(points, colours)


def _colours(image: PosedImage, points: NDArray) -> NDArray:
    """Black outside the image, so the whole object must be in view."""
    seen = points @ image.view[:3, :3].T + image.view[:3, 3]
    size = np.array(image.pixels.shape[:2])
    places = image.focal * seen[:, [1, 0]] / seen[:, 2:].clip(min=1e-9) + size / 2
    rows, columns = (places.clip(-1, size) + 1).astype(int).T
    return np.pad(image.pixels, ((1, 1), (1, 1), (0, 0)))[rows, columns]
