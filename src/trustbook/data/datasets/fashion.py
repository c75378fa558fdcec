"""Fashion-MNIST's 60,000 training images, with the packaged digits as their stand-in."""

import gzip
import hashlib
import os
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from trustbook.data.cache import fetch
from trustbook.data.datasets.mnist import Digits as Images
from trustbook.data.datasets.mnist import load_digits, read_idx
from trustbook.data.github import raw_url
from trustbook.data.sources import Downloaded

__all__ = ["Images", "load_images"]

_COMMIT = "b2617bb6d3ffa2e429640350f613e3291e10b141"


def _source(filename: str, sha256: str, megabytes: float) -> Downloaded:
    return Downloaded(
        name="fashion-mnist",
        filename=filename,
        url=raw_url("zalandoresearch/fashion-mnist", _COMMIT, f"data/fashion/{filename}"),
        sha256=sha256,
        megabytes=megabytes,
        licence="MIT",
        credit="Han Xiao, Kashif Rasul and Roland Vollgraf (2017)",
    )


IMAGES = _source(
    "train-images-idx3-ubyte.gz",
    "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    26.4,
)
LABELS = _source(
    "train-labels-idx1-ubyte.gz",
    "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    0.03,
)
# Of the decompressed bytes. Debian's copies hold the same, compressed in another way.
CONTENTS = {
    IMAGES: "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    LABELS: "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
}


def load_images(*, packaged: bool) -> Images:
    """Ten classes of 28 × 28 greyscale images."""
    if packaged:
        return load_digits()
    pixels, labels = (read_idx(_file(source)) for source in CONTENTS)
    records = tuple(replace(source, sha256=own).record for source, own in CONTENTS.items())
    return Images(pixels.astype(np.float32) / 255, labels.astype(np.int64), records)


def _file(source: Downloaded) -> Path:
    if folder := os.environ.get("TRUSTBOOK_DATA"):
        path = Path(folder, source.name, source.filename).expanduser()
        if _content_checksum(path) == CONTENTS[source]:
            return path
    return fetch(source)  # which says what is wrong with any other file in that place


def _content_checksum(path: Path) -> str | None:
    try:
        return hashlib.sha256(gzip.decompress(path.read_bytes())).hexdigest()
    except (OSError, EOFError, zlib.error):
        return None
