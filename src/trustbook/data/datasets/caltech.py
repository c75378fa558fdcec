"""The first 40 photographs of each of 50 classes of Caltech-101, at 128 pixels."""

import io
import os
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trustbook.data.cache import fetch
from trustbook.data.datasets.photographs import Photographs, square
from trustbook.data.sources import Downloaded

SOURCE = Downloaded(
    name="caltech101",
    filename="caltech-101.zip",
    url="https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip?download=1",
    sha256="331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91",
    megabytes=137,
    licence="CC BY 4.0",
    credit="Fei-Fei Li, Marco Andreetto, Marc'Aurelio Ranzato and Pietro Perona",
)
# The subset as `prepared` makes it. It is read only if TRUSTBOOK_DATA holds it.
_SUBSET = [
    replace(SOURCE, name="caltech101-50", filename=f"images_{part}.zip", sha256=sha256)
    for part, sha256 in enumerate(
        [
            "2b7816bceeb5f39f659963ce2a4a0c0aa0798a0c08fb1317f31740537bfa0caf",
            "40885e42dc056eb403ef8ea4b24996f59cde392348938216a6d7e933e1a5d381",
            "35478489c1dacc87c848d67b554a3245a5f2fe3b7d1412b690175f5e5eb3813e",
            "eca951dee0554bf5f37eb4467b70b029cade0d85c042366113ab78fc70a90fc2",
        ]
    )
]
SIDE, PER_CLASS, _QUALITY = 128, 40, 85
_NAMES = """cougar_body cougar_face Leopards dalmatian elephant rhino kangaroo llama hedgehog beaver
    crocodile crocodile_head hawksbill flamingo flamingo_head ibis emu rooster pigeon crab crayfish
    lobster scorpion ant tick mayfly dragonfly butterfly dolphin bass sea_horse starfish lotus
    sunflower bonsai joshua_tree ketch schooner ferry airplanes helicopter Motorbikes chair
    windsor_chair electric_guitar mandolin euphonium saxophone cup ewer"""
CLASSES = _NAMES.split()
# Model-labelled, from the names alone.
_RELATED = """ketch+schooner crayfish+lobster flamingo+ibis chair+windsor_chair cup+ewer
    electric_guitar+mandolin cougar_body+cougar_face crocodile+crocodile_head mayfly+dragonfly
    euphonium+saxophone lotus+sunflower airplanes+helicopter"""
_FILES = [f"{name}/image_{i:04d}.jpg" for name in CLASSES for i in range(1, PER_CLASS + 1)]


def load_photographs() -> Photographs:
    folder = os.environ.get("TRUSTBOOK_DATA")
    provided = folder and Path(folder, _SUBSET[0].name, _SUBSET[0].filename).expanduser().is_file()
    found = dict(_from_subset() if provided else _from_originals(fetch(SOURCE)))
    pairs = (pair.split("+") for pair in _RELATED.split())
    share = SOURCE.megabytes / len(_SUBSET)  # so that the cost shown is that of the download
    records = [replace(own, megabytes=share) for own in _SUBSET] if provided else [SOURCE]
    return Photographs(
        images=np.stack([found[name] for name in _FILES]),
        labels=np.arange(len(_FILES)) // PER_CLASS,
        names=[name.replace("_", " ").lower() for name in CLASSES],
        related={(CLASSES.index(a), CLASSES.index(b)): 1 for a, b in pairs},
        records=tuple(source.record for source in records),
    )


def prepared(original: IO[bytes] | Path) -> NDArray:
    """Through JPEG once more, as the stored subset was, so that both give the same pixels."""
    Image.fromarray(square(Image.open(original), SIDE)).save(
        again := io.BytesIO(), "JPEG", quality=_QUALITY
    )
    return np.asarray(Image.open(again))


def _from_subset() -> Iterator[tuple[str, NDArray]]:
    for source in _SUBSET:
        with zipfile.ZipFile(fetch(source)) as archive:
            yield from ((n, np.asarray(Image.open(archive.open(n)))) for n in archive.namelist())


def _from_originals(path: Path) -> Iterator[tuple[str, NDArray]]:
    wanted, inner = set(_FILES), "caltech-101/101_ObjectCategories.tar.gz"
    with (
        zipfile.ZipFile(path) as outer,
        tarfile.open(fileobj=outer.open(inner), mode="r|gz") as tar,
    ):
        for member in tar:
            name = member.name.partition("101_ObjectCategories/")[2]
            if name in wanted and (content := tar.extractfile(member)):
                yield name, prepared(io.BytesIO(content.read()))
