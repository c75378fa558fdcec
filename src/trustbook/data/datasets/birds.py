"""CUB-200-2011's birds, cropped to their boxes, with the pairs of species that look most alike."""

import io
import tarfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from trustbook.data.cache import fetch
from trustbook.data.datasets.photographs import Photographs, square
from trustbook.data.sources import Downloaded

SOURCE = Downloaded(
    name="cub",
    filename="CUB_200_2011.tgz",
    url="https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz?download=1",
    sha256="0c685df5597a8b24909f6a7c9db6d11e008733779a671760afef78feb49bf081",
    megabytes=1151,
    licence="for non-commercial research and education",
    credit="Catherine Wah, Steve Branson, Peter Welinder, Pietro Perona and Serge Belongie (2011)",
)
PAIRS, _ATTRIBUTES = 25, "attributes/class_attribute_labels_continuous.txt"


def load_birds(side: int) -> Photographs:
    path = fetch(SOURCE)
    tables = {
        name: pd.read_csv(content, sep=r"\s+", header=None)
        for name, content in _members(path, ("images.txt", "bounding_boxes.txt", _ATTRIBUTES))
    }
    boxes = tables["images.txt"].merge(tables["bounding_boxes.txt"], on=0).to_numpy()
    corners = {f"images/{name}": (x, y, x + w, y + h) for _, name, x, y, w, h in boxes}
    found = {
        name: square(Image.open(content).crop(corners[name]), side)
        for name, content in _members(path, (".jpg",))
        if name in corners
    }
    species, labels = np.unique([name.split("/")[1] for name in corners], return_inverse=True)
    traits = tables[_ATTRIBUTES].to_numpy(float)
    traits = traits / np.linalg.norm(traits, axis=1, keepdims=True)
    cosines = pd.DataFrame(np.triu(traits @ traits.T, 1)).stack()
    return Photographs(
        images=np.stack([found[name] for name in corners]),
        labels=labels,
        names=[name.partition(".")[2].replace("_", " ") for name in species],
        related=cosines[cosines > 0].nlargest(PAIRS).to_dict(),
        records=(SOURCE.record,),
    )


def _members(path: Path, endings: tuple[str, ...]) -> Iterator[tuple[str, io.BytesIO]]:
    with tarfile.open(path, "r|gz") as tar:
        for member in tar:
            if member.name.endswith(endings) and (content := tar.extractfile(member)):
                yield member.name.partition("CUB_200_2011/")[2], io.BytesIO(content.read())
