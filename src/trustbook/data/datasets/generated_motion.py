"""Generated motions of a stick figure, for runs that cannot download motion capture."""

import numpy as np
from scipy.spatial.transform import Rotation

from trustbook.data.datasets.motion_capture import FRAMES, Clips
from trustbook.data.formats.motion_files import forward_kinematics

KINDS, EACH = 20, 24
_SWING, _KIND_DIFFERS, _CLIP_DIFFERS = 0.3, 0.05, 0.05  # radians
# Each joint's parent, and its offset in metres: the trunk, two arms and two legs.
_FIGURE = [
    *[(-1, (0, 0.9, 0)), (0, (0, 0.45, 0)), (1, (0, 0.22, 0))],
    *[(1, (0.18, 0, 0)), (3, (0.08, -0.28, 0)), (4, (0, -0.25, 0.05))],
    *[(1, (-0.18, 0, 0)), (6, (-0.08, -0.28, 0)), (7, (0, -0.25, 0.05))],
    *[(0, (0.1, -0.05, 0)), (9, (0, -0.42, 0)), (10, (0, -0.42, 0))],
    *[(0, (-0.1, -0.05, 0)), (12, (0, -0.42, 0)), (13, (0, -0.42, 0))],
]


def generate_motions() -> Clips:
    """Every joint swings about a pose. Kinds differ a little in both, and so do their clips."""
    rng, joints = np.random.default_rng(0), len(_FIGURE)
    parents, labels = tuple(parent for parent, _ in _FIGURE), np.arange(KINDS * EACH) // EACH
    pose, swing = (
        rng.normal(0, _KIND_DIFFERS, (KINDS, joints, 3))[labels]
        + rng.normal(0, _CLIP_DIFFERS, (len(labels), joints, 3))
        for _ in range(2)
    )
    swing += rng.normal(0, _SWING, (joints, 3)) * (np.arange(joints) > 0)[:, None]
    phases = np.linspace(0, 2 * np.pi, FRAMES) + rng.normal(0, 0.3, (len(labels), 1))
    angles = pose[:, None] + swing[:, None] * np.sin(phases)[..., None, None]
    turns = Rotation.from_rotvec(angles.reshape(-1, 3)).as_matrix().reshape(-1, joints, 3, 3)
    offsets = np.array([offset for _, offset in _FIGURE])[:, None].repeat(len(turns), axis=1)
    positions = forward_kinematics(parents, offsets, turns.swapaxes(0, 1))
    names = [f"generated motion {kind + 1}" for kind in range(KINDS)]
    return Clips(positions.reshape(-1, FRAMES, joints, 3), labels, names, parents)
