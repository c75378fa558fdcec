"""The `course` commands, and `new`."""

import importlib.util
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import psutil
import typer

from trustbook import locations
from trustbook.cli.shared import console
from trustbook.errors import TrustbookError, UsageError
from trustbook.files import write_atomically

app = typer.Typer(no_args_is_help=True, help="Release and grade the six assignments.")

Name = Annotated[str, typer.Argument(metavar="ASSIGNMENT", help="1, a1 or a1-foundations.")]
Term = Annotated[str, typer.Option(help="Any name. With a student's id, it sets their numbers.")]
RosterFile = Annotated[
    Path, typer.Option("--roster", help="Canvas's gradebook export, or a CSV of Student and ID.")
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
        for file in write_notebooks(assignments, out):
            console.print(f"Wrote {file}", soft_wrap=True)


@app.command()
def grade(
    name: Name,
    submissions: Annotated[Path, typer.Argument(help="Canvas's zip file, or a folder.")],
    term: Term,
    roster: RosterFile,
    out: Annotated[Path, typer.Option(help="The folder of marks. Give it again to carry on.")],
    source: Source = None,
    column: Annotated[str | None, typer.Option(help="The assignment's title in Canvas.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Default: the cores, up to 4.")] = None,
    seconds: Annotated[int, typer.Option(min=1, help="The limit for each cell.")] = 10,
    megabytes: Annotated[int, typer.Option(min=500, help="The limit for each job.")] = 3000,
) -> None:
    """Run students' notebooks and merge your marks. This is no sandbox: use a spare machine."""
    folder = _sources(source)

    from trustbook.course import grades
    from trustbook.course.assignment import find_source, load_assignment
    from trustbook.course.execution import Limits
    from trustbook.course.grading import grade_class
    from trustbook.course.roster import read_roster

    assignment, limits = (
        load_assignment(find_source(folder, name), term),
        Limits(seconds, megabytes),
    )
    jobs = jobs or min(4, psutil.cpu_count() or 1)
    with _writing(out):
        found = grade_class(
            assignment,
            submissions,
            read_roster(roster),
            out,
            limits=limits,
            jobs=jobs,
            column=column,
        )
    advice = {
        grades.READY: "in canvas.csv and feedback.zip",
        grades.UNMARKED: "read marking.html, fill in marks.csv, and run this again",
        grades.HELD: "report.csv says why; settle each in overrides.csv",
        grades.ABSENT: "left out of canvas.csv",
    }
    counts = Counter(own.state for own in found)
    console.print(f"{assignment.title}, in {out}", soft_wrap=True)
    for state in filter(counts.get, advice):
        console.print(f"{counts[state]:4} {state}: {advice[state]}", soft_wrap=True)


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
    from trustbook.course.gradescope import autograder_archive
    from trustbook.course.roster import read_roster

    assignment = load_assignment(find_source(folder, name), term)
    with _writing(out):
        write_atomically(out, autograder_archive(assignment, read_roster(roster), hidden_tests))
    written = {question.name: question.points for question in assignment.questions}
    automatic = sum(assignment.points.values()) - sum(written.values())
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
