"""What markers type: `marks.csv` for written answers, and `overrides.csv` for everything else."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from trustbook.course.assignment import Assignment
from trustbook.course.backups import write_keeping
from trustbook.course.students import Student, owners, plain_id, with_id
from trustbook.course.written import without_embedded_files
from trustbook.data.formats.tables import number, read_table, table_bytes
from trustbook.errors import UsageError
from trustbook.files import write_atomically

MARKS, OVERRIDES = "marks.csv", "overrides.csv"
TOTAL, ADJUSTMENT, ACCEPT = "total", "adjustment", "accept"
_TYPED = ("student", "item", "mark", "comment")
_SHOWN = ("out of", "answer", "version")
_MOST_CHARACTERS = 5000  # a spreadsheet's cell is limited, and marking.html has the rest

Key = tuple[str, str, str]  # the student's id, the question, and the answer's version


@dataclass(frozen=True)
class Mark:
    value: float | None
    comment: str


@dataclass(frozen=True)
class Override:
    item: str
    mark: Mark
    where: str


def key_of(student: Student, question: str, answer: str) -> Key:
    """A mark belongs to the words that earned it, so a changed answer gets a new row."""
    digest = hashlib.sha256(" ".join(answer.split()).encode()).hexdigest()
    return plain_id(student.id), question, f"v{digest[:8]}"


class MarkSheet:
    """Rows are only ever added, and any columns of the marker's own are kept."""

    def __init__(self, folder: Path, assignment: Assignment) -> None:
        self._file, self._points = folder / MARKS, assignment.points
        self._columns, self._rows = [*_TYPED, *_SHOWN], list[dict[str, str]]()
        self.marks: dict[Key, Mark] = {}
        if self._file.exists():
            table = read_table(self._file, [*_TYPED[:3], "version"], ["comment", *_SHOWN[:2]])
            self._columns, self._rows = list(table.columns), table.to_dict("records")
            for place, row in zip(table.index, self._rows, strict=True):
                self._read(row, f"{self._file}, row {place}")

    def add(self, answers: Iterable[tuple[Student, str, str]]) -> None:
        new = [
            {"student": student.label, "item": question, "out of": f"{self._points[question]:g}"}
            | {"answer": without_embedded_files(answer)[:_MOST_CHARACTERS], "version": key[2]}
            for student, question, answer in answers
            if (key := key_of(student, question, answer)) not in self.marks
        ]
        if new or not self._file.exists():
            write_keeping(self._file, table_bytes(self._columns, [*self._rows, *new]))

    def _read(self, row: dict[str, str], where: str) -> None:
        if not (student_id := id_in(row["student"])) or not row["version"]:
            raise UsageError(f"{where}: leave the columns student and version as they were.")
        most = self._points.get(row["item"])
        if most is None:
            raise UsageError(f"{where}: the assignment has no question {row['item']!r}.")
        mark = Mark(_within(row["mark"], 0, most, where) if row["mark"] else None, row["comment"])
        key = (plain_id(student_id), row["item"], row["version"])
        earlier = self.marks.setdefault(key, mark)
        if earlier.value is None:
            self.marks[key] = mark
        elif mark.value not in (None, earlier.value):
            raise UsageError(f"{where}: an earlier row gives the same answer another mark.")


def read_overrides(
    folder: Path, assignment: Assignment, students: Sequence[Student]
) -> dict[Student, list[Override]]:
    """The file is made once, with only its headings, and is never written again."""
    if not (file := folder / OVERRIDES).exists():
        write_atomically(file, table_bytes(_TYPED, []))
    total = assignment.out_of
    ranges = {item: (0.0, most) for item, most in assignment.points.items()}
    ranges |= {TOTAL: (0, total), ADJUSTMENT: (-total, total)}
    items = {item.casefold(): item for item in (*ranges, ACCEPT)}
    found: dict[Student, list[Override]] = {}
    for place, row in read_table(file, _TYPED[:3], _TYPED[3:]).iterrows():
        where, item = f"{file}, row {place}", items.get(row["item"].casefold())
        if item is None:
            choices = ", ".join(items.values())
            raise UsageError(f"{where}: unknown item {row['item']!r}. Choose from: {choices}.")
        own = found.setdefault(_student(row["student"], students, where), [])
        value = None if item == ACCEPT else _within(row["mark"], *ranges[item], where)
        own.append(Override(item, Mark(value, row["comment"]), where))
    return found


def _student(text: str, students: Sequence[Student], where: str) -> Student:
    labelled = with_id(students, id_in(text))
    found = [labelled] if labelled else owners(students, text)
    if len(found) != 1:
        raise UsageError(
            f"{where}: {text!r} is the id of {len(found)} students on the roster. "
            "Copy the student's cell from report.csv."
        )
    return found[0]


def id_in(label: str) -> str:
    found = re.search(r"\(([^()]+)\)$", label)
    return found[1] if found else ""


def _within(text: str, least: float, most: float, where: str) -> float:
    if not least <= (value := number(text, where)) <= most:
        raise UsageError(f"{where}: the mark {text} is not between {least:g} and {most:g}.")
    return value
