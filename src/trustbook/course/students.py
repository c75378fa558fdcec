"""Who is in the class, and which ids are theirs."""

from collections.abc import Sequence
from dataclasses import dataclass


def plain_id(text: str) -> str:
    """Spreadsheets drop leading zeros, and students vary their capitals."""
    return text.strip().casefold().lstrip("0") or text.strip()[:1]


@dataclass(frozen=True)
class Student:
    name: str
    id: str  # Canvas's or Moodle's own, if the roster came from there
    number: str = ""
    login: str = ""
    email: str = ""
    section: str = ""
    in_moodle: bool = False

    @property
    def label(self) -> str:
        """Unlike a bare number, a spreadsheet leaves this as it is."""
        return f"{self.name} ({self.id})".strip()

    @property
    def ids(self) -> list[str]:
        """From the one that a student is likeliest to know."""
        return [own for own in (self.number, self.login, self.id, self.email) if own]

    @property
    def number_is_unknown(self) -> bool:
        """Moodle's worksheet often has no student numbers, and students never see its own."""
        return self.in_moodle and not self.number

    def has_id(self, text: str) -> bool:
        return plain_id(text) in map(plain_id, self.ids)

    def id_to_grade_with(self, typed: str) -> tuple[str, list[str]]:
        """And any reason to hold the marks. Numbers copied along with an id earn nothing."""
        if self.has_id(typed) or (typed and self.number_is_unknown):
            return typed, []
        problem = f"“{typed}”, which is not this student's" if typed else "empty"
        return self.ids[0], [f"STUDENT_ID is {problem}. The roster's {self.ids[0]} was used."]


def owners(students: Sequence[Student], text: str) -> list[Student]:
    """Usually one. But one student's number may happen to be another's id in Canvas."""
    return [student for student in students if student.has_id(text)]


def with_id(students: Sequence[Student], text: str) -> Student | None:
    """By the roster's ID column alone."""
    return next((student for student in students if plain_id(student.id) == plain_id(text)), None)
