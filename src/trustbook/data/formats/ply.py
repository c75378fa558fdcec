"""The vertices of a PLY file, read by trimesh, which checks none of the header's counts."""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trustbook.data.cache import DataError

_HEADER = re.compile(rb"\W*ply[ \t\r]*(\n.*?)\n[ \t]*end_header[ \t\r]*\n", re.DOTALL)
_DECLARATION = re.compile(rb"^[ \t]*((?:format|element|property)[ \t].*)", re.MULTILINE)
_FORMAT = re.compile(rb"format\s+(ascii|binary_little_endian|binary_big_endian)\b")
_LONGEST_HEADER, _ROWS_AT_ONCE = 100_000, 50_000
Elements = dict[str, dict[str, Any]]


def read_ply(name: str, content: bytes) -> NDArray:
    """With a field for each property."""
    if not (header := _HEADER.match(content, endpos=_LONGEST_HEADER)):
        raise DataError(f"{name} does not begin with a PLY header.")
    # Comments go, since trimesh stumbles over those that come first or are not UTF-8.
    lines = [b" ".join(line.split()) for line in _DECLARATION.findall(header[1])]
    elements, body = _elements(name, lines), content[header.end() :]
    count, properties = elements["vertex"]["length"], elements["vertex"]["properties"]
    if missing := [axis for axis in "xyz" if axis not in properties]:
        raise DataError(f"The vertices of {name} have no property {missing[0]}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            if not count:
                return np.empty(0, list(properties.items()))
            if b"ascii" in lines[0]:
                return np.concatenate(list(_from_text(elements, body)))
            return _from_binary(lines, elements, body)
    except (ValueError, TypeError, LookupError) as error:
        raise DataError(f"{name} should hold {count:,} vertices, but {error}.") from error


def _elements(name: str, lines: list[bytes]) -> Elements:
    from trimesh.exchange.ply import _parse_header  # here, since importing it takes a second

    try:
        elements = _parse_header(_file(lines, b""))[0]
        understood = sum(1 + len(own["properties"]) for own in elements.values())
        if (
            _FORMAT.match(lines[0])
            and understood == len(lines) - 1
            and all(own["length"] >= 0 for own in elements.values())
            and "$LIST" not in "".join(elements["vertex"]["properties"].values())
        ):
            return elements
    except (ValueError, LookupError):
        pass
    raise DataError(
        f"The header of {name} should give a format, and vertices whose properties are plain "
        "numbers, each with one word of its own for a name."
    )


def _from_text(elements: Elements, body: bytes) -> Iterator[NDArray]:
    """A part at a time, since trimesh makes an array of each line."""
    lengths = [own["length"] for own in elements.values()]
    if (found := sum(1 for _ in filter(bytes.strip, io.BytesIO(body)))) != sum(lengths):
        raise ValueError(f"its header counts {sum(lengths):,} rows in all, and it has {found:,}")
    place, properties = list(elements).index("vertex"), elements["vertex"]["properties"]
    start = sum(lengths[:place])
    rows = islice(filter(bytes.strip, io.BytesIO(body)), start, start + lengths[place])
    while part := [row.strip() for row in islice(rows, _ROWS_AT_ONCE)]:
        for row in part:
            if len(row.split(maxsplit=len(properties))) != len(properties):
                raise ValueError(f"{_shown(row)} is not {len(properties)} numbers")
        lines = [b"format ascii 1.0", b"element vertex %d" % len(part)]
        lines += [f"property double {own}".encode() for own in properties]
        try:
            columns = _loaded(lines, b"\n".join(part))
            exact = {own: columns[own].astype(float).reshape(len(part)) for own in properties}
        except (ValueError, LookupError):
            odd = next((row for row in part if re.search(rb"[^-+.\deE\s]", row)), None)
            raise ValueError(f"{_shown(odd) if odd else 'a row'} is not all numbers") from None
        vertices = np.empty(len(part), list(properties.items()))
        for own, values in exact.items():
            vertices[own] = values
            if vertices[own].dtype.kind != "f" and (wrong := vertices[own] != values).any():
                raise ValueError(f"{values[wrong][0]:g} does not fit the type of {own}")
        yield vertices


def _from_binary(lines: list[bytes], elements: Elements, body: bytes) -> NDArray:
    """What follows the vertices is cut off: trimesh refuses a mix of triangles and quads."""
    sizes = {name: own["length"] * _least_bytes(name, own) for name, own in elements.items()}
    has_lists = any(own["length"] and "$LIST" in str(own) for own in elements.values())
    if len(body) < (least := sum(sizes.values())) or (not has_lists and body[least:].strip()):
        raise ValueError(f"it has {len(body):,} bytes, where its header counts {least:,} in all")
    if next(iter(elements)) == "vertex":
        lines, body = lines[: 2 + len(elements["vertex"]["properties"])], body[: sizes["vertex"]]
    return _loaded(lines, body)


def _least_bytes(name: str, element: dict[str, Any]) -> int:
    """Of one row. A face lists three corners or more, and any other list can be empty."""
    total = 0
    for own, kind in element["properties"].items():
        first, _, listed = kind.partition(", ($LIST,)")
        corners = 3 if listed and name == "face" and own.startswith("vertex_ind") else 0
        total += np.dtype(first).itemsize + corners * np.dtype(listed or first).itemsize
    return total


def _loaded(lines: list[bytes], body: bytes) -> Any:
    from trimesh.exchange.ply import load_ply

    mesh = load_ply(_file(lines, body), fix_texture=False, skip_materials=True)
    return mesh["metadata"]["_ply_raw"]["vertex"]["data"]


def _file(lines: list[bytes], body: bytes) -> io.BytesIO:
    return io.BytesIO(b"\n".join([b"ply", *lines, b"end_header", body]))


def _shown(row: bytes) -> str:
    return f"the row {row[:60].decode('latin-1')!r}"
