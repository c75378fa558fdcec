"""One submission's automatic marks, and every reason why a person should look at them."""

import builtins
import json
import re
from dataclasses import dataclass, field

from nbgrader.utils import is_solution

from trustbook.course.assignment import (
    Assignment,
    description_of,
    is_hidden,
    is_skipped,
    label_of,
    name_of,
    points_of,
)
from trustbook.course.attempts import untested_attempts
from trustbook.course.execution import Limits, Ran, run_cells
from trustbook.course.handout import layout_of, student_notebook
from trustbook.course.program import Role, program, same_code
from trustbook.course.submission import Submission, read_submission
from trustbook.course.written import read_written
from trustbook.errors import TrustbookError

_UNWRITTEN = "NotImplementedError"
_WRONG_ANYWHERE = re.compile(rf"AssertionError|{_UNWRITTEN}$|TypeError: .*NoneType")
# Where the versions are Colab's, these come from the student's code and not from ours.
_WRONG_ON_COLAB = re.compile(
    r"(Type|Value|Index|Key|ZeroDivision|Overflow|Recursion|UnboundLocal|LinAlg|Axis)Error"
)


@dataclass(frozen=True)
class Scored:
    """Students see all but `shown` and `elsewhere`, so no hidden test's error may be in it.

    Attributes:
        shown: For the marker of the written answers: the student's settings and numbers.
        elsewhere: Words that the student typed outside their answers.
        troubles: What may have cost marks, such as a cell that could not be run.
        holds: Reasons why a person must look before the marks count.
        doubts: More such reasons, which give away that a hidden test may have failed.
    """

    marks: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    shown: list[str] = field(default_factory=list)
    elsewhere: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    troubles: list[str] = field(default_factory=list)
    holds: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def why_held(self) -> list[str]:
        return [*self.holds, *(self.troubles if self.failures else []), *self.doubts]


def score(
    assignment: Assignment, submission: Submission, student_id: str, limits: Limits
) -> Scored:
    handout, layout = student_notebook(assignment).cells, layout_of(assignment)
    stubs = {name_of(cell): cell.source for cell in handout if name_of(cell) in layout.tasks}
    written = read_written(submission.cells, layout, "\n".join(cell.source for cell in handout))
    scored = Scored(answers=written.answers, elsewhere=written.elsewhere, holds=written.holds)
    steps, tried = program(assignment, submission, stubs, student_id), {}
    for step, ran in zip(steps, run_cells([s.source for s in steps], limits), strict=True):
        tried[step.role, step.about] = ran
        if step.role is Role.FOR_MARKER:
            scored.shown.append(ran.text)
        elif (
            step.role is Role.CELL
            and ran.status not in ("ok", "not run")
            and ran.text != _UNWRITTEN
        ):
            scored.troubles.append(f"{_cell(step.about)} failed. {_failure(ran, limits)}")
    _mark(assignment, submission, tried, limits, scored)
    _inspect_cells(assignment, submission, scored)
    scored.troubles.extend(untested_attempts(submission, stubs))
    scored.troubles[:] = dict.fromkeys(scored.troubles)
    return scored


def require_solution_passes(assignment: Assignment, limits: Limits) -> None:
    """Otherwise a missing library or a slow machine would cost the students marks."""
    cells = [cell for cell in assignment.cells if not is_hidden(cell)]
    solution = read_submission(json.dumps({"cells": cells}).encode(), assignment)
    steps = program(assignment, solution, {}, solution.typed_id)
    for step, ran in zip(steps, run_cells([s.source for s in steps], limits), strict=True):
        if failure := _failure(ran, limits):
            what = _cell(step.about) if step.role is Role.CELL else f"The test {step.about}"
            raise TrustbookError(
                f"The model solution of {assignment.name} does not pass here, so nothing was "
                f"graded. {what if step.about else 'A cell'} failed. {failure}"
            )


def _mark(
    assignment: Assignment,
    submission: Submission,
    tried: dict[tuple[Role, str], Ran],
    limits: Limits,
    scored: Scored,
) -> None:
    lost_by_restoring = []
    for test in assignment.tests:
        name = name_of(test)
        ran = tried[Role.TEST, name]
        if ran.status == "error" and tried[Role.TEST_WITH_EVERYTHING_RESTORED, name].status == "ok":
            ran = Ran("ok")
        scored.marks[name] = points_of(test) if ran.status == "ok" else 0
        if ran.status == "ok":
            continue
        secret = is_hidden(test) and ran.status == "error"
        scored.failures[name] = "Not passed." if secret else _failure(ran, limits)
        if ran.status == "not run":
            scored.troubles.append("Time ran out before every test had run.")
        elif not _is_wrong_answer(ran, limits):
            which = "A hidden test" if is_hidden(test) else f"The test “{description_of(test)}”"
            why = _without_secrets(ran.text, submission) if secret else scored.failures[name]
            scored.troubles.append(f"{which} could not be run. {why}")
        if not all(same_code(own, test.source) for own in submission.sources(name)) or (
            ran.status == "error" and tried[Role.TEST_WITH_NOTHING_RESTORED, name].status == "ok"
        ):
            lost_by_restoring.append(name)
    if lost_by_restoring:
        scored.doubts.append(
            "The notebook changes a test or something that was given, and putting it back may "
            f"have cost the marks for {', '.join(lost_by_restoring)}."
        )
    if scored.marks and not any(scored.marks.values()):
        scored.doubts.append("No test passed, so this may not be the finished notebook.")


def _is_wrong_answer(ran: Ran, limits: Limits) -> bool:
    like_colab = limits.interpreter is not None and limits.interpreter.like_colab
    return bool(_WRONG_ANYWHERE.match(ran.text) or (like_colab and _WRONG_ON_COLAB.match(ran.text)))


def _without_secrets(error: str, submission: Submission) -> str:
    """Only words that Python or the notebook already holds."""
    kind, _, message = error.partition(":")
    missing = re.match(r" No module named '(\w+)", message)
    if missing and missing[1] in re.findall(r"(?:import|from) +(\w+)", submission.code):
        return f"The grader does not have {missing[1]}."
    return f"It raised {kind if hasattr(builtins, kind) else 'an unusual error'}."


def _inspect_cells(assignment: Assignment, submission: Submission, scored: Scored) -> None:
    if submission.recovered:
        scored.notes.append("Some cells had lost their metadata, and were known by their text.")
    if {line.strip("\"'") for line in submission.term_lines} - {repr(assignment.term)[1:-1]}:
        scored.holds.append(f"The notebook is not the one released for {assignment.term}.")
    for cell in assignment.cells:
        copies, start = [c for c in submission.cells if c.name == name_of(cell)], _cell(cell.source)
        if not is_solution(cell):
            if not is_skipped(cell) and not all(same_code(c.source, cell.source) for c in copies):
                scored.notes.append(f"{start} was edited, and was put back for the tests.")
        elif not copies:
            scored.holds.append(f"The cell that starts “{label_of(cell)}” is missing.")
        elif cell.cell_type == "code" and not all(copy.is_code for copy in copies):
            scored.holds.append(f"The cell that starts “{label_of(cell)}” is no longer code.")


def _cell(source: str) -> str:
    first = source.strip().partition("\n")[0][:60]
    return f"The cell that starts “{first}”"


def _failure(ran: Ran, limits: Limits) -> str:
    return {
        "ok": "",
        "error": ran.text,
        "time": f"It was stopped after {limits.seconds} s.",
        "memory": f"It needed over {limits.megabytes} MB of memory.",
        "crash": "Python stopped while it ran.",
        "not run": f"It was not run, since the notebook had used its {limits.total_seconds} s.",
    }[ran.status]
