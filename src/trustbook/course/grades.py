"""A student's grade, from the tests, the marker's marks and the overrides, and its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trustbook.course.assignment import Assignment, description_of, name_of
from trustbook.course.marks import ACCEPT, ADJUSTMENT, TOTAL, Key, Mark, key_of
from trustbook.course.roster import Roster
from trustbook.course.scoring import Scored
from trustbook.course.students import Student
from trustbook.course.uploads import Upload
from trustbook.data.formats.tables import table_bytes

READY, UNMARKED, HELD, ABSENT = "ready", "to mark", "held", "no submission"
_SETTLED = {
    TOTAL: "The total was set by the marker",
    ADJUSTMENT: "Adjustment",
    ACCEPT: "Checked by the marker",
}


@dataclass(frozen=True)
class Item:
    name: str
    description: str
    mark: float | None
    out_of: float
    comment: str


@dataclass(frozen=True)
class Grade:
    student: Student | None
    upload: Upload | None
    scored: Scored
    items: list[Item]
    overrides: Mapping[str, Mark]
    lapsed: Sequence[str] = ()  # about overrides that were written for something else
    late: bool = False
    exported: float | None = None  # by an earlier run

    @property
    def state(self) -> str:
        if TOTAL in self.overrides:
            return READY
        if self.upload is None:
            return ABSENT
        if self.lapsed or (self.scored.why_held and ACCEPT not in self.overrides):
            return HELD
        return UNMARKED if any(item.mark is None for item in self.items) else READY

    @property
    def total(self) -> float:
        if TOTAL in self.overrides:
            return self.overrides[TOTAL].value or 0
        change = self.overrides.get(ADJUSTMENT, Mark(0, "")).value or 0
        return round(max(0, sum(item.mark or 0 for item in self.items) + change), 6)

    @property
    def remarks(self) -> list[str]:
        """For the student."""
        settled = [
            f"{_SETTLED[item]}{'' if own.value is None else f': {own.value:g}'}. {own.comment}"
            for item, own in self.overrides.items()
            if item in _SETTLED
        ]
        scored = self.scored
        return [*settled, *scored.holds, *scored.doubts, *scored.troubles, *scored.notes]


def items_of(
    assignment: Assignment,
    student: Student,
    scored: Scored,
    marks: Mapping[Key, Mark],
    overrides: Mapping[str, Mark],
) -> list[Item]:
    found = {
        (name := name_of(test)): (
            description_of(test),
            Mark(scored.marks.get(name, 0), scored.failures.get(name, "")),
        )
        for test in assignment.tests
    }
    for question in assignment.questions:
        mark = Mark(0, "No answer.")
        if answer := scored.answers.get(question.name):
            mark = marks.get(key_of(student, question.name, answer), Mark(None, ""))
        found[question.name] = (question.text.partition("\n")[0].lstrip("# "), mark)
    return [
        Item(name, text, (own := overrides.get(name, mark)).value, most, own.comment)
        for (name, (text, mark)), most in zip(
            found.items(), assignment.points.values(), strict=True
        )
    ]


def report_table(assignment: Assignment, grades: Sequence[Grade]) -> bytes:
    """Whatever needs a person comes first."""

    def row(grade: Grade) -> dict[str, Any]:
        cells = {"student": grade.student.label if grade.student else "", "state": grade.state}
        if grade.state == ABSENT:
            return cells
        upload, scored = grade.upload, grade.scored
        return {
            **cells,
            "total": _short(grade.total) if grade.items else "",
            "late": "late" if grade.late else "",
            "why held": " ".join([*scored.why_held, *grade.lapsed]),
            "notes": " ".join([*scored.troubles, *scored.notes]),
            "file": str(upload.path) if upload else "",
            **{item.name: _short(item.mark) for item in grade.items},
        }

    columns = ["student", "state", "total", "late", "why held", "notes", "file", *assignment.points]
    ordered = sorted(grades, key=lambda grade: (HELD, UNMARKED, ABSENT, READY).index(grade.state))
    return table_bytes(columns, map(row, ordered))


def export_table(
    assignment: Assignment, grades: Sequence[Grade], roster: Roster, column: str
) -> bytes:
    totals = {g.student: _short(g.total) for g in grades if g.student and g.state == READY}
    return roster.export(totals, column, _short(assignment.out_of))


def _short(mark: float | None) -> str:
    return "" if mark is None else f"{mark:g}"
