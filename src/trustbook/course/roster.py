"""The class list: Canvas's gradebook export, or any table with the columns Student and ID."""

import re
from dataclasses import dataclass
from pathlib import Path

from trustbook.course.students import Student, plain_id
from trustbook.data.formats.tables import read_table
from trustbook.errors import UsageError

CANVAS_COLUMNS = {
    "Student": "name",
    "ID": "id",
    "SIS User ID": "number",
    "SIS Login ID": "login",
    "Section": "section",
}
POINTS_ROW = "Points Possible"
_FIELDS = {**CANVAS_COLUMNS, "Email": "email"}


@dataclass(frozen=True)
class Roster:
    students: list[Student]
    headings: list[str]

    def column_for(self, title: str) -> str:
        """Canvas adds its own id to an assignment's title, and needs it back."""
        pattern = re.compile(rf"{re.escape(title.strip())} \(\d+\)", re.IGNORECASE)
        return next(filter(pattern.fullmatch, self.headings), title)


def read_roster(path: Path) -> Roster:
    table = read_table(path, list(_FIELDS)[:2], list(_FIELDS)[2:])
    students, rows = [], dict[str, int]()
    for row, cells in table.iterrows():
        student = Student(**{field: cells[column] for column, field in _FIELDS.items()})
        if not student.ids and student.name.split() in ([], POINTS_ROW.split()):
            continue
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
    return Roster(students, list(table.columns))
