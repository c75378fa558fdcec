"""A folder of BVH or NTU clips, with one subfolder for each action."""

from pathlib import Path

import numpy as np

from trustbook.data.datasets.motion_capture import FRAMES, Clips
from trustbook.data.formats.folders import classes_of, files_in
from trustbook.data.formats.motion_files import read_motion
from trustbook.data.formats.reading import Reading, record_of, tally
from trustbook.errors import UsageError

HEIGHT = 1.6  # metres, between a body's furthest joints


def read_clips(path: Path) -> Reading[Clips]:
    expected = "a folder with a subfolder of clips for each action"
    files, others = files_in(path, (".bvh", ".skeleton"), expected)
    (labels, counts), parents = classes_of(path, files), read_motion(files[0]).parents
    clips = []
    for file in files:
        if (motion := read_motion(file)).parents != parents:
            raise UsageError(f"{file} has another skeleton than {files[0]}.")
        clips.append(motion.resampled(FRAMES))
    positions = np.stack(clips)
    summary = [f"{len(files):,} clips of {len(parents)} joints. Actions: {tally(counts)}.", *others]
    if files[0].suffix.lower() == ".bvh":  # which states no unit
        # A root that stays at the origin while the body walks away is no part of the body.
        if parents.count(0) == 1 and not np.ptp(positions[:, :, 0], axis=(0, 1)).any():
            positions, parents = positions[:, :, 1:], tuple(own - 1 for own in parents[1:])
            summary.append("The root never moves, and is left out.")
        if not (size := np.median(np.ptp(positions, axis=2).max(axis=2))):
            raise UsageError(f"All the joints of {files[0]} are in one place.")
        positions = positions * HEIGHT / size
        summary.append(f"A body is about {size:.3g} units long, which is taken as {HEIGHT} m.")
    record = record_of(path, files)
    return Reading(Clips(positions, labels, list(counts), parents, (record,)), record, summary)
