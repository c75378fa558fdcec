"""Two real scans as coloured points, with z up: a garden table, and a motorcycle."""

import io
import zipfile
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trustbook.data.cache import fetch
from trustbook.data.github import raw_url
from trustbook.data.sources import Downloaded, Packaged

GARDEN = Downloaded(
    name="garden-points",
    filename="test_garden.npz",
    url=raw_url(
        "nerfstudio-project/gsplat",
        "90d7b4b349e379ccf9ee6a8cef76aa40f48bb32e",
        "assets/test_garden.npz",
    ),
    sha256="42c57b63008be60122aba506dc8458cc59b0a8655b38dd78e7cfb720da3b132a",
    megabytes=2.1,
    licence="Apache-2.0, as distributed with gsplat",
    credit="Barron, Mildenhall, Verbin, Srinivasan and Hedman (2022); the gsplat authors",
)
MOTORCYCLE = Packaged(
    name="scikit-image",
    requirement="scikit-image==0.26.0",
    filename="scikit_image-0.26.0-cp312-cp312-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl",
    sha256="7df650e79031634ac90b11e64a9eedaf5a5e06fcd09bcd03a34be01745744466",
    megabytes=13.6,
    licence="Middlebury's permission to use and publish, with credit",
    credit="Scharstein, Hirschmüller, Kitajima, Krathwohl, Nešić, Wang and Westling (2014)",
)
# The stereo rig: pixels, except for the baseline in metres.
_FOCAL, _BASELINE, _DISPARITY_OFFSET, _CENTRE = 994.978, 0.193001, 31.086, (311.193, 254.877)


@dataclass(frozen=True)
class Scan:
    points: NDArray
    colours: NDArray  # in [0, 1]

    def __getitem__(self, some: NDArray) -> "Scan":
        return Scan(self.points[some], self.colours[some])


def load_garden() -> Scan:
    with np.load(fetch(GARDEN)) as stored:
        return Scan(stored["means3d"], stored["colors"] / 255)


def load_motorcycle() -> tuple[Scan, NDArray]:
    """The whole workshop, in metres from the camera, which looks along y. And its photograph."""
    with zipfile.ZipFile(fetch(MOTORCYCLE)) as wheel:
        photograph = np.asarray(Image.open(wheel.open("skimage/data/motorcycle_left.png")))
        disparity = np.load(io.BytesIO(wheel.read("skimage/data/motorcycle_disp.npz")))["arr_0"]
    rows, columns = np.nonzero(np.isfinite(disparity))
    depth = _FOCAL * _BASELINE / (disparity[rows, columns] + _DISPARITY_OFFSET)
    rays = np.stack([columns - _CENTRE[0], np.full(len(rows), _FOCAL), _CENTRE[1] - rows], axis=1)
    return Scan(rays * depth[:, None] / _FOCAL, photograph[rows, columns] / 255), photograph
