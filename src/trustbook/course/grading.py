"""`trustbook course grade`: from a download to a folder of grades. Running it again is safe."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from trustbook.course.assignment import Assignment
from trustbook.course.backups import digest, write_keeping
from trustbook.course.batch import score_class
from trustbook.course.execution import Limits
from trustbook.course.feedback import feedback_archive
from trustbook.course.grades import READY, Grade, export_table, items_of, report_table
from trustbook.course.history import History, Shown, load_history
from trustbook.course.marks import MarkSheet, Override, read_overrides
from trustbook.course.pages import render
from trustbook.course.roster import Roster
from trustbook.course.scoring import Scored
from trustbook.course.students import Student, plain_id
from trustbook.course.uploads import Entry, allot, read_uploads
from trustbook.errors import UsageError
from trustbook.files import write_atomically
from trustbook.running.execution import exclusive

FORMAT, RECORD, SCORES = 1, "grading.json", "scores"


def grade_class(
    assignment: Assignment,
    submissions: Path,
    roster: Roster,
    out: Path,
    *,
    limits: Limits,
    jobs: int,
    column: str | None = None,
    on_backup: Callable[[Path, Path], None] = lambda file, backup: None,
) -> list[Grade]:
    """A grade for everyone on the roster, and then for each file that is nobody's."""
    if out.resolve().is_relative_to(submissions.resolve()):
        raise UsageError("Choose an --out that is outside the folder of submissions.")
    roster.require_out_of(assignment.out_of)
    uploads = read_uploads(submissions, assignment)
    entries, heading = (
        allot(uploads, roster.students),
        roster.column_for(column or assignment.title),
    )
    resubmitted = (out / RECORD).exists() and any(entry.student for entry in entries)
    if not resubmitted and not any(upload.submission for upload in uploads):
        raise UsageError(
            f"None of the {len(uploads)} files in {submissions} is {assignment.title}."
        )
    with exclusive(out):
        _claim(out, assignment)
        versions = {str(own.path): e.version for e in entries for own in (e.upload, *e.others)}
        history = load_history(out, versions, heading)
        # Read now to refuse a slip at once, and again later since markers work meanwhile.
        MarkSheet(out, assignment), read_overrides(out, assignment, roster.students)
        scores = score_class(assignment, entries, limits, out / SCORES, jobs)
        sheet = MarkSheet(out, assignment)
        overrides = read_overrides(out, assignment, roster.students)
        work = list(zip(entries, scores, strict=True))
        grades = _grades(assignment, roster, work, sheet, overrides, history)
        sheet.add(
            (grade.student, question.name, answer)
            for question in assignment.questions
            for grade in grades
            if grade.student and (answer := grade.scored.answers.get(question.name))
        )
        page = render("marking.html", assignment=assignment, grades=grades)
        files = {
            "report.csv": report_table(assignment, grades),
            "marking.html": page.encode(errors="replace"),
            "feedback.zip": feedback_archive(assignment, grades),
            roster.export_name: export_table(assignment, grades, roster, heading),
        }
        for name, content in files.items():
            if backup := write_keeping(out / name, content, history.digests.get(name, "")):
                on_backup(out / name, backup)
            history.digests[name] = digest(content)
        for grade in grades:
            if grade.student and grade.state == READY:
                history.exported[plain_id(grade.student.id)] = grade.total
        history.save(out)
    return grades


def _grades(
    assignment: Assignment,
    roster: Roster,
    work: Sequence[tuple[Entry, Scored]],
    sheet: MarkSheet,
    overrides: dict[Student, list[Override]],
    history: History,
) -> list[Grade]:
    handed_in, grades = {entry.student: (entry, scored) for entry, scored in work}, []
    for student in roster.students:
        (entry, scored), key = handed_in.get(student, (None, Scored())), plain_id(student.id)
        now = Shown(version=entry.version if entry else "", holds=scored.why_held)
        own, lapsed = history.settle(key, now, overrides.get(student, []))
        upload = entry.upload if entry else None
        late = roster.is_late(student) or bool(upload and upload.late)
        items = items_of(assignment, student, scored, sheet.marks, own)
        exported = history.exported.get(key)
        grades.append(Grade(student, upload, scored, items, own, lapsed, late, exported))
    return grades + [Grade(None, e.upload, scored, [], {}) for e, scored in work if not e.student]


def _claim(out: Path, assignment: Assignment) -> None:
    """One folder holds one term's marks for one assignment."""
    ours, file = {"assignment": assignment.name, "term": assignment.term}, out / RECORD
    if not file.exists():
        write_atomically(file, json.dumps({"format": FORMAT, **ours}).encode())
    try:
        record = json.loads(file.read_bytes())
        newer, theirs = record["format"] > FORMAT, {name: record[name] for name in ours}
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{file} is damaged. Delete it, which loses no marks.") from None
    if newer:
        raise UsageError(f"{out} was written by a newer trustbook. Upgrade to open it.")
    if theirs != ours:
        raise UsageError(
            f"{out} holds the marks of {theirs['assignment']} for the term {theirs['term']!r}. "
            "Choose another --out."
        )
