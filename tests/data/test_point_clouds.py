from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from trustbook.data.cache import DataError
from trustbook.data.datasets.lidar import load_scans
from trustbook.data.formats.coloured_scenes import read_coloured
from trustbook.data.formats.point_clouds import read_points
from trustbook.data.formats.scans import read_lidar
from trustbook.errors import UsageError
from trustbook.papers.concretizer import own_data

POINTS = [[1.5, -2, 0.25], [0, 4, 8]]
FORMS = ["ascii", "binary_little_endian", "binary_big_endian"]
FACES = "element face 2\nproperty list uchar int vertex_indices\n"
TYPES = {"float": "f4", "double": "f8", "uchar": "u1", "char": "i1", "ushort": "u2"}


def ply(form, points=POINTS, faces=FACES, newline="\n", **more):
    """With a triangle and a quad. `more` maps a property's name to its type and values."""
    columns = dict(zip("xyz", (("float", own) for own in np.transpose(points)), strict=True)) | more
    header = f"ply\ncomment made in Zürich\nformat {form} 1.0\n\nelement vertex {len(points)}\n"
    header += "".join(f"property {kind} {name}\n" for name, (kind, _) in columns.items())
    header = f"{header}{faces}end_header\n".replace("\n", newline).encode("latin-1")
    order = ">" if "big" in form else "<"
    table = np.empty(len(points), [(k, order + TYPES[kind]) for k, (kind, _) in columns.items()])
    for name, (_, values) in columns.items():
        table[name] = values
    corners = [[0, 1, 1], [0, 1, 1, 0]] if faces == FACES else []
    if form == "ascii":
        rows = [*table.tolist(), *([len(own), *own] for own in corners)]
        return header + newline.join(" ".join(map(str, row)) for row in rows).encode()
    lists = (bytes([len(own)]) + np.array(own, f"{order}i4").tobytes() for own in corners)
    return header + table.tobytes() + b"".join(lists)


def street(count=2400, seed=0):
    """x, y, z, intensity, ring, time and elongation."""
    rng = np.random.default_rng(seed)
    flat, ground = rng.uniform(-15, 15, (count, 2)), rng.normal(-1.7, 0.02, count)
    extras = rng.integers(0, 256, count), np.arange(count) % 32, 1.6e9 + np.arange(count)
    return np.column_stack([flat, ground, *extras, rng.random(count)]).astype("<f4")


@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_ply_gives_the_same_points(form, newline):
    content = ply(form, newline=newline, **{"scalar_Range_(0.1)": ("double", 7)})
    assert read_points("A.PLY", content)[0].tolist() == POINTS


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("faces", ["", "element face 0\n", FACES.replace("2", "0")])
def test_a_cloud_may_declare_no_faces_and_end_in_a_newline(form, faces):
    assert read_points("a.ply", ply(form, faces=faces) + b"\n")[0].tolist() == POINTS


@pytest.mark.parametrize(("form", "camera"), [("ascii", b"7\n"), ("binary_big_endian", bytes(4))])
def test_the_vertices_need_not_come_first(form, camera):
    first = b"element camera 1\nproperty float focal\nelement vertex"
    content = ply(form, faces="").replace(b"element vertex", first)
    content = content.replace(b"end_header\n", b"end_header\n" + camera)
    assert read_points("a.ply", content)[0].tolist() == POINTS


@pytest.mark.parametrize("name", ["a.bin", "a.pcd.bin"])
@pytest.mark.parametrize("kind", ["<f4", "<f8"])
@pytest.mark.parametrize("width", [3, 4, 5, 6, 7])
def test_a_bin_file_shows_its_own_layout_whatever_its_name(name, kind, width):
    rows = street()[:, :width]
    points, layout = read_points(name, rows.astype(kind).tobytes())
    assert np.array_equal(points, rows[:, :3]) and layout.startswith(f"{width} float")


@pytest.mark.parametrize(("name", "width"), [("a.bin", 4), ("a.pcd.bin", 5)])
def test_the_name_decides_where_the_numbers_cannot(name, width):
    rows = np.random.default_rng(0).normal(size=(600, width)).astype("<f4")
    assert np.array_equal(read_points(name, rows.tobytes())[0], rows[:, :3])


def test_the_report_gives_the_layout_and_counts_what_is_left_out(tmp_path):
    rows = street()[:, :5]
    rows[:3, :3], rows[3:5, 0] = [[np.nan] * 3, [np.inf, 1, 1], [0] * 3], 90
    for name in ("a.pcd.bin", "b.pcd.bin"):
        rows.tofile(tmp_path / name)
    report = "\n".join(own_data.read(tmp_path).summary)
    assert np.array_equal(read_lidar(tmp_path).content[0][0], rows[3:, :3])
    assert "4,794 points" in report and "5 float32 to a point, as in nuScenes" in report
    assert "6 of the points, which are not finite" in report
    assert "4 of the points, which are over 25 m" in report


def test_a_flat_scan_is_too_little_for_a_run(tmp_path):
    (street(9000)[:, :4] * np.float32([1, 1, 0, 1])).tofile(tmp_path / "a.bin")
    assert "above the lowest" in own_data.read(tmp_path / "a.bin").shortfall


def counting(form, count, **options):
    return ply(form, **options).replace(b"vertex 2", b"vertex %d" % count)


BAD = {
    "short": ("a.bin", bytes(30), "cut off"),
    "cut to a multiple of 16": ("a.bin", street()[:, :5].tobytes()[:-16], "20 bytes each"),
    "noise": ("a.bin", np.random.default_rng(0).bytes(16_000), "no scan"),
    "ending": ("a.las", bytes(32), "ends in .bin"),
    "page": ("a.ply", b"<html>", "PLY header"),
    "no z": ("a.ply", ply("ascii").replace(b"float z", b"float depth"), "no property z"),
    "list": ("a.ply", ply("ascii").replace(b"float x", b"list uchar int x"), "plain numbers"),
    "twice": ("a.ply", ply("ascii").replace(b"float y", b"float x"), "of its own"),
    "cut": ("a.ply", ply("binary_big_endian")[:-20], "should hold 2 vertices"),
    "comma": ("a.ply", ply("ascii").replace(b"1.5", b"1,5"), "'1,5 -2.0 0.25' is not all numbers"),
    "gap": ("a.ply", ply("ascii").replace(b"1.5 ", b""), "is not 3 numbers"),
    "wraps": ("a.ply", ply("ascii", r=("uchar", 77)).replace(b"77", b"300"), "300 does not fit"),
    **{
        f"{count} {form}": ("a.ply", counting(form, count, faces=""), "its header counts")
        for form in FORMS
        for count in (1, 3, 99_999_999_999)
    },
    **{f"into faces {form}": ("a.ply", counting(form, 3), "its header counts") for form in FORMS},
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_told_why(fault):
    name, content, message = BAD[fault]
    with pytest.raises(DataError, match=message):
        read_points(name, content)


@given(
    arrays("f4", st.tuples(st.integers(1, 9), st.just(3)), elements={"allow_nan": False}),
    st.sampled_from(FORMS),
)
def test_any_points_come_back_from_ply_in_every_bit(points, form):
    assert np.array_equal(read_points("a.ply", ply(form, points))[0], points)


@given(st.integers(3, 7), st.integers(100, 3000), st.integers(0, 999))
def test_any_street_comes_back_from_a_bin_file(width, count, seed):
    rows = street(count, seed)[:, :width]
    assert np.array_equal(read_points("a.bin", rows.tobytes())[0], rows[:, :3])


@settings(max_examples=300)
@given(st.sampled_from(FORMS), st.integers(0, 250), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_ply_file_is_read_whole_or_refused(form, start, length, insert):
    content = ply(form)
    with suppress(DataError):
        points, _ = read_points("a.ply", content[:start] + insert + content[start + length :])
        assert points.shape in ((2, 3), (1, 3), (0, 3))


@pytest.mark.parametrize(
    ("names", "kind", "values", "expected"),
    [
        ("red green blue", "uchar", [0, 51], [0, 0.2]),
        ("red green blue", "uchar", [0, 1], [0, 1 / 255]),
        ("red green blue", "char", [51, -1], [0.2, 1]),
        ("red green blue", "ushort", [0, 13107], [0, 0.2]),
        ("r g b", "float", [0.2, 1.01], [0.2, 1]),
        ("diffuse_red diffuse_green diffuse_blue", "float", [51, 255], [0.2, 1]),
        ("f_dc_0 f_dc_1 f_dc_2", "float", [0, -np.sqrt(np.pi)], [0.5, 0]),
    ],
)
def test_colours_run_from_0_to_1_however_they_are_stored(tmp_path, names, kind, values, expected):
    content = ply("binary_little_endian", **dict.fromkeys(names.split(), (kind, values)))
    (tmp_path / "a.ply").write_bytes(content)
    reading = read_coloured(tmp_path / "a.ply")
    assert pytest.approx(np.tile(expected, (3, 1)), abs=1e-6) == reading.content.colours.T
    assert ", ".join(names.split()) in reading.summary[1]


def test_a_coloured_cloud_names_what_it_leaves_out(tmp_path):
    fields = dict.fromkeys(["red", "green", "blue", "scalar_Roughness_(0.1)"], ("uchar", 9))
    (path := tmp_path / "a.ply").write_bytes(ply("ascii", [*POINTS * 3, [np.nan] * 3], **fields))
    reading = read_coloured(path)
    assert reading.content.points.tolist() == POINTS
    assert reading.summary[2:] == [
        "Properties that are not used: 'scalar_Roughness_(0.1)'.",
        "Left out: 1 of the points, which are not finite.",
        "Left out: 4 of the points, which lie exactly on another.",
    ]
    path.write_bytes(ply("ascii"))
    with pytest.raises(UsageError, match="no property red, green and blue: only 'x', 'y', 'z'"):
        read_coloured(path)


def test_the_packaged_places_do_not_overlap():
    left, right = (np.concatenate(own) for own in load_scans(packaged=True).places)
    assert left[:, 1].min() > right[:, 1].max() + 1 and min(len(left), len(right)) > 20_000
