"""From a model's name or folder to a record that says exactly which weights are meant."""

import hashlib
from pathlib import Path

import pooch
from transformers.utils import cached_file

from trustbook.errors import TrustbookError, UsageError
from trustbook.models.pins import PINNED
from trustbook.models.record import ModelRecord


def locate(name: str) -> ModelRecord:
    """A pinned model, a folder by a hash of its files, or any other at its current commit."""
    if name in PINNED:
        return ModelRecord(name=name, **PINNED[name])
    if (folder := Path(name).expanduser()).is_dir():
        return _in_folder(folder)
    try:
        configuration = cached_file(name, "config.json")
    except (OSError, ValueError) as error:
        raise TrustbookError(
            f"{name!r} is not a folder, and could not be had from the Hugging Face Hub: {error}"
        ) from error
    return ModelRecord(name=name, revision=Path(str(configuration)).parent.name)


def _in_folder(folder: Path) -> ModelRecord:
    weights = sorted(folder.glob("*.safetensors"))
    if not weights:
        raise UsageError(
            f"{folder} holds no .safetensors file. Save the model there with `save_pretrained`: "
            "pickled weights are never loaded."
        )
    hashes = [pooch.file_hash(str(path)) for path in [*weights, *sorted(folder.glob("*.json"))]]
    return ModelRecord(
        name=str(folder), revision=hashlib.sha256("".join(hashes).encode()).hexdigest()
    )
