"""A folder of images, with one subfolder for each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from trustbook.data.datasets.mnist import Digits
from trustbook.data.formats.folders import classes_of, files_in
from trustbook.data.formats.reading import Reading, record_of, tally
from trustbook.data.record import DataRecord
from trustbook.errors import UsageError

ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
SIDE, OUTPUTS = 28, 10  # of the networks that were made for MNIST


@dataclass(frozen=True)
class ImageFolder:
    files: Sequence[Path]
    labels: NDArray
    counts: dict[str, int]  # by class
    thumbnails: NDArray  # (count, 28, 28), grey, uint8


def read_images(
    path: Path, most_classes: int = OUTPUTS, beside: Sequence[str] = ()
) -> Reading[ImageFolder]:
    """`beside` names files that the caller reads, which count towards the checksum."""
    extras = [path / name for name in beside if (path / name).is_file()]
    expected = "a folder with a subfolder of images for each class"
    files, others = files_in(path, ENDINGS, expected, extras)
    labels, counts = classes_of(path, files)
    if len(counts) > most_classes:
        raise UsageError(f"{path} has {len(counts)} classes, and the limit is {most_classes}.")
    thumbnails = np.stack([np.asarray(opened(file, SIDE).convert("L")) for file in files])
    summary = [f"{len(files):,} images in {len(counts)} classes: {tally(counts)}.", *others]
    folder = ImageFolder(files, labels, counts, thumbnails)
    return Reading(folder, record_of(path, [*files, *extras]), summary).needing(
        2, len(counts), "classes"
    )


def like_mnist(folder: ImageFolder, record: DataRecord) -> Digits:
    return Digits(folder.thumbnails.astype(np.float32) / 255, folder.labels, (record,))


def opened(file: Path, side: int) -> Image.Image:
    """Upright, in colour, on white where it was transparent, and stretched to a square."""
    try:
        with Image.open(file) as stored:
            stored.draft(None, (4 * side, 4 * side))  # a large JPEG decodes far faster
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # 16 bits, which converting would clip
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert("RGBA")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise UsageError(f"Cannot read the image {file}: {error}") from None
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return flat.convert("RGB").resize((side, side), Image.Resampling.BICUBIC)
