"""What a scene's owner hands out: a PLY file of anchors, and the public decoder's weights."""

import io
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from numpy.lib.recfunctions import structured_to_unstructured

from trustbook.data.cache import DataError
from trustbook.data.formats.ply import read_ply
from trustbook.files import write_atomically
from trustbook.papers.securegs.anchors import FEATURES, Decoder
from trustbook.papers.securegs.training import Model

ANCHORS, WEIGHTS = "anchors.ply", "decoder.npz"


def save_public(model: Model, folder: str | Path) -> None:
    """Nothing of the private decoder is written."""
    fields = _fields(model.anchors["offsets"].shape[1])
    table = torch.cat([model.anchors[name].flatten(1) for name in fields], dim=1).cpu().numpy()
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(table)}"]
    lines += [f"property float {name}" for own in fields.values() for name in own]
    header = "\n".join([*lines, "end_header", ""]).encode()
    write_atomically(Path(folder, ANCHORS), header + table.astype("<f4").tobytes())
    weights = {k: own.cpu().numpy() for k, own in model.decoders["cover"].state_dict().items()}
    np.savez(packed := io.BytesIO(), **weights)
    write_atomically(Path(folder, WEIGHTS), packed.getvalue())


def load_public(folder: str | Path) -> Model:
    """On the CPU."""
    try:
        vertices = read_ply(ANCHORS, Path(folder, ANCHORS).read_bytes())
        weights = {k: torch.tensor(own) for k, own in np.load(Path(folder, WEIGHTS)).items()}
    except (OSError, ValueError, BadZipFile) as error:
        raise DataError(f"Cannot read the scene in {folder}: {error}") from error
    names = vertices.dtype.names or ()
    offsets = max(1, sum(name.startswith("f_offset_") for name in names) // 3)
    if missing := [n for own in _fields(offsets).values() for n in own if n not in names]:
        raise DataError(f"The vertices of {ANCHORS} have no property {missing[0]}.")
    anchors = {
        name: torch.tensor(structured_to_unstructured(vertices[own], np.float32, copy=True))
        for name, own in _fields(offsets).items()
    }
    anchors["offsets"] = anchors["offsets"].unflatten(1, (offsets, 3))
    decoder = Decoder(offsets, seed=0).requires_grad_(False)
    try:
        decoder.load_state_dict(weights)
    except RuntimeError as error:
        raise DataError(f"{WEIGHTS} is not a decoder for the anchors in {ANCHORS}.") from error
    return Model(anchors, {"cover": decoder})


def _fields(offsets: int) -> dict[str, list[str]]:
    return {
        "positions": ["x", "y", "z"],
        "offsets": [f"f_offset_{i}" for i in range(3 * offsets)],
        "features": [f"f_anchor_feat_{i}" for i in range(FEATURES)],
        "log_scales": [f"scale_{i}" for i in range(6)],
    }
