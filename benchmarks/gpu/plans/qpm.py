"""Chapter 16, on noise. Only a classifier's last layer grows with the number of classes."""

from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.gpu.plan import Dimension, Part
from trustbook.papers.qpm.classifier import BATCH
from trustbook.papers.qpm.config import CLASSES, Config
from trustbook.papers.qpm.experiments import FEW_CLASSES
from trustbook.papers.qpm.inputs import TEST_EVERY

_STAND_IN = "noise for the birds, in as many images of their size"


def parts(full: Config, folder: Path) -> list[Part]:
    pixels = Dimension({"side": 48}, {"side": 64}, (full.side**2 - 48**2) / (64**2 - 48**2))
    few, ten = (_noise(folder, classes, full.images) for classes in (4, FEW_CLASSES))
    return [
        Part(["first_look", "benchmark"], [pixels, _images(full, 4)], {"data": few}, _STAND_IN),
        Part(["enumeration", "solvers", "rescaling"], [pixels], {"data": ten}, _STAND_IN),
    ]


def _images(full: Config, classes: int) -> Dimension:
    """One more step in every epoch, and more images to test."""
    small, large = {"images": 11}, {"images": 22}
    images = CLASSES[full.photographs] * full.images
    steps = (images - images // TEST_EVERY) // BATCH
    added = (images / classes - small["images"]) / (large["images"] - small["images"])
    return Dimension(small, large, max(steps - 1, added))


def _noise(folder: Path, classes: int, images: int) -> str:
    rng, root = np.random.default_rng(0), folder / f"{classes} classes"
    for label in range(classes):
        (own := root / f"class {label}").mkdir(parents=True)
        for number in range(images):
            pixels = rng.integers(256, size=(64, 64, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(own / f"{number}.png")
    return str(root)
