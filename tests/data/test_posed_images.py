import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from trustbook.data.formats.posed_images import read_transforms
from trustbook.errors import TrustbookError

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
    (image,) = read_transforms(scene()).images
    np.testing.assert_allclose(image.pixels[0, 0], [0.2, 0, 0.08], atol=1e-6)
    assert image.project(np.array([[2.0, 1, 0]]))[0] == pytest.approx([30, 5])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_scene_from_windows_reads_the_same(scene, encoding):
    (image,) = read_transforms(scene({"file_path": "train\\r_0.png"}, encoding)).images
    assert image.pixels.shape == (20, 40, 3) and image.lens.focal == pytest.approx(20)


@pytest.mark.parametrize(
    ("fields", "pixel"),
    [
        ({"frame": {"transform_matrix": POSE[:3]}}, [30, 5]),
        ({"fl_x": 10, "fl_y": 30, "cx": 12, "cy": 16}, [17, 8.5]),
        ({"fl_x": 40, "cx": 48, "cy": 64, "w": 160, "h": 80}, [17, 13.5]),
        ({"fl_x": 99, "cx": 12, "frame": {"fl_x": 10, "cy": 16}}, [17, 13.5]),
        ({"fl_x": 99, "frame": {"camera_angle_x": np.pi / 2}}, [30, 5]),
        # r² is 5/16, so these stretch by 1.1, or shift by (-1/40, 7/160) and (13/160, -1/40).
        ({"k1": 0.32}, [31, 4.5]),
        ({"p1": 0.1}, [29.5, 5.875]),
        ({"p2": 0.1}, [31.625, 4.5]),
        ({"camera_model": "OPENCV_FISHEYE"}, [29.1185, 5.4408]),
        ({"k1": -3}, [np.nan, np.nan]),
    ],
)
def test_intrinsics_put_a_point_where_their_tool_would(scene, fields, pixel):
    (image,) = read_transforms(scene(**fields)).images
    np.testing.assert_allclose(image.project(np.array([[2.0, 1, 0]]))[0], pixel, atol=1e-3)


def test_a_large_jpeg_is_shrunk_with_its_intrinsics(scene):
    path = scene({"file_path": "large"}, fl_x=1000, cx=1000)
    Image.new("RGB", (2000, 1000)).save(path.with_name("large.jpg"))
    (image,) = read_transforms(path).images
    assert image.pixels.shape == (200, 400, 3)
    assert image.project(np.array([[2.0, 1, 0]]))[0] == pytest.approx([300, 50])


def test_frames_without_an_image_are_counted(scene):
    frames = [{"file_path": name, "transform_matrix": POSE} for name in ["train/r_0", "lost"] * 30]
    read = read_transforms(scene(frames=frames))
    assert len(read.images) == 15
    assert read.summary[-1] == "Left out: 30 of the frames, with no image, such as 'lost'."


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["file_path", "mask_path", "transform_matrix", "fl_x", "cy", "w", "h", "k2"]),
    st.recursive(st.none() | st.floats() | st.text(), lambda inner: st.lists(inner, max_size=4)),
)
def test_a_frame_with_any_value_is_sound_or_refused(scene, name, value):
    with suppress(TrustbookError):
        (image,) = read_transforms(scene({name: value})).images
        assert np.isfinite(image.project(np.zeros((1, 3)))).all()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"camera_angle_x": 40}, "camera_angle_x"),
        ({"frames": []}, "frames"),
        ({"camera_angle_x": None}, "fl_x or camera_angle_x"),
        ({"camera_model": "EQUIRECTANGULAR"}, "camera_model"),
        ({"w": 20, "h": 40}, "the image is 40 × 20"),
        ({"frame": {"transform_matrix": POSE[:2]}}, "frames.0.transform_matrix"),
        ({"frame": {"transform_matrix": [POSE[0]] * 3}}, "cannot be inverted"),
        ({"frame": {"transform_matrix": np.transpose(POSE).tolist()}}, "transposed"),
        ({"frame": {"file_path": "lost"}}, "'lost'"),
        ({"frame": {"mask_path": "lost"}}, "mask 'lost'"),
        ({"frame": {"file_path": "transforms.json"}}, "no image"),
    ],
)
def test_a_bad_scene_is_refused_with_its_cause(scene, fault, cause):
    with pytest.raises(TrustbookError, match=cause):
        read_transforms(scene(**fault))
