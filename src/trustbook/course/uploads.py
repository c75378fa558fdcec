"""The files that a class handed in, and whose each one is."""

import contextlib
import hashlib
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from trustbook.course.assignment import Assignment
from trustbook.course.students import Student, owners, plain_id, with_id
from trustbook.course.submission import MOST_MEGABYTES, Submission, Unreadable, read_submission
from trustbook.errors import UsageError

# Canvas keeps combining marks in a name, and \w does not match them.
_CANVAS_NAME = re.compile(
    r"(?:(?P<anonymous>(?:LATE_)?anon_[^_]+)|(?P<name>[\w\x80-\U0010ffff]*?)_(?P<user>[0-9]+))"
    r"_(?:(?P<file>[0-9]+)_.*|(?:text|link)\.html)",
    re.DOTALL,
)
# A folder for each student, or else the start of each file's name.
_MOODLE_NAME = re.compile(r"(?P<start>[^/]*_(?P<user>[0-9]+)_assignsubmission_[a-z]+(?:_?/|_))")
_NAME_IS_UTF8 = 0x800
_LITTER = {"__MACOSX", "Thumbs.db", "desktop.ini"}
_SHORTEST_ID_IN_A_NAME = 3  # so that the 1 of "Copy (1)" is nobody


@dataclass(frozen=True)
class Upload:
    path: PurePosixPath  # within the download
    submission: Submission | None
    problem: str  # why it is None
    digest: str

    @property
    def moodle(self) -> re.Match[str] | None:
        return _MOODLE_NAME.search(str(self.path))

    @property
    def canvas(self) -> re.Match[str] | None:
        return None if self.moodle else _CANVAS_NAME.fullmatch(self.path.name)

    @property
    def late(self) -> bool:
        start = self.canvas and (self.canvas["anonymous"] or self.canvas["name"])
        return "LATE" in (start or "").split("_")


@dataclass(frozen=True)
class Entry:
    """One student's work, or a file that is nobody's."""

    student: Student | None
    upload: Upload
    others: Sequence[Upload] = ()  # handed in with it, and not graded
    holds: Sequence[str] = ()

    @property
    def notes(self) -> list[str]:
        names = ", ".join(str(other.path) for other in self.others)
        return [f"Not graded: {names}."] if names else []

    @property
    def version(self) -> str:
        digests = sorted({upload.digest for upload in (self.upload, *self.others)})
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()[:16]


def read_uploads(place: Path, assignment: Assignment) -> list[Upload]:
    """From a zip file, which is never unpacked, or from a folder and those within it."""
    found = []
    for path, opener in _files(place):
        if any(part.startswith(".") or part in _LITTER for part in path.parts):
            continue
        content, submission, problem = b"", None, ""
        try:
            with opener() as file:
                content = file.read(MOST_MEGABYTES * 10**6 + 1)
            submission = read_submission(content, assignment)
        except Unreadable as error:
            problem = str(error)
        except Exception as error:  # each way of compressing fails in its own way
            problem = f"The file could not be opened: {error}"
        found.append(Upload(path, submission, problem, hashlib.sha256(content).hexdigest()))
    return sorted(found, key=lambda upload: upload.path)


def allot(uploads: Sequence[Upload], students: Sequence[Student]) -> list[Entry]:
    """A file's name outranks the id typed in it, so typing another's id displaces nobody."""
    named: dict[Student, list[Upload]] = {}
    typed: dict[Student, list[Upload]] = {}
    strays = []
    for upload in uploads:
        claimed = owners(students, upload.submission.typed_id) if upload.submission else []
        if student := _named(upload, students):
            named.setdefault(student, []).append(upload)
        elif len(claimed) == 1 and not (upload.moodle and claimed[0].in_moodle):
            typed.setdefault(claimed[0], []).append(upload)
        else:
            strays.append(upload)
    strays += [upload for student in typed if student in named for upload in typed[student]]
    entries = [_choose(s, own) for s in students if (own := named.get(s) or typed.get(s))]
    return _with_shared_ids_held(entries) + [
        Entry(None, upload, holds=[_whose(upload, students)]) for upload in strays
    ]


def _whose(upload: Upload, students: Sequence[Student]) -> str:
    if upload.moodle and students[0].in_moodle:
        return "This participant is not on the worksheet. Each assignment has its own."
    return "Whose file is this? Put the student's id in its name, or add them to the roster."


def _with_shared_ids_held(entries: list[Entry]) -> list[Entry]:
    """Where the roster cannot tell whose a number is, two students must not both use it."""
    typed = [plain_id(e.upload.submission.typed_id) if e.upload.submission else "" for e in entries]
    counts, shared = Counter(filter(None, typed)), "Another student typed the same STUDENT_ID."
    return [
        replace(entry, holds=[*entry.holds, shared])
        if counts[own] > 1 and entry.student and entry.student.number_is_unknown
        else entry
        for entry, own in zip(entries, typed, strict=True)
    ]


def _files(place: Path) -> Iterator[tuple[PurePosixPath, Callable[[], IO[bytes]]]]:
    if place.is_dir():
        for file in filter(Path.is_file, place.rglob("*")):
            name = file.relative_to(place).as_posix().encode(errors="replace").decode()
            yield PurePosixPath(name), partial(io.FileIO, file)
        return
    try:
        archive = zipfile.ZipFile(place)
    except (OSError, zipfile.BadZipFile):
        raise UsageError(f"{place} is neither a folder nor a whole zip file.") from None
    with archive:
        for member in archive.infolist():
            if not member.is_dir():
                yield PurePosixPath(_name(member).replace("\\", "/")), partial(archive.open, member)


def _name(member: zipfile.ZipInfo) -> str:
    """Many programs write names in UTF-8 without setting the flag that says so."""
    if not member.flag_bits & _NAME_IS_UTF8:
        with contextlib.suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _named(upload: Upload, students: Sequence[Student]) -> Student | None:
    if upload.moodle:
        return with_id([own for own in students if own.in_moodle], upload.moodle["user"])
    if upload.canvas:
        if upload.canvas["user"] is None:
            return None  # anonymous marking, whose numbers are nobody's ids
        if student := with_id(students, upload.canvas["user"]):
            return student
    parts = upload.path.with_suffix("").parts
    words = [w for w in re.split(r"[\W_]+", "/".join(parts)) if len(w) >= _SHORTEST_ID_IN_A_NAME]
    if upload.canvas and upload.canvas["file"] in words:
        words.remove(upload.canvas["file"])
    found = {student for word in (*parts, *words) for student in owners(students, word)}
    return found.pop() if len(found) == 1 else None


def _choose(student: Student, uploads: list[Upload]) -> Entry:
    """Files handed in together are one submission, whichever arrived last."""

    def length(upload: Upload) -> int:
        return sum(len(cell.source) for cell in upload.submission.cells) if upload.submission else 0

    *others, chosen = sorted(uploads, key=length)
    holds = []
    if any(other.submission not in (None, chosen.submission) for other in others):
        holds.append("There is more than one notebook for this student.")
    if chosen.submission and not all(other.submission for other in others):
        holds.append("Another file came with the notebook, and may hold answers.")
    return Entry(student, chosen, others, holds)
