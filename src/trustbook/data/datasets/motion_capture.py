"""Bandai Namco's motion capture: 17 clips of each of ten actions in each of seven styles."""

import io
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pooch
from filelock import FileLock
from numpy.typing import NDArray

from trustbook.data.cache import DataError, cache_folder, fetch
from trustbook.data.formats.bvh import read_bvh
from trustbook.data.record import DataRecord
from trustbook.data.sources import Downloaded
from trustbook.files import write_atomically

REPOSITORY = "https://github.com/BandaiNamcoResearchInc/Bandai-Namco-Research-Motiondataset"
COMMIT = "74ead3ba1ae4696404e6086233779f60de8bf9ef"
FOLDER = "dataset/Bandai-Namco-Research-Motiondataset-2/data"
FRAMES, _FIRST, _LAST = 32, 12, 5
# The clips as `prepared` makes them. These two files are read only if TRUSTBOOK_DATA holds them.
_TRAIN = Downloaded(
    name="bandai-namco-motion",
    filename="train.npz",
    url=REPOSITORY,
    sha256="8ad5e3ce4bb4bb18a14d16a63a685e91220803aef60f1ddb83068ce4bba23da7",
    megabytes=125,  # half of the originals, so that the cost shown is that of the download
    licence="CC BY-NC 4.0",
    credit="Bandai Namco Research Inc.; Kobayashi, Liao, Inoue, Yojima and Takahashi (2023)",
)
_TEST = replace(
    _TRAIN,
    filename="test.npz",
    sha256="e5405650de0ced87dc8c40b851584b3e650f9e041f93386a44729475b79b548c",
)
SOURCES = (_TRAIN, _TEST)


@dataclass(frozen=True)
class Clips:
    positions: NDArray  # (clips, frames, joints, 3), in metres, with y up
    labels: NDArray
    names: list[str]
    parents: tuple[int, ...]
    records: tuple[DataRecord, ...] = ()


def load_capture() -> Clips:
    if _provided(_TRAIN.filename):
        paths, records = [fetch(_TRAIN), fetch(_TEST)], [_TRAIN.record, _TEST.record]
    else:
        paths = [_provided(f"{COMMIT}.npz") or _from_originals()]
        name = f"{_TRAIN.name}/{paths[0].name}"
        records = [DataRecord(name=name, sha256=pooch.file_hash(str(paths[0])), megabytes=250)]
    parts = [dict(np.load(path)) for path in paths]
    files, positions = (
        np.concatenate([part[name] for part in parts]) for name in ("source_file", "positions_mm")
    )
    order = files.argsort()
    names, labels = np.unique([_kind(file) for file in files[order]], return_inverse=True)
    parents = tuple(parts[0]["parents"].tolist())
    return Clips(positions[order] / 1000, labels, names.tolist(), parents, tuple(records))


def prepared(original: Path) -> tuple[NDArray, NDArray]:
    """Millimetres and parents, without the dummy root. The originals are in centimetres."""
    motion = read_bvh(original)
    millimetres = (10 * motion.resampled(FRAMES)[:, 1:]).round().astype(np.int16)
    return millimetres, np.array(motion.parents[1:]) - 1


def _provided(filename: str) -> Path | None:
    folder = os.environ.get("TRUSTBOOK_DATA", "")
    path = Path(folder, _TRAIN.name, filename).expanduser()
    return path if folder and path.is_file() else None


def _kind(filename: str) -> str:
    _, action, style, _ = filename.split("_")
    return f"{action.replace('-', ' ')}, {style}"


def _from_originals() -> Path:
    path = cache_folder() / _TRAIN.name / f"{COMMIT}.npz"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.is_file():
                with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                    files = _check_out(Path(folder))
                    clips, parents = zip(*map(prepared, files), strict=True)
                names, packed = [file.name for file in files], io.BytesIO()
                np.savez(packed, positions_mm=clips, source_file=names, parents=parents[0])
                write_atomically(path, packed.getvalue())
    except (OSError, subprocess.CalledProcessError) as error:
        cause = str(getattr(error, "stderr", error)).strip()
        raise DataError(
            f"Could not fetch the motion capture with git into {path.parent}: {cause}\n"
            "Try again, or run with data=packaged."
        ) from error
    return path


def _check_out(folder: Path) -> list[Path]:
    """Only the wanted files, in one request. The commit's hash vouches for their content."""

    def git(*arguments: str, given: str = "") -> str:
        command = ["git", "-C", str(folder), *arguments]
        return subprocess.run(
            command, input=given, capture_output=True, text=True, check=True
        ).stdout

    git("init")
    git("remote", "add", "origin", REPOSITORY)
    git("fetch", "--depth=1", "--filter=blob:none", "origin", COMMIT)
    listed = git("ls-tree", "--name-only", f"{COMMIT}:{FOLDER}").split()
    kinds = [
        list(own) for _, own in groupby(sorted(n for n in listed if n.endswith(".bvh")), _kind)
    ]
    wanted = [f"{FOLDER}/{n}" for own in kinds for n in sorted({*own[:_FIRST], *own[-_LAST:]})]
    git("sparse-checkout", "set", "--no-cone", "--stdin", given="\n".join(wanted))
    git("checkout", COMMIT)
    return [folder / name for name in wanted]
