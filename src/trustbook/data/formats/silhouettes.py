"""From posed images of an object to coloured points: the surface of its visual hull."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from trustbook.data.datasets.coloured_scans import Scan
from trustbook.data.formats.outlines import Outline, outline_of
from trustbook.data.formats.posed_images import PosedImage
from trustbook.data.formats.reading import counted, left_out
from trustbook.errors import UsageError

CELLS, FEWEST_VIEWS, LEAST_EXPLAINED = 96, 3, 0.7
_PATCHED = "Small patches of that colour within an outline are taken as part of the object."


@dataclass(frozen=True)
class _Hull:
    middle: NDArray
    reach: float  # half the side of its cube
    solid: NDArray  # (CELLS, CELLS, CELLS)

    @property
    def surface(self) -> NDArray:
        return self.solid & ~ndimage.binary_erosion(self.solid)

    def points(self, cells: NDArray) -> NDArray:
        return self.middle + self.reach * (np.argwhere(cells) * 2 / (CELLS - 1) - 1)


def carved(path: Path, images: Sequence[PosedImage]) -> tuple[Scan, list[str]]:
    """Keep what no image shows as background. Hollows are filled in, since no outline has them."""
    outlines = [own for own in map(outline_of, images) if own]
    if len(outlines) < FEWEST_VIEWS:
        raise UsageError(
            f"Carving needs {FEWEST_VIEWS} images of an object on a transparent, masked or plain "
            f"background, and {path} has {len(outlines)}. Or give its points, as a .ply file."
        )
    hull = _fitted(outlines, *_cube(path, outlines))
    explained = _explained(hull, outlines)
    if explained < LEAST_EXPLAINED:
        raise UsageError(
            f"The outlines in {path} do not fit one object: what they have in common fills "
            f"{explained:.0%} of them. Check its poses and intrinsics. If parts of the object "
            "have the background's colour, give the images transparency or a mask_path."
        )
    scan = _coloured(hull, [own.image for own in outlines])
    backgrounds = Counter(own.background for own in outlines)
    return scan, [
        f"{len(scan.points):,} points, carved from the outlines in {len(outlines)} images, "
        f"of which they fill {explained:.0%}.",
        *(f"The background is {own} in {counted(n, 'image')}." for own, n in backgrounds.items()),
        *([_PATCHED] if any(own.patched for own in outlines) else []),
        *left_out(len(images) - len(outlines), "of the images, in which no outline was found"),
    ]


def _cube(path: Path, outlines: Sequence[Outline]) -> tuple[NDArray, float]:
    """Round the point nearest to the rays through the outlines' middles, and as wide as a view."""
    poses = np.linalg.inv([own.image.view for own in outlines])
    pixels = [np.argwhere(own.inside).mean(axis=0)[::-1] + 0.5 for own in outlines]
    rays = [own.image.lens.towards(pixel) for own, pixel in zip(outlines, pixels, strict=True)]
    cameras, ahead = poses[:, :3, 3], np.einsum("nij,nj->ni", poses[:, :3, :3], rays)
    ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
    across = np.eye(3) - ahead[:, :, None] * ahead[:, None]
    if np.linalg.eigvalsh(across.mean(axis=0))[0] < 0.01:
        raise UsageError(f"The cameras of {path} all look one way. Carving needs several sides.")
    middle = np.linalg.solve(across.sum(axis=0), np.einsum("nij,nj->i", across, cameras))
    distances = ((middle - cameras) * ahead).sum(axis=1)
    if np.median(distances) <= 1e-9:
        raise UsageError(
            f"The cameras of {path} look away from each other. A transform_matrix should lead "
            "from a camera that looks along −z, with y up, to the world."
        )
    slopes = [(own.inside.shape[::-1] / own.image.lens.focal).max() / 2 for own in outlines]
    return middle, np.median(distances * np.minimum(slopes, 1))


def _fitted(outlines: Sequence[Outline], middle: NDArray, reach: float) -> _Hull:
    """Carved again if it reaches out of its cube, or is too small in it to show any detail."""
    hull = _carve(outlines, middle, reach)
    if hull.solid.sum() > hull.solid[1:-1, 1:-1, 1:-1].sum():
        hull = _carve(outlines, middle, 2 * reach)
    if len(points := hull.points(hull.solid)):
        size = np.ptp(points, axis=0).max() + 4 * hull.reach / CELLS
        if size < hull.reach:
            return _carve(outlines, (points.min(axis=0) + points.max(axis=0)) / 2, 0.7 * size)
    return hull


def _carve(outlines: Sequence[Outline], middle: NDArray, reach: float) -> _Hull:
    cube = _Hull(middle, reach, np.ones((CELLS,) * 3, bool))
    grid, kept, sightings = cube.points(cube.solid), np.arange(CELLS**3), np.zeros(CELLS**3)
    for outline in outlines:
        places = outline.image.project(grid[kept])
        seen = _in_frame(outline.image, places)
        # Where the frame cuts the object off, the image says nothing of what lies beyond.
        possible = np.full(len(kept), outline.is_cropped)
        # One pixel of the four around is enough, since a tight outline would cut in for good.
        possible[seen] = _at(outline.inside.astype(float), places[seen]) > 0
        sightings[kept] += seen
        kept = kept[possible]
    solid = np.zeros(CELLS**3, bool)
    solid[kept] = sightings[kept] >= max(FEWEST_VIEWS, len(outlines) / 3)
    return replace(cube, solid=solid.reshape((CELLS,) * 3))


def _explained(hull: _Hull, outlines: Sequence[Outline]) -> float:
    """The share of an outline that the hull fills, on average. Wrong cameras make it small."""
    points, shares = hull.points(hull.surface), []
    for outline in outlines:
        image, shadow = outline.image, np.zeros_like(outline.inside)
        places = image.project(points)
        columns, rows = places[_in_frame(image, places)].astype(int).T
        shadow[rows, columns] = True
        distance = float(np.linalg.norm(np.linalg.inv(image.view)[:3, 3] - hull.middle))
        cell = image.lens.focal.max() * 2 * hull.reach / CELLS / max(distance, 1e-9)
        shadow = ndimage.maximum_filter(shadow, 2 * min(int(cell), len(shadow)) + 3)
        shares.append(shadow[outline.inside].mean())
    return float(np.mean(shares))


def _coloured(hull: _Hull, images: Sequence[PosedImage]) -> Scan:
    """Each point of the surface takes its colour from the image that faces it most squarely."""
    surface = hull.surface
    slopes = np.gradient(ndimage.gaussian_filter(hull.solid.astype(float), 1.5))
    points, outwards = hull.points(surface), -np.stack([own[surface] for own in slopes], axis=1)
    colours, best = np.zeros_like(points), np.full(len(points), -np.inf)
    for image in images:
        towards, places = np.linalg.inv(image.view)[:3, 3] - hull.middle, image.project(points)
        facing = outwards @ towards / np.linalg.norm(towards)
        better = _in_frame(image, places) & (facing > best)
        best[better] = facing[better]
        channels = [_at(own, places[better]) for own in image.pixels.transpose(2, 0, 1)]
        colours[better] = np.stack(channels, axis=1)
    return Scan(points, colours)


def _in_frame(image: PosedImage, places: NDArray) -> NDArray:
    (x, y), (height, width) = places.T, image.alpha.shape
    return (x >= 0) & (x < width) & (y >= 0) & (y < height)


def _at(values: NDArray, places: NDArray) -> NDArray:
    return ndimage.map_coordinates(values, places.T[::-1] - 0.5, order=1, mode="nearest")
