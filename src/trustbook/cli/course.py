"""The `course` commands, and `new`."""

import importlib.util
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import psutil
import typer

from trustbook import locations
from trustbook.cli.shared import console
from trustbook.errors import TrustbookError, UsageError

if TYPE_CHECKING:
    from trustbook.course.environment import Interpreter
    from trustbook.course.grades import Grade

app = typer.Typer(no_args_is_help=True, help="Release and grade the six assignments.")

Name = Annotated[str, typer.Argument(metavar="ASSIGNMENT", help="1, a1 or a1-foundations.")]
Term = Annotated[str, typer.Option(help="Any name. With a student's id, it sets their numbers.")]
RosterFile = Annotated[
    Path,
    typer.Option(
        "--roster", help="Canvas's gradebook, Moodle's worksheet, or a CSV of Student and ID."
    ),
]
Source = Annotated[
    Path | None, typer.Option(help="A private copy of coursework/. Default: the checkout's.")
]


class Visibility(StrEnum):
    after_published = "after_published"
    after_due_date = "after_due_date"
    hidden = "hidden"
    visible = "visible"


@app.command()
def release(
    term: Term,
    out: Annotated[Path, typer.Option(help="Gets one notebook for each assignment.")],
    source: Source = None,
) -> None:
    """Write the notebooks for the whole class, without solutions or hidden tests."""
    folder = _sources(source)

    from trustbook.course.assignment import load_assignment, source_files
    from trustbook.course.release import release as write_notebooks

    assignments = [load_assignment(file, term) for file in source_files(folder)]
    with _writing(out):
        for file, backup in write_notebooks(assignments, out).items():
            console.print(f"Wrote {file}", soft_wrap=True)
            _say_kept(file, backup)


@app.command()
def setup() -> None:
    """Install the Python that students' code runs in, like Colab's. `grade` does so if need be."""
    found = _like_colab()
    console.print(f"{found} is ready: {found.path}", soft_wrap=True)


@app.command()
def grade(
    name: Name,
    submissions: Annotated[Path, typer.Argument(help="Canvas's or Moodle's zip, or a folder.")],
    term: Term,
    roster: RosterFile,
    out: Annotated[Path, typer.Option(help="The folder of marks. Give it again to carry on.")],
    source: Source = None,
    column: Annotated[str | None, typer.Option(help="The assignment's title in Canvas.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Default: the cores, up to 4.")] = None,
    seconds: Annotated[int, typer.Option(min=1, help="The limit for each cell.")] = 10,
    megabytes: Annotated[int, typer.Option(min=500, help="The limit for each job.")] = 3000,
    python: Annotated[
        str | None, typer.Option(help="Runs students' code. Default: one like Colab's.")
    ] = None,
) -> None:
    """Run students' notebooks and merge your marks. This is no sandbox: use a spare machine."""
    folder = _sources(source)

    from trustbook.course.assignment import find_source, load_assignment
    from trustbook.course.execution import Limits
    from trustbook.course.grading import grade_class
    from trustbook.course.roster import read_roster

    assignment, students = load_assignment(find_source(folder, name), term), read_roster(roster)
    if roster.resolve() == (out / students.export_name).resolve():
        raise UsageError(f"The grades go to {roster}, so give the roster another name.")
    if not submissions.exists():
        raise UsageError(f"There is no {submissions}.")
    _show_encodings(roster, out / "marks.csv", out / "overrides.csv")
    limits = Limits(seconds, megabytes, interpreter=_interpreter(python))
    with _writing(out):
        found = grade_class(
            assignment,
            submissions,
            students,
            out,
            limits=limits,
            jobs=jobs or min(4, psutil.cpu_count() or 1),
            column=column,
            on_backup=_say_kept,
        )
    console.print(f"{assignment.title}, in {out}", soft_wrap=True)
    for line in _summary(found, students.export_name):
        console.print(line, soft_wrap=True)


@app.command()
def gradescope(
    name: Name,
    term: Term,
    roster: RosterFile,
    out: Annotated[Path, typer.Option(help="The zip file to write.")],
    source: Source = None,
    hidden_tests: Annotated[
        Visibility, typer.Option(help="When students see the hidden tests' marks.")
    ] = Visibility.after_published,
) -> None:
    """Build an autograder for Gradescope. It holds the solutions and the roster."""
    folder = _sources(source)
    if out.suffix.lower() != ".zip":
        raise UsageError(f"--out must name a zip file, such as {out / 'autograder.zip'}.")

    from trustbook.course.assignment import find_source, load_assignment
    from trustbook.course.backups import write_keeping
    from trustbook.course.gradescope import autograder_archive
    from trustbook.course.roster import read_roster

    assignment = load_assignment(find_source(folder, name), term)
    archive = autograder_archive(assignment, read_roster(roster), hidden_tests)
    with _writing(out):
        _say_kept(out, write_keeping(out, archive))
    written = {question.name: question.points for question in assignment.questions}
    automatic = assignment.out_of - sum(written.values())
    outline = ", ".join(f"{question} ({points:g} points)" for question, points in written.items())
    console.print(f"Wrote {out}. Give the autograder {automatic:g} points.", soft_wrap=True)
    console.print(f"Enable manual grading, and add to the outline: {outline}.", soft_wrap=True)


def new(slug: Annotated[str, typer.Argument(help="A short name, such as sparse-probes.")]) -> None:
    """Start a chapter of your own, from a small one that already runs and passes its tests."""
    from trustbook.course.scaffold import scaffold

    chapter, files = scaffold(slug)
    for file in files:
        console.print(f"Wrote {file}", soft_wrap=True)
    console.print(f"Running {chapter.name}, to store its first results.")

    from trustbook.notebook.chapter import REQUIRED_PROFILES
    from trustbook.running.publishing import refresh_chapter

    for profile in REQUIRED_PROFILES:
        try:
            refresh_chapter(chapter, profile, list(chapter.stale_experiments(profile)))
        except TrustbookError as error:
            raise TrustbookError(f"{error}\nTo try again: trustbook refresh {slug}") from None
    console.print(f"Open notebooks/{chapter.notebook.name}, and make it your paper's.")


def _like_colab() -> "Interpreter":
    from filelock import FileLock

    from trustbook.course import environment
    from trustbook.data.cache import cache_folder

    folder = cache_folder().absolute() / environment.FOLDER_NAME
    try:
        if not environment.installed_in(folder):
            console.print(f"Installing a Python like Colab's in {folder}.", soft_wrap=True)
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".installing"):
                environment.set_up(folder)
        return environment.inspect_python(environment.installed_in(folder) or "")
    except (TrustbookError, OSError) as error:
        raise TrustbookError(f"A Python like Colab's could not be set up: {error}") from None


def _interpreter(python: str | None) -> "Interpreter":
    """A machine with no network can still grade, and more is then held."""
    from trustbook.course.environment import inspect_python

    try:
        found = inspect_python(python) if python else _like_colab()
    except TrustbookError as error:
        if python:
            raise
        console.print(f"{error}\nWith a network, run `trustbook course setup`.", soft_wrap=True)
        found = inspect_python(sys.executable)
    unlike = ", unlike Colab. Any error that costs marks holds the grade"
    console.print(f"Grading in {found}{'' if found.like_colab else unlike}.", soft_wrap=True)
    return found


def _summary(grades: Sequence["Grade"], export: str) -> Iterator[str]:
    from trustbook.course.feedback import must_be_sent_by_hand
    from trustbook.course.grades import ABSENT, HELD, READY, UNMARKED

    advice = {
        READY: f"in {export} and feedback.zip",
        UNMARKED: "read marking.html, fill in marks.csv, and run this again",
        HELD: "report.csv says why; settle each in overrides.csv",
        ABSENT: f"left out of {export}",
    }
    counts = Counter(grade.state for grade in grades)
    for state in filter(counts.get, advice):
        yield f"{counts[state]:4} {state}: {advice[state]}"
    if missing := sum(own.state == ABSENT and own.exported is not None for own in grades):
        yield f"{missing} exported earlier are not in this download. Your gradebook keeps theirs."
    for grade in grades:
        who, before = grade.student.label if grade.student else "", grade.exported
        if grade.state == READY and before is not None and grade.total < before:
            yield f"Lowered: {who} was exported with {before:g}, and now has {grade.total:g}."
        elif grade.state in (HELD, UNMARKED) and before is not None:
            yield f"Withdrawn: {who} was exported with {before:g}, and is now “{grade.state}”."
        if grade.state == READY and must_be_sent_by_hand(grade):
            yield f"Send {who} their page from feedback.zip yourself: Canvas could not show it."


def _show_encodings(*sheets: Path) -> None:
    """A short file's encoding can be misjudged, and names and comments go back to students."""
    from trustbook.data.formats.tables import read_table

    for sheet in filter(Path.is_file, sheets):
        with suppress(UsageError):  # which whatever needs the sheet raises, knowing its columns
            if doubts := read_table(sheet, []).attrs["doubts"]:
                console.print(f"{sheet}: {' '.join(doubts)}", soft_wrap=True)


def _say_kept(file: Path, backup: Path | None) -> None:
    if backup:
        console.print(f"The earlier {file.name} is kept as {backup}", soft_wrap=True)


def _sources(given: Path | None) -> Path:
    if importlib.util.find_spec("nbgrader") is None:
        raise TrustbookError("This needs nbgrader: run `pip install -e '.[course]'`.")
    if given:
        return given
    if root := locations.checkout():
        return root / "coursework"
    raise UsageError("The assignments are not in the wheel. Give --source a copy of coursework/.")


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TrustbookError(
            f"Cannot write {error.filename2 or out}: {error.strerror}. If a spreadsheet has it "
            "open, close it and run this again."
        ) from None
