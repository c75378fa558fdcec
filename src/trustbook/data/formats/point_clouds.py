"""Reading point clouds: KITTI's `.bin` and PLY."""

import io
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trustbook.data.cache import DataError

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_ORDERS: dict[str, Any] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


def read_points(name: str, content: bytes) -> NDArray:
    """(points, 3), by the ending of the file's name. Points that are not finite are dropped."""
    if name.lower().endswith(".ply"):
        vertices = read_ply(name, content)
        if missing := [axis for axis in "xyz" if axis not in (vertices.dtype.names or ())]:
            raise DataError(f"The vertices of {name} have no property {missing[0]}.")
        points = np.stack([vertices[axis] for axis in "xyz"], axis=1)
    elif not name.lower().endswith(".bin"):
        raise DataError(f"{name} should be a KITTI scan that ends in .bin, or end in .ply.")
    elif len(content) % 16:
        raise DataError(f"{name} is cut off, or is no KITTI scan: those take 16 bytes a point.")
    else:
        points = np.frombuffer(content, "<f4").reshape(-1, 4)[:, :3]
    return points[np.isfinite(points).all(axis=1)].astype(np.float32)


def read_ply(name: str, content: bytes) -> NDArray:
    """The vertices, with a field for each property. They must be the file's first element."""
    parts = re.match(rb"ply\s*\n(.*?\n)end_header[ \t\r]*\n", content, re.DOTALL)
    if not parts:
        raise DataError(f"{name} does not begin with a PLY header.")
    header, body = parts[1].decode("latin-1"), content[parts.end() :]
    try:
        opening, vertex, *_ = re.split(r"^element ", header, flags=re.MULTILINE)
        (form,), (count,) = (
            re.findall(r"^format (\w+)", opening, re.MULTILINE),
            re.findall(r"^vertex (\d+)", vertex),
        )
        properties = re.findall(r"^property (\w+) (\w+)", vertex, re.MULTILINE)
        kinds = [(own, np.dtype(_TYPES.get(kind, kind))) for kind, own in properties]
        layout = np.dtype(kinds).newbyteorder(_ORDERS[form])
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(
            f"The header of {name} should give a format, and then vertices with plain numbers."
        ) from error
    try:
        if form != "ascii":
            return np.frombuffer(body, layout, int(count))
        return np.loadtxt(io.BytesIO(body), layout, max_rows=int(count)).reshape(int(count))
    except ValueError as error:
        raise DataError(f"{name} should hold {count} vertices: {error}") from error
