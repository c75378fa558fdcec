"""From `NAME=A,B` to the points of a sweep, all checked before any is run."""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from trustbook.errors import UsageError
from trustbook.measuring.own_data import read
from trustbook.measuring.parameters import FILE_PARAMETERS, RERUN
from trustbook.measuring.resolving import resolve_parameters
from trustbook.notebook.chapter import Chapter
from trustbook.running.portable import portable

MOST_POINTS = 1000
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[]*\])")


@dataclass(frozen=True)
class Point:
    """
    Attributes:
        place: Its value on each axis, with a list written as text.
        parameters: All that its notebook is given.
        code: The fingerprint of the code that measures it.
        key: A hash of the code, every parameter that can change a number, and a reader's data.
    """

    place: dict[str, Any]
    parameters: dict[str, Any]
    code: str
    key: str

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.place.items())


def read_axes(written: Sequence[str]) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for axis in written:
        name, _, listed = (part.strip() for part in axis.partition("="))
        values = [value.strip() for value in _COMMA_OUTSIDE_BRACKETS.split(listed)]
        if not (name and all(values)):
            raise UsageError(f"Write an axis as NAME=A,B with no empty value, not {axis!r}.")
        if name in axes:
            raise UsageError(f"The grid has {name} twice. List all its values at once.")
        if name in FILE_PARAMETERS:
            raise UsageError(f"{name} changes no result, so it cannot be swept.")
        axes[name] = values
    if (size := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise UsageError(f"The grid has {size:,} points, and a sweep takes {MOST_POINTS:,}.")
    return axes


def points_of(
    chapter: Chapter, axes: Mapping[str, Sequence[str]], fixed: Mapping[str, str]
) -> list[Point]:
    """Every combination, once, with the last axis changing fastest."""
    if both := sorted(axes.keys() & fixed.keys()):
        raise UsageError(f"{', '.join(both)} cannot be both fixed and swept.")
    if fixed.get("results", RERUN) != RERUN:
        raise UsageError("A sweep measures each of its points, so it cannot be given results.")
    code_for, points, read_once = cache(chapter.fingerprint), dict[str, Point](), cache(read)
    for values in product(*axes.values()):
        given = {**dict(zip(axes, values, strict=True)), **fixed}
        try:
            resolved = resolve_parameters(chapter, given, read_once)
        except UsageError as error:
            where = ", ".join(f"{name}={given[name]}" for name in axes)
            raise UsageError(f"{chapter.name} at {where}: {error}") from None
        config, own_data = resolved.config, resolved.own_data
        parameters, typed = portable(config, given), config.parameters
        code = code_for(bool(own_data))
        deciding = [code, type(config).resolve(**parameters).parameters]
        if own_data:
            deciding.append(own_data.reading.record.sha256)
        key = hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:12]
        place = {name: _scalar(typed[name]) for name in axes}
        points.setdefault(key, Point(place, parameters, code, key))
    return list(points.values())


def _scalar(value: Any) -> Any:
    return f"[{', '.join(map(str, value))}]" if isinstance(value, list) else value
