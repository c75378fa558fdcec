import json

import numpy as np
import pytest
import torch
from PIL import Image

from trustbook.data.cache import DataError
from trustbook.data.formats.posed_images import read_transforms
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.rasteriser import Gaussians, project

# Four units along z, looking back at the origin with y up.
POSE = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 4], [0, 0, 0, 1]]


@pytest.fixture
def scene(tmp_path):
    (folder := tmp_path / "é scene" / "train").mkdir(parents=True)
    Image.new("RGBA", (40, 20), (255, 0, 102, 51)).save(folder / "r_0.png")

    def write(frame=(), encoding="utf-8", **fields):
        frames = [{"file_path": "./train/r_0", "transform_matrix": POSE, **dict(frame)}]
        text = json.dumps({"camera_angle_x": np.pi / 2, "frames": frames, **fields})
        (path := folder.parent / "transforms.json").write_text(text, encoding=encoding)
        return path

    return write


def test_a_point_up_and_to_the_right_lands_there(scene):
    (image,) = read_transforms(scene())
    np.testing.assert_allclose(image.pixels[0, 0], [0.2, 0, 0.08], atol=1e-6)
    one = torch.ones(1, 4)
    point = Gaussians(torch.tensor([[2.0, 1, 0]]), one[:, :3], one, one[:, 0], one)
    assert project(point, Camera.of(image)).centres[0].tolist() == pytest.approx([30, 5])


def test_a_scene_from_windows_reads_the_same_and_can_be_shrunk(scene):
    (image,) = read_transforms(scene({"file_path": "train\\r_0.png"}, "utf-8-sig"), width=20)
    assert image.pixels.shape == (10, 20, 3) and image.focal == pytest.approx(10)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"camera_angle_x": 40}, "camera_angle_x"),
        ({"frames": []}, "frames"),
        ({"frame": {"transform_matrix": POSE[:3]}}, "frames.0.transform_matrix"),
        ({"frame": {"transform_matrix": [POSE[0]] * 4}}, "cannot be inverted"),
        ({"frame": {"file_path": "lost"}}, "lost.png"),
        ({"frame": {"file_path": "transforms.json"}}, "cannot identify image"),
    ],
)
def test_a_bad_scene_is_refused_with_its_cause(scene, fault, cause):
    with pytest.raises(DataError, match=cause):
        read_transforms(scene(**fault))
