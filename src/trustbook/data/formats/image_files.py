"""One image file as 8-bit RGBA, whatever numbers it stores."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from trustbook.data.formats.reading import counted
from trustbook.errors import UsageError

ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
MOST_MEGAPIXELS = 50
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_TIFF_MARKS, _GDAL_NO_DATA = (b"II", b"MM"), 42113
_DEEP_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")
_FLOATS, _INTEGERS, _SAMPLE = "floats", "integers of over 8 bits", 256


@dataclass(frozen=True)
class _Deep:
    """An image of more than 8 bits, whose file does not say which values are black and white."""

    kind: str
    values: NDArray  # (height, width, 1 or 3), and NaN where there is none
    alpha: NDArray | None  # from 0 to 1


class ImageFiles:
    """Images that belong together. The deep ones share a scale, so a dim one stays dim.

    Attributes:
        summary: What was assumed, in words.
    """

    def __init__(self, files: Sequence[Path]) -> None:
        samples: dict[str, list[NDArray]] = {}
        found = Counter[str]()
        for file in files:
            with _opened(file) as stored:
                if isinstance(stored, Image.Image) and stored.format not in ("JPEG", "MPO"):
                    found["frames"] += getattr(stored, "is_animated", False)
                if deep := _deep(file, stored, upright=False):
                    known = deep.values[np.isfinite(deep.values)]
                    found["gaps"] += known.size < deep.values.size
                    samples.setdefault(deep.kind, []).append(_sample(known))
        self._ranges = {
            kind: _black_and_white(np.concatenate(own)) for kind, own in samples.items()
        }
        self.summary = [
            f"In {counted(len(samples[kind]), 'image')} of {kind}, {black:,.6g} is taken as black "
            f"and {white:,.6g} as white."
            for kind, (black, white) in self._ranges.items()
        ]
        if gaps := found["gaps"]:
            self.summary.append(f"In {counted(gaps, 'image')}, pixels with no value are black.")
        if frames := found["frames"]:
            self.summary.append(f"In {counted(frames, 'file')}, only the first frame is used.")

    def rgba(self, file: Path, least_side: int, upright: bool = True) -> Image.Image:
        """A large JPEG comes smaller, which is far quicker. `info` has its "stored size"."""
        with _opened(file) as stored:
            if deep := _deep(file, stored, upright):
                return _in_8_bits(deep, *self._ranges[deep.kind])
            size = stored.size
            stored.draft(None, (least_side, least_side))
            image = _decoded(stored, upright).convert("RGBA")
            image.info["stored size"] = size
            return image


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    """Pillow's image, or None for a TIFF that only tifffile can read."""
    try:
        with warnings.catch_warnings(action="ignore"), file.open("rb") as content:
            is_tiff, stored = content.read(2) in _TIFF_MARKS, None
            with suppress(UnidentifiedImageError):
                stored = Image.open(content, formats=_FORMATS)
            if stored is None and not is_tiff:
                raise ValueError("it is empty, cut off or no image")
            yield None if _has_deep_planes(stored) else stored
    except Exception as error:  # each decoder has errors of its own
        cause = getattr(error, "strerror", None) or str(error).rstrip(".") or type(error).__name__
        raise UsageError(f"Cannot read the image {file}: {cause}.") from None


def _has_deep_planes(stored: Any) -> bool:
    """Pillow scrambles these."""
    tags = getattr(stored, "tag_v2", {})
    in_planes = tags.get(ExifTags.Base.PlanarConfiguration) == 2 and len(stored.getbands()) > 1
    return in_planes and max(tags.get(ExifTags.Base.BitsPerSample, [8])) > 8


def _decoded(stored: Image.Image, upright: bool) -> Image.Image:
    _require_few(stored.width * stored.height)
    if upright:
        ImageOps.exif_transpose(stored, in_place=True)
    return stored


def _require_few(pixels: int) -> None:
    if pixels > MOST_MEGAPIXELS * 1e6:
        raise ValueError(f"it is over the limit of {MOST_MEGAPIXELS} megapixels")


def _deep(file: Path, stored: Any, upright: bool) -> _Deep | None:
    if stored is None:
        numbers = _from_tifffile(file)
    elif stored.mode.startswith(("I", "F")):
        numbers = np.asarray(_decoded(stored, upright))[..., None]
    elif stored.tile and _DEEP_COLOUR.fullmatch(str(np.ravel(_arguments(stored.tile[0]))[0])):
        numbers = _both_bytes(file, stored, upright)
    else:
        return None
    colours = 3 if numbers.shape[2] > 2 else 1
    values, alpha = numbers[..., :colours].astype(np.float32), None
    if numbers.shape[2] > colours:
        opaque = np.iinfo(numbers.dtype).max if numbers.dtype.kind in "iu" else 1
        alpha = np.nan_to_num(numbers[..., colours].astype(np.float32) / opaque).clip(0, 1)
    no_data = float(getattr(stored, "tag_v2", {}).get(_GDAL_NO_DATA, "nan"))
    values[(values == no_data) | (np.abs(values) > 1e30)] = np.nan
    return _Deep(_FLOATS if numbers.dtype.kind == "f" else _INTEGERS, values, alpha)


def _arguments(tile: Any) -> tuple:
    return tile.args if isinstance(tile.args, tuple) else (tile.args,)


def _both_bytes(file: Path, stored: Image.Image, upright: bool) -> NDArray:
    """Pillow keeps only the high byte of 16-bit colour. Told the other byte order, the low one."""
    with Image.open(file, formats=_FORMATS) as again:
        for i, tile in enumerate(again.tile):
            layout, *rest = _arguments(tile)
            swapped = layout[:-1] + ("L" if layout.endswith("B") else "B")
            again.tile[i] = tile._replace(args=(swapped, *rest) if rest else swapped)
        high, low = (np.asarray(_decoded(own, upright)) for own in (stored, again))
    return high.astype(np.uint16) << 8 | low


def _from_tifffile(file: Path) -> NDArray:
    import tifffile  # here, since few folders need it

    with tifffile.TiffFile(file) as tiff:
        if not tiff.pages or not isinstance(page := tiff.pages[0], tifffile.TiffPage):
            raise ValueError("it is cut off")
        _require_few(page.imagewidth * page.imagelength * page.imagedepth)
        if page.samplesperpixel > 4 or page.axes not in ("YX", "YXS", "SYX"):
            raise ValueError(f"it has {page.samplesperpixel} channels, and is not grey or RGB")
        numbers = page.asarray()
        return np.moveaxis(numbers, 0, 2) if page.axes == "SYX" else np.atleast_3d(numbers)


def _sample(values: NDArray) -> NDArray:
    """Evenly spaced in order of brightness, so with the darkest and the brightest."""
    places = np.linspace(0, len(values) - 1, min(len(values), _SAMPLE)).round().astype(int)
    return np.sort(values)[places]


def _black_and_white(values: NDArray) -> tuple[float, float]:
    """The usual range that the values fill, or else their own, without any far outliers."""
    if not len(values):
        return 0, 1
    low, high = np.quantile(values, [0.01, 0.99], method="nearest").astype(float)
    if margin := 10 * (high - low):
        values = values[(low - margin <= values) & (values <= high + margin)]
    low, high = float(values.min()), float(values.max())
    for white in (1, 255, 65535):
        if low >= 0 and high <= white and (high - low >= white / 2 or low == high):
            return 0, white
    return low, high if high > low else low + 1 + abs(low)


def _in_8_bits(deep: _Deep, black: float, white: float) -> Image.Image:
    rgba = np.full((*deep.values.shape[:2], 4), 255, np.uint8)
    rgba[..., :3] = (
        np.nan_to_num((deep.values - black) / (white - black) * 255).clip(0, 255).round()
    )
    if deep.alpha is not None:
        rgba[..., 3] = (255 * deep.alpha).round()
    return Image.fromarray(rgba)
