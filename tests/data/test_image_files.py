import io
import os
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from trustbook.data.formats.image_files import ImageFiles
from trustbook.data.formats.images import read_images
from trustbook.errors import UsageError

RAMP = np.tile(np.linspace(0, 1, 28), (28, 1))
COLOURS = np.dstack([RAMP, RAMP.T, 1 - RAMP])


@pytest.fixture
def place(tmp_path):
    def made(name):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    return made


def deep_png(values, size=None):
    """Of 16-bit colour, which Pillow cannot write."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width, channels = values.shape
    header = struct.pack(">IIBB3x", *(size or (width, height)), 16, {3: 2, 4: 6}[channels])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [b"IHDR" + header, b"IDAT" + rows, b"IEND"]))


@pytest.mark.parametrize(
    ("ending", "kind", "black", "white"),
    [
        ("tif", "f4", 0, 1),
        ("tif", "f4", 0, 255),
        ("tif", "f4", -3, 3),
        ("tif", "f4", 0, 1e-4),
        ("tif", "f8", 0, 1),
        ("tif", "i2", -1000, 3000),
        ("tif", "i4", 0, 10**6),
        ("tif", ">u2", 0, 4095),
        ("png", "u2", 0, 65535),
        ("png", "u2", 0, 255),
        ("png", "u2", 29000, 31000),
        ("pgm", "u2", 0, 1023),
    ],
)
def test_deep_images_keep_their_contrast_and_a_dim_one_stays_dim(
    tmp_path, place, ending, kind, black, white
):
    for name, picture in {"bright": RAMP, "dim": RAMP / 4}.items():
        values, path = (black + (white - black) * picture).astype(kind), place(f"{name}/a.{ending}")
        tifffile.imwrite(path, values) if ending == "tif" else Image.fromarray(values).save(path)
    reading = read_images(tmp_path)
    assert reading.content.thumbnails == pytest.approx(255 * np.stack([RAMP, RAMP / 4]), abs=1.01)
    assert f" {black:,g} is taken as black" in reading.summary[1]


WRITERS = {
    "png": lambda path, values: path.write_bytes(deep_png(values)),
    "tiff": lambda path, values: tifffile.imwrite(path, values.astype("u2")),
    "deflated": lambda path, values: tifffile.imwrite(path, values.astype(">u2"), compression=8),
    "floats": lambda path, values: tifffile.imwrite(path, values.astype("f4"), photometric="rgb"),
    "planes": lambda path, values: tifffile.imwrite(
        path, values.astype("u2").transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_ten_bits_of_colour_are_not_cut_to_two(tmp_path, place, writer):
    WRITERS[writer](place("a/a.tif"), 1023 * COLOURS)
    assert read_images(tmp_path).content.in_colour(0, 28) == pytest.approx(255 * COLOURS, abs=1)


def test_deep_transparency_is_kept(place):
    (path := place("a.png")).write_bytes(deep_png(65535 * np.dstack([COLOURS, RAMP])))
    assert np.asarray(ImageFiles([path]).rgba(path, 28))[..., 3] == pytest.approx(255 * RAMP, abs=1)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -3.4e38, -9999, 1e6])
def test_one_odd_pixel_does_not_flatten_the_rest(tmp_path, place, odd):
    values = RAMP.astype("f4")
    values[0, 0] = odd
    Image.fromarray(values).save(place("a/a.tif"))
    assert read_images(tmp_path).content.thumbnails[0, 1:] == pytest.approx(255 * RAMP[1:], abs=1)


def test_a_white_drawing_on_nothing_does_not_vanish_and_the_report_says_all(tmp_path, place):
    ink = np.dstack([np.ones((28, 28, 3)), RAMP])
    Image.fromarray((255 * ink).astype("u1")).save(place("train/a/ink.png"))
    frames = [Image.new("L", (9, 9), grey) for grey in (10, 200)]
    frames[0].save(place("test/a/film.gif"), save_all=True, append_images=frames[1:])
    reading = read_images(tmp_path)
    assert reading.content.thumbnails[1] == pytest.approx(255 * RAMP, abs=1)
    assert reading.summary[1:] == [
        "Folders of the same name are merged: 2 make these 1.",
        "In 1 file, only the first frame is used.",
        "In 1 image, transparency is black.",
        "In 1 image, such as 'test/a/film.gif', every pixel is the same grey.",
    ]


@pytest.mark.skipif(os.name != "posix", reason="links need a privilege on Windows")
def test_a_class_can_be_a_link_and_a_loop_is_not_followed(tmp_path, place):
    for name in ("mine/a/1.png", "elsewhere/1.png"):
        Image.new("L", (2, 2)).save(place(name))
    (tmp_path / "mine/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "mine/a/up").symlink_to(tmp_path)
    assert read_images(tmp_path / "mine").content.counts == {"a": 1, "b": 1}
    (tmp_path / "mine/a/2.png").symlink_to(tmp_path / "gone.png")
    with pytest.raises(UsageError, match=r"2\.png is a broken link"):
        read_images(tmp_path / "mine")


@pytest.mark.parametrize("side", [9_000, 2**30])
def test_a_small_file_that_claims_to_be_huge_is_refused(tmp_path, place, side):
    place("a/a.png").write_bytes(deep_png(COLOURS, (side, side)))
    with pytest.raises(UsageError, match=r"a\.png.* limit of"):
        read_images(tmp_path)


@settings(max_examples=200)
@given(
    st.sampled_from(["PNG", "JPEG", "GIF", "f4", "f8"]), st.integers(0, 250), st.binary(max_size=3)
)
def test_a_damaged_image_is_read_or_refused(tmp_path_factory, kind, start, insert):
    whole, path = io.BytesIO(), tmp_path_factory.getbasetemp() / "any.png"
    if kind.islower():
        tifffile.imwrite(whole, RAMP.astype(kind))
    else:
        Image.fromarray((255 * RAMP).astype("u1")).save(whole, kind)
    content = whole.getvalue()
    path.write_bytes(content[:start] + (insert and insert + content[start + len(insert) :]))
    with suppress(UsageError):
        assert ImageFiles([path]).rgba(path, 28).mode == "RGBA"
