"""A folder of BVH or NTU clips, with one subfolder for each action."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trustbook.data.datasets.motion_capture import FRAMES, Clips
from trustbook.data.formats.bvh import read_bvh
from trustbook.data.formats.folders import classes_of, files_in, labelled, merged_folders
from trustbook.data.formats.ntu import read_ntu
from trustbook.data.formats.reading import Reading, counted, excerpt, left_out, record_of, tally
from trustbook.errors import UsageError

HEIGHT = 1.6  # metres, between a body's furthest joints
MOST_JOINTS_IN_ALL = 1_000_000
_READERS = {".bvh": read_bvh, ".skeleton": read_ntu}
_NTU_NAME = re.compile(r"S\d{3}C\d{3}P\d{3}R\d{3}(A\d{3})")
_MOST_UNEQUAL = 2.4  # bodies differ by less than this, and an inch and a centimetre by more


def read_clips(path: Path) -> Reading[Clips]:
    expected = "a folder with a subfolder of clips for each action"
    alone = path.is_file() and path.suffix.lower() in _READERS  # too little to run, but checkable
    files, others = ([path], []) if alone else files_in(path, _READERS, expected)
    if other := next((f for f in files if f.suffix.lower() != files[0].suffix.lower()), None):
        raise UsageError(f"{other} has another skeleton than {files[0]}.")
    clips, parents, omissions = _resampled(path, files)
    labels, counts, grouping = _actions(path, list(clips))
    positions, unit = np.stack(list(clips.values())), ["Positions are taken as metres."]
    if files[0].suffix.lower() == ".bvh":
        positions, parents, unit = _in_metres(list(clips), positions, parents)
    summary = [
        f"{counted(len(clips), 'clip')} of {len(parents)} joints. Actions: {tally(counts)}.",
        *grouping,
        f"Each is resampled to {FRAMES} frames, and y is taken as up.",
        *unit,
        *omissions,
        *others,
    ]
    record = record_of(path, files)
    return Reading(Clips(positions, labels, list(counts), parents, (record,)), record, summary)


def _resampled(
    path: Path, files: Sequence[Path]
) -> tuple[dict[Path, NDArray], tuple[int, ...], list[str]]:
    """The clips that show motion, their skeleton, and what was left out."""
    clips, parents, omitted = dict[Path, NDArray](), tuple[int, ...](), Counter[str]()
    for file in files:
        if len((motion := _READERS[file.suffix.lower()](file)).positions) < 2:
            continue
        if motion.parents != (parents := parents or motion.parents):
            raise UsageError(f"{file} has another skeleton than {next(iter(clips))}.")
        if len(files) * len(parents) > MOST_JOINTS_IN_ALL:
            raise UsageError(f"{path} is over the limit of {MOST_JOINTS_IN_ALL:,} joints in all.")
        clips[file] = motion.resampled(FRAMES)
        omitted.update(frames=motion.empty_frames, bodies=motion.other_bodies)
    if not clips:
        raise UsageError(f"No clip in {path} has a body in two frames or more.")
    example = excerpt(next((file.name for file in files if file not in clips), ""))
    still = f"of the clips, such as {example}, with no body in two frames or more"
    omissions = [
        *left_out(len(files) - len(clips), still),
        *left_out(omitted["frames"], "of the frames, in which the body was not tracked"),
        *left_out(
            omitted["bodies"], "of the bodies, since each clip keeps the one that moves most"
        ),
    ]
    return clips, parents, omissions


def _actions(path: Path, files: Sequence[Path]) -> tuple[NDArray, dict[str, int], list[str]]:
    """NTU RGB+D comes as one folder, with the action in each file's name."""
    named = [match[1] for file in files if (match := _NTU_NAME.match(file.name))]
    if len(named) == len(files) and len({file.parent for file in files}) == 1:
        return *labelled(named), ["Actions are read from the names of the files."]
    if path.is_file():
        return *labelled([path.stem]), []
    labels, counts = classes_of(path, files)
    return labels, counts, merged_folders(files, len(counts))


def _in_metres(
    files: Sequence[Path], positions: NDArray, parents: tuple[int, ...]
) -> tuple[NDArray, tuple[int, ...], list[str]]:
    """BVH states no unit."""
    said = []
    # A root that stays at the origin while the body walks away is no part of the body.
    if parents.count(0) == 1 and not np.ptp(positions[:, :, 0], axis=(0, 1)).any():
        positions, parents = positions[:, :, 1:], tuple(own - 1 for own in parents[1:])
        said.append("The root never moves, and is left out.")
    if not (size := np.median(np.ptp(positions, axis=2).max(axis=2))):
        raise UsageError(f"All the joints of {files[0]} are in one place.")
    bones = np.linalg.norm(positions[:, 0, 1:] - positions[:, 0, parents[1:]], axis=2)
    lengths = np.array([np.median(own[own > 0]) if own.any() else 0 for own in bones])
    longest, shortest = files[int(lengths.argmax())], files[int(lengths.argmin())]
    if lengths.max() > _MOST_UNEQUAL * lengths.min():
        raise UsageError(
            f"A bone is about {lengths.max():.3g} units long in {longest}, and "
            f"{lengths.min():.3g} in {shortest}. Export all clips in one unit."
        )
    said.append(f"A body is about {size:.3g} units long, which is taken as {HEIGHT} m.")
    return positions * HEIGHT / size, parents, said
