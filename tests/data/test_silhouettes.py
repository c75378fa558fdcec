"""Scenes that are ray-traced here: a unit ball, seen from twelve sides."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from trustbook.data.formats.coloured_scenes import read_coloured
from trustbook.errors import UsageError

CENTRE, SIDE, FOCAL, VIEWS = np.array([1.0, 2, 3]), 64, 88, 12
RED, BLUE, BLACK = (230, 40, 30), (20, 40, 200), (0, 0, 0)


def traced(i, fl_x=FOCAL, fl_y=FOCAL, cx=SIDE / 2, cy=SIDE / 2, k1=0):
    """A view's pose, which pixels meet the ball, and the direction from its centre to there."""
    angle, rise = 2 * np.pi * i / VIEWS, 0.6 * (i % 3 - 1)
    back = np.r_[np.cos(rise) * np.array([np.cos(angle), np.sin(angle)]), np.sin(rise)]
    right, pose = np.array([-np.sin(angle), np.cos(angle), 0]), np.eye(4)
    pose[:3] = np.c_[right, np.cross(back, right), back, CENTRE + 4 * back]
    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    bent = flat = np.dstack([(columns - cx) / fl_x, (cy - rows) / fl_y])
    for _ in range(20):
        flat = bent / (1 + k1 * (flat**2).sum(axis=2, keepdims=True))
    rays = np.dstack([flat, -np.ones_like(rows)]) @ pose[:3, :3].T
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    along = -4 * rays @ back
    depth = along - np.sqrt(np.abs(along**2 - 15))
    return pose, along**2 > 15, 4 * back + depth[..., None] * rays


def transparent(path, colours, hit):
    Image.fromarray(np.dstack([colours, 255 * hit]).astype("u1")).save(path, "PNG")


def on(background, form="PNG", then=None, noise=0, **options):
    def save(path, colours, hit):
        grain = np.random.default_rng(0).normal(0, noise, colours.shape)
        pixels = (np.where(hit[..., None], colours, background) + grain).clip(0, 255)
        Image.fromarray(pixels.astype("u1")).save(saved := io.BytesIO(), form, **options)
        Image.open(saved).save(path, then) if then else path.write_bytes(saved.getvalue())

    return save


def masked(path, colours, hit):
    clutter = np.random.default_rng(0).integers(0, 256, colours.shape)
    on(clutter)(path, colours, hit)
    Image.fromarray(hit.astype("u1")).save(mask := path.with_name(f"mask {path.name}"))
    return {"mask_path": mask.name}


def halves(lower):
    return lambda outwards: np.where(outwards[..., 2:] > 0, RED, lower)


def scene(folder, save=transparent, paint=None, lens=lambda i: {}, stated=None):
    frames = []
    for i in range(VIEWS):
        pose, hit, outwards = traced(i, **lens(i))
        more = save(folder / f"{i}.png", (paint or halves(BLUE))(outwards), hit) or {}
        frame = {"file_path": f"{i}.png", "transform_matrix": pose.tolist(), **lens(i), **more}
        frames.append(frame | (stated(i, pose) if stated else {}))
    text = json.dumps({"fl_x": FOCAL, "fl_y": FOCAL, "w": SIDE, "h": SIDE, "frames": frames})
    (folder / "transforms.json").write_text(text, encoding="utf-8")
    return folder


def spotted(outwards):
    return np.where(outwards[..., :1] > 0.97, BLACK, halves(BLUE)(outwards))


def dim_and_white(outwards):
    return np.where(outwards[..., 2:] > -0.3, halves((255,) * 3)(outwards), 35)


SCENES = {
    "black with alpha": {"paint": halves(BLACK)},
    "a mask": {"save": masked, "paint": halves(BLACK)},
    "nearly black on black": {"save": on(BLACK), "paint": halves((6, 6, 6))},
    "a black spot on black": {"save": on(BLACK), "paint": spotted},
    "JPEG on black": {"save": on(BLACK, "JPEG")},
    "a dim half in a JPEG": {"save": on(BLACK, "JPEG"), "paint": dim_and_white},
    "coarse JPEG on white": {"save": on(255, "JPEG", quality=40)},
    "once a JPEG": {"save": on(BLACK, "JPEG", then="PNG")},
    "a grainy green screen": {"save": on((30, 200, 60), noise=3)},
    "off centre": {"lens": lambda i: {"cx": 25, "cy": 39}},
    "cut by the frame": {"lens": lambda i: {"cx": 8 + 16 * (i % 4), "cy": 30}},
    "a lens for each": {"lens": lambda i: {"fl_x": 60 + 4 * i, "fl_y": 100 - 3 * i, "k1": 1.5}},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENES)
def test_the_ball_is_carved_whole_and_no_larger(tmp_path, name):
    scan = read_coloured(scene(tmp_path, **SCENES[name])).content
    radii, heights = np.linalg.norm(scan.points - CENTRE, axis=1), scan.points[:, 2] - CENTRE[2]
    assert np.median(radii) == pytest.approx(1, abs=4 / FOCAL)  # one pixel
    assert radii == pytest.approx(1, abs=0.17)
    assert np.median(255 * scan.colours[heights > 0.3], axis=0) == pytest.approx(RED, abs=12)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stated": lambda i, pose: {"cx": 32 + 18 * (-1) ** i}}, "do not fit one object"),
        ({"stated": lambda i, p: {"transform_matrix": (p * [1, -1, -1, 1]).tolist()}}, "look away"),
        ({"stated": lambda i, pose: {"transform_matrix": np.eye(4).tolist()}}, "look one way"),
        ({"save": on(128, noise=90)}, "plain background"),
    ],
)
def test_a_scene_that_cannot_be_carved_is_told_why(tmp_path, options, cause):
    with pytest.raises(UsageError, match=cause):
        read_coloured(scene(tmp_path, **options))


def test_the_images_may_lie_elsewhere_and_a_blank_one_is_left_out(tmp_path):
    scene(tmp_path, stated=lambda i, pose: {"file_path": f"../{i}.png"})
    (folder := tmp_path / "cameras").mkdir()
    (tmp_path / "transforms.json").rename(folder / "transforms.json")
    before = read_coloured(folder)
    Image.new("RGBA", (SIDE, SIDE)).save(tmp_path / "3.png")
    after = read_coloured(folder)
    assert after.record.sha256 != before.record.sha256
    assert "Left out: 1 of the images, in which no outline was found." in after.summary
    assert len(after.content.points) == pytest.approx(len(before.content.points), rel=0.02)
