"""A folder of images, with one subfolder for each class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trustbook.data.datasets.mnist import Digits
from trustbook.data.formats.folders import classes_of, files_in, merged_folders
from trustbook.data.formats.image_files import ENDINGS, ImageFiles
from trustbook.data.formats.reading import Reading, counted, excerpt, record_of, tally
from trustbook.data.record import DataRecord
from trustbook.errors import UsageError

SIDE, OUTPUTS = 28, 10  # of the networks that were made for MNIST
_NEARLY_WHITE = 240


@dataclass(frozen=True)
class ImageFolder:
    files: Sequence[Path]
    labels: NDArray
    counts: dict[str, int]  # by class
    thumbnails: NDArray  # (count, 28, 28), grey, uint8
    stored: ImageFiles

    def in_colour(self, row: int, side: int) -> NDArray:
        return np.asarray(_square(self.stored, self.files[row], side)[0])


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
    stored, backdrops = ImageFiles(files), Counter[str]()
    thumbnails = np.empty((len(files), SIDE, SIDE), np.uint8)
    for row, file in enumerate(files):
        image, backdrop = _square(stored, file, SIDE)
        thumbnails[row] = np.asarray(image.convert("L"))
        backdrops.update(filter(None, [backdrop]))
    summary = [
        f"{len(files):,} images in {len(counts)} classes: {tally(counts)}.",
        *merged_folders(files, len(counts)),
        *stored.summary,
        *(f"In {counted(n, 'image')}, transparency is {own}." for own, n in backdrops.items()),
        *_blank(path, files, thumbnails),
        *others,
    ]
    folder = ImageFolder(files, labels, counts, thumbnails, stored)
    return Reading(folder, record_of(path, [*files, *extras]), summary).needing(
        2, len(counts), "classes"
    )


def like_mnist(folder: ImageFolder, record: DataRecord) -> Digits:
    return Digits(folder.thumbnails.astype(np.float32) / 255, folder.labels, (record,))


def _square(stored: ImageFiles, file: Path, side: int) -> tuple[Image.Image, str]:
    """Upright, in colour and stretched. And the colour that fills any transparency."""
    image, backdrop = stored.rgba(file, 4 * side), ""
    if np.min(image.getchannel("A").getextrema()) < 255:
        flat = _on(image, backdrop := "white")
        if np.min(flat.getextrema()) >= _NEARLY_WHITE:  # a white drawing would vanish
            flat = _on(image, backdrop := "black")
        image = flat
    return image.convert("RGB").resize((side, side), Image.Resampling.BICUBIC), backdrop


def _on(image: Image.Image, backdrop: str) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, backdrop), image)


def _blank(path: Path, files: Sequence[Path], thumbnails: NDArray) -> list[str]:
    if not len(rows := np.flatnonzero(np.ptp(thumbnails, axis=(1, 2)) == 0)):
        return []
    example = excerpt(files[rows[0]].relative_to(path).as_posix())
    return [f"In {counted(len(rows), 'image')}, such as {example}, every pixel is the same grey."]
