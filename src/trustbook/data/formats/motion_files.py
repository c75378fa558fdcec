"""One clip of skeletal motion, from BVH or from NTU RGB+D's `.skeleton`."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trustbook.data.cache import DataError

MOST_MEGABYTES, _FURTHEST = 50, 1e9


@dataclass(frozen=True)
class Motion:
    positions: NDArray  # (frames, joints, 3), in the file's unit
    parents: tuple[int, ...]  # -1 for the root
    empty_frames: int = 0  # left out, since the body was not tracked in them
    other_bodies: int = 0

    def resampled(self, frames: int) -> NDArray:
        """The whole clip, at evenly spaced times."""
        times = np.arange(len(self.positions))
        wanted = np.linspace(0, times[-1], frames)
        return np.apply_along_axis(lambda own: np.interp(wanted, times, own), 0, self.positions)


def parsed(path: Path, parse: Callable[[Iterator[str]], Motion]) -> Motion:
    """`parse` is given the file's words, and raises ValueError at a fault."""
    try:
        if path.stat().st_size > MOST_MEGABYTES * 1e6:
            raise DataError(f"{path} is over the limit of {MOST_MEGABYTES} MB for a clip.")
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content), "replace")
        with np.errstate(all="ignore"):
            motion = parse(word[0] for word in re.finditer(r"\S+", text))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except StopIteration as error:
        raise DataError(f"{path} ends too early.") from error
    except ValueError as error:
        cause = str(error)[:200]
        raise DataError(f"{path} is not a valid {path.suffix.lower()} file: {cause}.") from error
    if not (np.abs(motion.positions) < _FURTHEST).all():
        raise DataError(f"Some of the positions in {path} are not finite, or are absurdly far.")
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
