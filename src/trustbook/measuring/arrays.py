"""Named arrays as the bytes of an `.npz` file, which holds no pickles."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(arrays: Mapping[str, NDArray]) -> bytes:
    named: dict[str, Any] = {name: np.asarray(own) for name, own in arrays.items()}
    if objects := [name for name, own in named.items() if own.dtype.hasobject]:
        raise TypeError(f"The exhibit {objects[0]!r} holds Python objects, not numbers or text.")
    np.savez_compressed(content := io.BytesIO(), **named)
    return content.getvalue()


def unpack(content: bytes) -> dict[str, NDArray]:
    """Raises ValueError, whichever way the bytes are damaged."""
    try:
        return dict(np.load(io.BytesIO(content), allow_pickle=False))
    except Exception as error:  # zipfile, zlib and NumPy's parser each have errors of their own
        raise ValueError(str(error)) from error


def exhibits_as_text(exhibits: Mapping[str, NDArray]) -> str:
    return base64.b64encode(pack(exhibits)).decode() if exhibits else ""


def exhibits_from_text(text: str) -> dict[str, NDArray]:
    return unpack(base64.b64decode(text)) if text else {}
