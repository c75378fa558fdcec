"""The files in a reader's folder, without those that operating systems leave there."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trustbook.data.formats.reading import excerpt, left_out
from trustbook.errors import UsageError

MOST_FILES, MOST_MEGABYTES, MOST_LEVELS = 100_000, 2000, 20
_LITTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")


def files_in(
    folder: Path, endings: Collection[str], expected: str, apart: Collection[Path] = ()
) -> tuple[list[Path], list[str]]:
    """At any depth, and a line about the other files if there are any."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give {expected}.")
    visible = (path for path in _visible(folder) if path not in apart)
    every = sorted(islice(visible, MOST_FILES + 1), key=lambda path: path.parts)
    if len(every) > MOST_FILES:
        raise UsageError(f"{folder} is over the limit of {MOST_FILES:,} files.")
    files = [path for path in every if path.suffix.lower() in endings]
    if not files:
        raise UsageError(f"{folder} holds no file that ends in {', '.join(endings)}.")
    require_small(folder, files)
    other = next((path.name for path in every if path.suffix.lower() not in endings), "")
    return files, left_out(len(every) - len(files), f"of another type, such as {excerpt(other)}")


def _visible(folder: Path) -> Iterator[Path]:
    """Links to folders are followed, unless they lead back to one that they lie in."""
    waiting = [(folder, {folder.resolve()})]
    while waiting:
        parent, above = waiting.pop()
        if len(above) > MOST_LEVELS:
            raise UsageError(f"{folder} is over the limit of {MOST_LEVELS} levels of folders.")
        for path in parent.iterdir():
            if path.name.startswith(_LITTER):
                continue
            if not path.is_dir():
                yield path
            elif (real := path.resolve()) not in above and real not in folder.resolve().parents:
                waiting.append((path, {*above, real}))


def require_small(path: Path, files: Sequence[Path]) -> None:
    if odd := next((file for file in files if not file.is_file()), None):
        raise UsageError(f"{odd} is a broken link, or is no ordinary file.")
    if sum(file.stat().st_size for file in files) > MOST_MEGABYTES * 1e6:
        raise UsageError(f"{path} is over the limit of {MOST_MEGABYTES:,} MB.")


def classes_of(folder: Path, files: Sequence[Path]) -> tuple[NDArray, dict[str, int]]:
    """Each file's label, and each class's size. A class is the name of a file's own folder."""
    if loose := [file for file in files if file.parent == folder]:
        raise UsageError(f"{loose[0]} is in no class. Make one subfolder for each class.")
    # macOS spells accents in another way.
    parents = (unicodedata.normalize("NFC", file.parent.name) for file in files)
    # A name that is not Unicode, as an old zip file leaves, could not be saved in a result.
    return labelled([name.encode(errors="backslashreplace").decode() for name in parents])


def labelled(classes: Sequence[str]) -> tuple[NDArray, dict[str, int]]:
    names, labels, counts = np.unique(classes, return_inverse=True, return_counts=True)
    return labels.astype(np.int64), dict(zip(names.tolist(), counts.tolist(), strict=True))


def merged_folders(files: Sequence[Path], classes: int) -> list[str]:
    if (folders := len({file.parent for file in files})) == classes:
        return []
    return [f"Folders of the same name are merged: {folders:,} make these {classes:,}."]
