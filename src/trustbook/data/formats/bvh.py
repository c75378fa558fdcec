"""BVH: a hierarchy of joints, and then each frame's channels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from trustbook.data.formats.motion_files import Motion, forward_kinematics, parsed

MOST_JOINTS, MOST_POSITIONS = 500, 2_000_000
_CHANNEL = re.compile(r"[xyz](position|rotation)")
_TIMING = re.compile(r"frames ?: ?(\d+) frame time ?: ?\S+ ?(.*)")


@dataclass(frozen=True)
class _Joint:
    parent: int
    offset: list[float]
    channels: list[str]


def read_bvh(path: Path) -> Motion:
    return parsed(path, _parse)


def _parse(words: Iterator[str]) -> Motion:
    joints = _hierarchy(words)
    if not (timing := _TIMING.fullmatch(" ".join(islice(words, 7)).lower())):
        raise ValueError("MOTION should be followed by Frames: and Frame Time:")
    frames, width = int(timing[1]), sum(len(joint.channels) for joint in joints)
    values = np.fromiter(map(float, chain(timing[2].split(), words)), float)
    if not len(values) or len(values) != frames * width:
        raise ValueError(f"it has {len(values)} numbers for {frames} frames of {width} channels")
    if frames * len(joints) > MOST_POSITIONS:
        raise ValueError(f"its frames times its joints are over the limit of {MOST_POSITIONS:,}")
    if not (np.abs(values) < 1e30).all():
        raise ValueError("some of its numbers are not finite")
    columns = iter(values.reshape(frames, width).T)
    offsets = np.array([np.tile(joint.offset, (frames, 1)) for joint in joints])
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
        if word.upper() in ("ROOT", "JOINT"):
            while not word.endswith("{"):  # a name can be any words, such as Offset
                word = next(words)
        if word.endswith("{"):
            within.append(within[-1])
        elif word == "}" and len(within) > 1:
            within.pop()
        elif word.upper() == "OFFSET":
            offset = [float(next(words)) for _ in range(3)]
        elif word.upper() == "CHANNELS":
            channels = [next(words).lower() for _ in range(min(int(next(words)), 7))]
            if not offset or len(channels) > 6 or not all(map(_CHANNEL.fullmatch, channels)):
                raise ValueError(f"joint {len(joints) + 1} has no OFFSET, or an unknown channel")
            joints.append(_Joint(within[-1], offset, channels))
            within[-1], offset = len(joints) - 1, []
        if max(len(joints), len(within) - 2) > MOST_JOINTS:
            raise ValueError(f"it is over the limit of {MOST_JOINTS} joints")
    if len(within) != 1 or not joints:
        raise ValueError("its braces do not pair up, or it has no joints")
    if sum(joint.parent < 0 for joint in joints) > 1:
        raise ValueError("it has several roots. Save each body in a file of its own")
    return joints
