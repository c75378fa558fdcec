"""Which pixels of an image show the object: by its alpha, or else against a plain background."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from trustbook.data.formats.posed_images import PosedImage

# Differences of colour, out of 1: the most that a plain background varies, and the least that
# counts in a clean image and in a noisy one.
_PLAIN, _LEAST, _LEAST_IN_NOISE = 0.1, 1.5 / 255, 10 / 255
_RINGING, _RINGING_PIXELS, _LUMA = 0.3, 17, (0.299, 0.587, 0.114)
_LARGEST_PATCH = 0.1  # of an outline's area


@dataclass(frozen=True)
class Outline:
    image: PosedImage
    inside: NDArray  # (height, width), of booleans
    background: str
    patched: bool = False  # whether patches of the background's colour were taken as the object

    @property
    def is_cropped(self) -> bool:
        return bool(_border(self.inside).any())


def outline_of(image: PosedImage) -> Outline | None:
    """None if it shows no object, or has no background that can be told from one."""
    opaque = image.alpha >= image.alpha.max() / 2
    if _border(opaque).mean() < 0.7:  # a mask that leaves more than this only hides some detail
        outline = Outline(image, opaque, "transparent or masked")
    else:
        colour = np.median(_border(image.pixels), axis=0)
        inside = _unlike(image, colour)
        patches = _small_gaps(inside)
        outline = Outline(image, inside | patches, _named(colour), bool(patches.any()))
    return outline if 0 < outline.inside.mean() < 0.95 else None


def _unlike(image: PosedImage, colour: NDArray) -> NDArray:
    difference = image.pixels - colour
    distance = np.abs(difference).max(axis=2)
    if (noise := np.quantile(_border(distance), 0.7)) > _PLAIN:
        return np.ones(distance.shape, bool)
    if not noise and not _has_specks(distance):
        return distance > _LEAST
    # Compression leaves ripples round an edge, in proportion to its contrast, and smears hue
    # further than brightness. A dim part of the object is told from them by being broad.
    least, brightness = max(_LEAST_IN_NOISE, 3 * noise), np.abs(difference @ _LUMA)
    distance = ndimage.median_filter(np.maximum(brightness, distance / 2), 3)
    ripples = _RINGING * ndimage.maximum_filter(distance, _RINGING_PIXELS)
    broad = ndimage.binary_opening(brightness > 1.5 * least, np.ones((5, 5)))
    return broad | (distance > np.maximum(least, ripples))


def _has_specks(distance: NDArray) -> bool:
    """Faint islands, which a JPEG has and keeps when it is saved again as a PNG."""
    islands, count = ndimage.label(distance > 0)
    return count > max(1, len(np.unique(islands[distance > _PLAIN])))


def _small_gaps(inside: NDArray) -> NDArray:
    """Highlights and shadows, more often than holes. Each would bore a tunnel through the hull."""
    gaps, _ = ndimage.label(ndimage.binary_fill_holes(inside) & ~inside)
    return (gaps > 0) & (np.bincount(gaps.ravel())[gaps] < _LARGEST_PATCH * inside.sum())


def _border(image: NDArray) -> NDArray:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _named(colour: NDArray) -> str:
    return "black" if colour.max() < 0.1 else "white" if colour.min() > 0.9 else "one plain colour"
