import numpy as np
import pytest

from trustbook.data.cache import DataError
from trustbook.data.datasets.lidar import load_scans
from trustbook.data.formats.point_clouds import read_points

POINTS = [[1.5, -2, 0.25], [0, 4, 8]]


def ply(form, newline="\n", last="z"):
    header = f"""ply
format {form} 1.0
comment made in Zürich
element vertex 2
property uchar red
property float x
property float32 y
property double {last}
element face 1
property list uchar int vertex_indices
end_header
""".replace("\n", newline).encode()
    if form == "ascii":
        return header + newline.join(["9 1.5 -2 0.25 ", "9 0 4 8", "3 0 1 1"]).encode()
    order = "<" if "little" in form else ">"
    layout = f"u1,{order}f4,{order}f4,{order}f8"
    return header + np.array([(9, *point) for point in POINTS], layout).tobytes() + bytes(13)


@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_every_form_of_ply_gives_the_same_points(form, newline):
    assert read_points("A.PLY", ply(form, newline)).tolist() == POINTS


def test_a_kitti_scan_loses_its_reflectance_and_its_missing_points():
    rows = np.array([[*POINTS[0], 0.3], [np.nan] * 4, [*POINTS[1], 0.9]], "<f4")
    assert read_points("a.bin", rows.tobytes()).tolist() == POINTS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.bin", bytes(30), "cut off"),
        ("a.las", bytes(32), "ends in .bin"),
        ("a.ply", b"<html>", "PLY header"),
        ("a.ply", ply("ascii", last="depth"), "no property z"),
        ("a.ply", ply("ascii").replace(b"float x", b"list uchar int x"), "plain numbers"),
        ("a.ply", ply("binary_big_endian")[:-20], "should hold 2 vertices"),
        ("a.ply", ply("ascii").split(b"9 0")[0], "should hold 2 vertices"),
    ],
)
def test_a_bad_file_is_told_why(name, content, message):
    with pytest.raises(DataError, match=message):
        read_points(name, content)


def test_the_packaged_places_do_not_overlap():
    left, right = (np.concatenate(own) for own in load_scans(packaged=True).places)
    assert left[:, 1].min() > right[:, 1].max() + 1 and min(len(left), len(right)) > 20_000
