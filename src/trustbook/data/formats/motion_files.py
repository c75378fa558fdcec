"""Reading skeletal motion: BVH, and NTU RGB+D's `.skeleton`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from trustbook.data.cache import DataError

# The Kinect's 25 joints, each with its neighbour on the way to the base of the spine.
_KINECT = (-1, 0, 20, 2, 20, 4, 5, 6, 20, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18, 1, 7, 7, 11, 11)
_CHANNEL = re.compile(r"[xyz](position|rotation)")


@dataclass(frozen=True)
class Motion:
    positions: NDArray  # (frames, joints, 3), in the file's unit
    parents: tuple[int, ...]  # -1 for the root

    def resampled(self, frames: int) -> NDArray:
        """The whole clip, at evenly spaced times."""
        times = np.arange(len(self.positions))
        wanted = np.linspace(0, times[-1], frames)
        return np.apply_along_axis(lambda own: np.interp(wanted, times, own), 0, self.positions)


def read_motion(path: str | Path) -> Motion:
    """By the ending of the file's name. Of several NTU bodies, we keep the one that moves most."""
    path = Path(path)
    readers = {".bvh": _read_bvh, ".skeleton": _read_ntu}
    if (suffix := path.suffix.lower()) not in readers:
        raise DataError(f"{path.name} should end in .bvh or .skeleton.")
    try:
        motion = readers[suffix](iter(path.read_text("utf-8-sig", errors="replace").split()))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except StopIteration as error:
        raise DataError(f"{path.name} ends too early.") from error
    except ValueError as error:
        raise DataError(f"{path.name} is not a valid {suffix} file: {error}.") from error
    if not np.isfinite(motion.positions).all():
        raise DataError(f"Some of the positions in {path.name} are not finite.")
    return motion


def forward_kinematics(parents: tuple[int, ...], offsets: NDArray, turns: NDArray) -> NDArray:
    """From each joint's (frames, 3) offset and (frames, 3, 3) turn, both in its parent's axes."""
    positions, axes = offsets.astype(float), turns.copy()
    for joint, parent in enumerate(parents):
        if parent >= 0:
            positions[joint] = (
                positions[parent] + (axes[parent] @ offsets[joint, ..., None])[..., 0]
            )
            axes[joint] = axes[parent] @ turns[joint]
    return positions.swapaxes(0, 1)


@dataclass(frozen=True)
class _Joint:
    parent: int
    offset: list[float]
    channels: list[str]


def _read_bvh(words: Iterator[str]) -> Motion:
    joints = _hierarchy(words)
    header = re.fullmatch(r"frames ?: ?(\d+) frame time ?: ?\S+ ?(.*)", " ".join(words).lower())
    if not header:
        raise ValueError("MOTION should be followed by Frames: and Frame Time:")
    frames, values = int(header[1]), np.array(header[2].split(), dtype=float)
    width = sum(len(joint.channels) for joint in joints)
    if not frames or len(values) != frames * width:
        raise ValueError(f"it has {len(values)} numbers for {frames} frames of {width} channels")
    columns = iter(values.reshape(frames, width).T)
    offsets = np.array([[joint.offset] * frames for joint in joints])
    turns = np.tile(np.eye(3), (len(joints), frames, 1, 1))
    for i, joint in enumerate(joints):
        for channel, column in zip(joint.channels, columns, strict=False):
            if channel.endswith("position"):
                offsets[i, :, "xyz".index(channel[0])] = column
            else:
                turn = Rotation.from_euler(channel[0], column[:, None], degrees=True)
                turns[i] = turns[i] @ turn.as_matrix()
    parents = tuple(joint.parent for joint in joints)
    return Motion(forward_kinematics(parents, offsets, turns), parents)


def _hierarchy(words: Iterator[str]) -> list[_Joint]:
    """Up to the word MOTION. An end site has no channels, and is left out."""
    if next(words).upper() != "HIERARCHY":
        raise ValueError("it does not begin with HIERARCHY")
    joints, within, offset = list[_Joint](), [-1], list[float]()
    while (word := next(words)).upper() != "MOTION":
        if word.endswith("{"):
            within.append(within[-1])
        elif word == "}" and len(within) > 1:
            within.pop()
        elif word.upper() == "OFFSET":
            offset = [float(next(words)) for _ in range(3)]
        elif word.upper() == "CHANNELS":
            channels = [next(words).lower() for _ in range(int(next(words)))]
            if not offset or not all(map(_CHANNEL.fullmatch, channels)):
                raise ValueError(f"joint {len(joints) + 1} has no OFFSET, or an unknown channel")
            joints.append(_Joint(within[-1], offset, channels))
            within[-1], offset = len(joints) - 1, []
    if len(within) != 1 or not joints:
        raise ValueError("its braces do not pair up, or it has no joints")
    return joints


def _read_ntu(words: Iterator[str]) -> Motion:
    bodies: dict[str, list[NDArray]] = {}
    for _ in range(int(next(words))):
        for _ in range(int(next(words))):
            body, *_, count = [next(words) for _ in range(11)]
            if int(count) != len(_KINECT):
                raise ValueError(f"a body has {count} joints, and not {len(_KINECT)}")
            joints = np.array([next(words) for _ in range(12 * len(_KINECT))], dtype=float)
            bodies.setdefault(body, []).append(joints.reshape(-1, 12)[:, :3])
    if next(words, None):
        raise ValueError("it goes on after the frames that its first line counts")
    if not bodies:
        raise ValueError("no body was tracked in it")
    clips = map(np.array, bodies.values())
    return Motion(max(clips, key=lambda own: np.abs(np.diff(own, axis=0)).sum()), _KINECT)
