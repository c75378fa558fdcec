"""NTU RGB+D's `.skeleton`: for each frame, the joints of each body that a Kinect tracked."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trustbook.data.formats.motion_files import Motion, parsed

# The Kinect's 25 joints, each with its neighbour on the way to the base of the spine.
_KINECT = (-1, 0, 20, 2, 20, 4, 5, 6, 20, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18, 1, 7, 7, 11, 11)
_BODY_FIELDS, _JOINT_FIELDS, _REACH = 10, 12, 1  # the last in metres


def read_ntu(path: Path) -> Motion:
    """The body that moves most, in the frames where it was tracked. There may be none."""
    return parsed(path, _parse)


def _parse(words: Iterator[str]) -> Motion:
    bodies: dict[tuple[str, int], list[NDArray]] = {}
    for _ in range(frames := _count(words)):
        names: list[str] = []
        for _ in range(_count(words)):
            name, *_ = [next(words) for _ in range(_BODY_FIELDS)]
            if (count := _count(words)) not in (0, len(_KINECT)):
                raise ValueError(f"a body has {count} joints, and not {len(_KINECT)}")
            rows = [[next(words) for _ in range(_JOINT_FIELDS)] for _ in range(count)]
            if _is_tracked(joints := np.array([row[:3] for row in rows], dtype=float)):
                # Converters from other trackers give every body the same id.
                bodies.setdefault((name, names.count(name)), []).append(joints)
                names.append(name)
    if next(words, None):
        raise ValueError("it goes on after the frames that its first line counts")
    nobody = np.empty((0, len(_KINECT), 3))
    clips = map(np.array, bodies.values())
    clip = max(clips, key=lambda own: np.abs(np.diff(own, axis=0)).sum(), default=nobody)
    return Motion(clip, _KINECT, frames - len(clip), max(0, len(bodies) - 1))


def _count(words: Iterator[str]) -> int:
    if not (word := next(words)).isdecimal():
        raise ValueError(f"{word!r} stands where a count of frames, bodies or joints should")
    return int(word)


def _is_tracked(joints: NDArray) -> bool:
    """A lost joint is written as NaN or as the origin, where a centred body has a real one."""
    if not np.isfinite(joints).all() or not joints.any():
        return False
    distances = np.linalg.norm(joints, axis=1)
    return bool(distances.all() or np.median(distances[distances > 0]) < _REACH)
