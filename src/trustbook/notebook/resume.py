"""Finished seeds on disk, filed under everything that could change them."""

import hashlib
import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from trustbook.errors import TrustbookError
from trustbook.evidence.environment import library_versions
from trustbook.files import write_atomically
from trustbook.notebook.experiment import Outcome, Prepared

_ROWS = "__rows__"


def resume_key(code: str, prepared: Prepared) -> str:
    """Which seeds to run is left out, so that asking for more reuses the finished ones."""
    config = prepared.config
    parameters = config.parameters | dict.fromkeys(["seed", *config.seed_counts()])
    inputs = {
        "code": code,
        "parameters": {**parameters, "device": prepared.device.type},
        "data": [record.sha256 for record in prepared.data],
        "models": [(record.name, record.revision) for record in prepared.models],
        "libraries": library_versions(),
    }
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class SavedSeeds:
    folder: Path

    def __post_init__(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise TrustbookError(
                f"Cannot keep finished seeds in {self.folder}: {error.strerror}. "
                "Choose another resume_dir."
            ) from error

    def load(self, seed: int) -> Outcome | None:
        """None for a seed that is absent or damaged, which is then run again."""
        try:
            content = io.BytesIO(self._path(seed).read_bytes())
            arrays = dict(np.load(content, allow_pickle=False))
            return Outcome(json.loads(arrays.pop(_ROWS).item()), arrays)
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None

    def save(self, seed: int, outcome: Outcome) -> None:
        rows = json.dumps(outcome.rows, default=lambda number: number.item())
        arrays: dict[str, Any] = {**outcome.exhibits, _ROWS: np.array(rows)}
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)
        write_atomically(self._path(seed), content.getvalue())

    def _path(self, seed: int) -> Path:
        return self.folder / f"seed-{seed}.npz"
