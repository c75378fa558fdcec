import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from trustbook.data.cache import DataError
from trustbook.data.datasets import motion_capture
from trustbook.data.datasets.generated_motion import generate_motions
from trustbook.data.formats.motion_files import read_motion
from trustbook.papers import find_chapter
from trustbook.running import offline

ARM = """HIERARCHY
ROOT base
{
  OFFSET 9 9 9
  CHANNELS 5 Xposition Yposition Zposition Zrotation Xrotation
  JOINT upper arm
  {
    OFFSET 0 1 0
    CHANNELS 1 Zrotation
    JOINT hand
    {
      OFFSET 2 0 0
      CHANNELS 0
      End Site
      {
        OFFSET 1 0 0
      }
    }
  }
  JOINT tail
  {
    OFFSET 0 0 -1
    CHANNELS 0
  }
}
MOTION
Frames: 2
Frame Time: 0.03
1 0 0 0 0 90
0 0 0 90 90 0
"""


def saved(folder, name, text, **options):
    (path := folder / name).write_text(text, **{"encoding": "utf-8", **options})
    return path


def ntu(*frames):
    lines = [len(frames)]
    for bodies in frames:
        lines.append(len(bodies))
        for name, x in bodies.items():
            lines += [f"{name} 0 1 1 1 1 0 0.1 0.2 2", 25]
            lines += [f"{x} {joint} 3 " + "0 " * 8 + "2" for joint in range(25)]
    return "\n".join(map(str, lines))


def test_bvh_turns_are_intrinsic_and_in_the_order_listed(tmp_path):
    motion = read_motion(saved(tmp_path, "arm.bvh", ARM))
    assert motion.parents == (-1, 0, 1, 0)
    by_hand = [
        [[1, 0, 0], [1, 1, 0], [1, 3, 0], [1, 0, -1]],
        [[0, 0, 0], [0, 0, 1], [0, 2, 1], [-1, 0, 0]],
    ]
    np.testing.assert_allclose(motion.positions, by_hand, atol=1e-12)
    np.testing.assert_allclose(motion.resampled(3)[1], np.mean(by_hand, axis=0), atol=1e-12)


def test_a_bvh_from_windows_reads_the_same(tmp_path):
    messy = saved(
        tmp_path, "é arm.BVH", ARM.replace(" ", "\t"), encoding="utf-8-sig", newline="\r\n"
    )
    clean = read_motion(saved(tmp_path, "arm.bvh", ARM))
    assert np.array_equal(read_motion(messy).positions, clean.positions)


def test_ntu_keeps_the_body_that_moves(tmp_path):
    text = ntu({7: 5, 8: 0}, {}, {8: 1, 7: 5}, {8: 3})
    motion = read_motion(saved(tmp_path, "S001.skeleton", text))
    assert motion.positions[:, 4].tolist() == [[0, 4, 3], [1, 4, 3], [3, 4, 3]]
    assert motion.parents[20] == 1 and motion.parents.count(-1) == 1


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.bvh", "", "ends too early"),
        ("a.bvh", "<html>", "HIERARCHY"),
        ("a.bvh", ARM[:-8], "numbers for 2 frames of 6 channels"),
        ("a.bvh", ARM.replace("Xrotation", "Xscale"), "joint 1"),
        ("a.bvh", ARM.replace("}\nMOTION", "MOTION"), "braces"),
        ("a.bvh", ARM.replace("1 0 0 0 0 90", "nan 0 0 0 0 90"), "not finite"),
        ("a.bvh", ARM.replace("OFFSET 2 0 0", "OFFSET 2,5 0 0"), "2,5"),
        ("a.skeleton", ntu({}, {}), "no body"),
        ("a.skeleton", ntu({1: 0})[:-9], "ends too early"),
        ("a.skeleton", ntu({1: 0}).replace("\n25\n", "\n20\n"), "20 joints"),
        ("a.skeleton", ntu({1: 0}) + "\n0", "goes on"),
        ("a.csv", ARM, ".bvh or .skeleton"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(DataError, match=cause):
        read_motion(saved(tmp_path, name, text))


def test_an_original_clip_prepares_to_the_stored_one():
    name = "dataset-2_run_active_001.bvh"
    original = Path(os.environ.get("TRUSTBOOK_DATA", ""), "bandai-namco-motion", name)
    if not original.is_file():
        pytest.skip("needs the motion capture in TRUSTBOOK_DATA")
    clips, (millimetres, parents) = motion_capture.load_capture(), motion_capture.prepared(original)
    stored = clips.positions[clips.labels == clips.names.index("run, active")][0]
    assert np.abs(1000 * stored - millimetres).max() < 1.001 and tuple(parents) == clips.parents
    assert np.bincount(clips.labels).tolist() == [17] * 70


def test_the_originals_are_fetched_sparsely_and_only_once(tmp_path, monkeypatch):
    (folder := tmp_path / "upstream" / motion_capture.FOLDER).mkdir(parents=True)
    for kind in ("walk_normal", "walk-turn-left_normal"):
        for i in range(20):
            text = ARM.replace("1 0 0 0 0 90", f"{i} 0 0 0 0 90")
            saved(folder, f"dataset-2_{kind}_{i:03d}.bvh", "unwanted" if 12 <= i < 15 else text)
    git = ["git", "-C", tmp_path / "upstream", "-c", "user.name=a", "-c", "user.email=a@a.invalid"]
    for command in ("init", "config uploadpack.allowFilter true", "add .", "commit -m a"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    monkeypatch.delenv("TRUSTBOOK_DATA", raising=False)
    monkeypatch.setenv("TRUSTBOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(motion_capture, "COMMIT", commit)
    missing, upstream = ((tmp_path / name).as_uri() for name in ("missing", "upstream"))

    def load(repository):
        monkeypatch.setattr(motion_capture, "REPOSITORY", repository)
        return motion_capture.load_capture()

    with pytest.raises(DataError, match="data=packaged"):
        load(missing)
    clips = load(upstream)
    assert clips.names == ["walk turn left, normal", "walk, normal"]
    starts = 100 * clips.positions[clips.labels == 1, 0, 0, 0]
    np.testing.assert_allclose(starts, [*range(12), *range(15, 20)])
    assert np.array_equal(load(missing).positions, clips.positions)

    offline.copy_into(tmp_path / "class", offline.needs([find_chapter("18")]).popitem()[1]())
    monkeypatch.setenv("TRUSTBOOK_DATA", str(tmp_path / "class"))
    monkeypatch.setenv("TRUSTBOOK_CACHE", str(tmp_path / "empty"))
    assert np.array_equal(load(missing).positions, clips.positions)


def test_generated_motions_keep_their_bones_and_say_what_they_are():
    clips = generate_motions()
    bones = np.linalg.norm(clips.positions - clips.positions[:, :, clips.parents], axis=3)[..., 1:]
    assert np.ptp(bones, axis=(0, 1)).max() < 1e-9 < clips.positions.std(axis=1).mean()
    assert all(name.startswith("generated") for name in clips.names)
