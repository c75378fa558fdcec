"""`data=PATH`: a reader's files, through the `own_data.py` in a paper's folder."""

import importlib
import importlib.util
import os
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from trustbook.data.record import DataRecord
from trustbook.errors import TrustbookError, UsageError
from trustbook.measuring.paper import Paper
from trustbook.measuring.parameters import ChapterConfig

if TYPE_CHECKING:  # which imports NumPy
    from trustbook.data.formats.reading import Reading

BUILT_IN = ("default", "packaged")


class Sizes:
    """Lowers a profile's sizes to what the data allows, but never one that the reader set."""

    def __init__(self, config: ChapterConfig, given: Collection[str]) -> None:
        self.config: Any = config
        self.changed: dict[str, Any] = {}
        self.notes: list[str] = []  # on what the run leaves out
        self._given = given

    @property
    def report(self) -> list[str]:
        changed = ", ".join(f"{name}={value}" for name, value in self.changed.items())
        return [*self.notes, *([f"Changed to fit your data: {changed}."] if changed else [])]

    def at_most(self, most: int, *names: str) -> None:
        """Between them, keeping their proportions."""
        values = {name: getattr(self.config, name) for name in names}
        if sum(values.values()) <= most:
            return
        free = {name: value for name, value in values.items() if name not in self._given}
        left = most - sum(values.values()) + sum(free.values())
        if not free or left < len(free):
            raise UsageError(f"{' + '.join(names)} can be at most {most:,} with this data.")
        for name, value in free.items():
            self.change(name, max(1, value * left // sum(free.values())))

    def prefer(self, name: str, value: Any) -> None:
        if name not in self._given:
            self.change(name, value)

    def change(self, name: str, value: Any) -> None:
        if value == getattr(self.config, name):
            return
        if name in self._given:
            raise UsageError(f"{name} is too large for this data. Try {value}.")
        self.changed[name], self.config = value, self.config.model_copy(update={name: value})


class OwnDataRecord(DataRecord):
    """Of a reader's data. A result keeps the report, since it says what the rows came from."""

    report: list[str]


class OwnData:
    def __init__(self, reading: "Reading[Any]", lines: list[str]) -> None:
        """`lines` say what was understood, and what was changed to fit it."""
        record = OwnDataRecord(**reading.record.model_dump(), report=lines)
        self.reading, self.lines = replace(reading, record=record), lines


def read(paper: Paper, data: str) -> "Reading[Any]":
    path = Path(os.path.expanduser(data))  # noqa: PTH111 (never raises)
    if not data.strip() or not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise UsageError(
            f"Bad value {data!r} for data: there is no such file or folder. "
            f"Choose from {', '.join(map(repr, BUILT_IN))} or a path."
        )
    try:
        return adapter(paper).read(path.resolve())
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename or path}: {error.strerror}.") from None
    except TrustbookError as error:
        raise UsageError(str(error)) from None


@cache
def adapter(paper: Paper) -> ModuleType:
    if not importlib.util.find_spec(name := f"{paper.package}.own_data"):
        raise UsageError(f"{paper.name} reads no data of yours: it has no own_data.py.")
    return importlib.import_module(name)
