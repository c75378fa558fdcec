"""The class list: Canvas's gradebook, Moodle's grading worksheet, or a table of Student and ID."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from trustbook.course.students import Student, plain_id
from trustbook.data.formats.tables import number, read_table, table_bytes
from trustbook.errors import UsageError

CANVAS_COLUMNS = {
    "Student": "name",
    "ID": "id",
    "SIS User ID": "number",
    "SIS Login ID": "login",
    "Section": "section",
}
_POINTS_ROW = "Points Possible"
_FIELDS = {**CANVAS_COLUMNS, "Email": "email"}
_SPLIT_NAME = ["LastName", "FirstName"]
_MOODLE_FIELDS = {
    "Full name": "name",
    "ID number": "number",
    "Username": "login",
    "Email address": "email",
}
# Moodle would replace its own, perhaps newer, text with what these held at the download.
_NOT_RETURNED = ("Feedback comments", "Online text")


@dataclass(frozen=True)
class Roster:
    students: list[Student]
    headings: list[str]
    worksheet: dict[Student, dict[str, str]] = field(default_factory=dict)  # Moodle's own rows

    @property
    def export_name(self) -> str:
        return "moodle.csv" if self.worksheet else "canvas.csv"

    def column_for(self, title: str) -> str:
        """Canvas adds its own id to an assignment's title, and needs it back."""
        pattern = re.compile(rf"{re.escape(title.strip())} \(\d+\)", re.IGNORECASE)
        return next(filter(pattern.fullmatch, self.headings), title)

    def is_late(self, student: Student) -> bool:
        return "late" in self.worksheet.get(student, {}).get("Status", "").split()

    def require_out_of(self, points: float) -> None:
        """Moodle's default is 100, and it would take the grades as they stand."""
        for most in {row.get("Maximum Grade", "") for row in self.worksheet.values()} - {""}:
            if number(most, "The worksheet's Maximum Grade") != points:
                raise UsageError(
                    f"The worksheet's maximum grade is {most}, and the assignment is out of "
                    f"{points:g}. Change it in Moodle, and download the worksheet again."
                )

    def export(self, totals: Mapping[Student, str], column: str, out_of: str) -> bytes:
        """Only these students, since importing an empty cell would erase a grade in Canvas."""
        if self.worksheet:
            columns = [own for own in self.headings if own not in _NOT_RETURNED]
            rows = [self.worksheet[student] | {"Grade": own} for student, own in totals.items()]
            return table_bytes(columns, [{own: row[own] for own in columns} for row in rows])
        rows = [{"Student": _POINTS_ROW, column: out_of}]
        rows += [
            {heading: getattr(student, own) for heading, own in CANVAS_COLUMNS.items()}
            | {column: total}
            for student, total in totals.items()
        ]
        return table_bytes([*CANVAS_COLUMNS, column], rows)


def read_roster(path: Path) -> Roster:
    found = read_table(path, ["ID"], aliases={"ID": ["Identifier"]})
    headings = {re.sub(r"[\s_-]", "", own).casefold() for own in found.columns}
    if "grade" in headings and found["ID"].str.fullmatch(r"Participant\s*\d+").any():
        return _read_worksheet(path, headings)
    split = "student" not in headings and "lastname" in headings
    names = _SPLIT_NAME if split else ["Student"]
    table = read_table(path, [*names, "ID"], list(_FIELDS)[2:])
    listed = {}
    for row, cells in table.iterrows():
        named = {**cells, "Student": ", ".join(filter(None, cells[names]))}
        student = Student(**{own: named[column] for column, own in _FIELDS.items()})
        if student.ids or student.name.split() not in ([], _POINTS_ROW.split()):
            listed[row] = student
    return Roster(_checked(path, listed.items()), list(table.columns))


def _read_worksheet(path: Path, headings: set[str]) -> Roster:
    optional = [*_MOODLE_FIELDS, "Status", "Maximum Grade"]
    table = read_table(path, ["Identifier", "Grade"], optional)
    rows = table.to_dict("records")
    students = [
        Student(
            id=re.sub(r"\D", "", row["Identifier"]),
            in_moodle=True,
            **{own: row[column] for column, own in _MOODLE_FIELDS.items()},
        )
        for row in rows
    ]
    absent = [own for own in optional if own.replace(" ", "").casefold() not in headings]
    return Roster(
        _checked(path, zip(table.index, students, strict=True)),
        [own for own in table.columns if own not in absent],
        dict(zip(students, rows, strict=True)),
    )


def _checked(path: Path, listed: Iterable[tuple[int, Student]]) -> list[Student]:
    students, rows = [], dict[str, int]()
    for row, student in listed:
        if not student.id:
            raise UsageError(f"{path}, row {row}: {student.name} has no ID.")
        for own in student.ids:
            if re.fullmatch(r"\d([.,]\d+)?E\+\d+|\d{1,3}([.,\s]\d{3})+|\d+[.,]0+", own):
                raise UsageError(
                    f"{path}, row {row}: a spreadsheet has rewritten the id {own} as a number. "
                    "Use the file as it was exported."
                )
        if (first := rows.setdefault(plain_id(student.id), row)) != row:
            raise UsageError(f"{path}: rows {first} and {row} have the same ID, {student.id}.")
        students.append(student)
    if not students:
        raise UsageError(f"{path} lists no students.")
    return students
