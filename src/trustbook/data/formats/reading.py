"""What every reader returns: the content, its checksum, and what was understood, in words."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Self, TypeVar

import pooch

from trustbook.data.record import DataRecord

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Reading(Generic[T]):
    """Attributes:
    shortfall: Why there is too little for a run, if there is.
    """

    content: T
    record: DataRecord
    summary: Sequence[str]
    shortfall: str = ""

    def needing(self, least: int, found: int, what: str) -> Self:
        if found >= least or self.shortfall:
            return self
        return replace(self, shortfall=f"A run needs at least {least} {what}, and found {found}.")


def record_of(path: Path, files: Sequence[Path] = ()) -> DataRecord:
    """Of a file, or of these files in a folder. Their names count, since they give the labels."""
    if files:
        parts = (f"{f.relative_to(path).as_posix()} {pooch.file_hash(str(f))}" for f in files)
        checksum = hashlib.sha256("\n".join(parts).encode(errors="surrogateescape")).hexdigest()
    else:
        checksum = pooch.file_hash(str(path))
    megabytes = sum(file.stat().st_size for file in files or [path]) / 1e6
    name = path.name.encode(errors="replace").decode()  # JSON cannot hold every file's name
    return DataRecord(name=name, sha256=checksum, megabytes=round(megabytes, 1))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def excerpt(text: str, length: int = 60) -> str:
    return repr(text if len(text) <= length else text[: length - 1] + "…")


def listed(names: Iterable[str], most: int = 12) -> str:
    return _at_most([excerpt(name) for name in names], most)


def tally(counts: dict[str, int], most: int = 12) -> str:
    return _at_most([f"{excerpt(str(name), 30)} ({n:,})" for name, n in counts.items()], most)


def left_out(count: int, what: str) -> list[str]:
    return [f"Left out: {count:,} {what}."] if count else []


def _at_most(shown: Sequence[str], most: int) -> str:
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")
