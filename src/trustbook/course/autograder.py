"""What runs on Gradescope, under Python 3.10 and with only the modules in `gradescope.py`'s list.

Usage: python -m trustbook.course.autograder [ROOT]. With no ROOT it tries the model solution.
"""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from trustbook.course.assignment import (
    Assignment,
    description_of,
    is_hidden,
    load_assignment,
    name_of,
    points_of,
)
from trustbook.course.environment import inspect_python, installed_in
from trustbook.course.execution import Limits, require_python_starts
from trustbook.course.scoring import Scored, require_solution_passes, score
from trustbook.course.students import Student, owners
from trustbook.course.uploads import read_uploads
from trustbook.errors import TrustbookError

SETTINGS = "settings.json"


def grade_upload(
    assignment: Assignment, root: Path, students: list[Student], limits: Limits
) -> Scored:
    uploads = read_uploads(root / "submission", assignment)
    if not (notebooks := [upload.submission for upload in uploads if upload.submission]):
        return Scored(holds=[f"No file is the notebook (.ipynb) of {assignment.title}."])
    submission, *others = notebooks
    if any(other != submission for other in others):
        return Scored(holds=["There is more than one notebook. Submit just one."])
    users = json.loads((root / "submission_metadata.json").read_bytes()).get("users", [])
    student_id, doubts = _identify(submission.typed_id, users, students)
    scored = score(assignment, submission, student_id, limits)
    scored.holds.extend(doubts)
    if unread := [str(upload.path) for upload in uploads if not upload.submission]:
        scored.troubles.append(f"Only the notebook is run, without {', '.join(unread)}.")
    return scored


def results(assignment: Assignment, scored: Scored, hidden: str) -> dict[str, Any]:
    problems = [*scored.holds, *scored.troubles]
    remarks = [*problems, *scored.notes] or ["The notebook was read, and its id is right."]
    remarks += [
        f"Written answer {name}: {f'{len(text.split())} words' if text else 'NOT FOUND'}."
        for name, text in scored.answers.items()
    ]
    tests = [_test("Your submission", 0, 0, not problems, "\n".join(remarks), "visible")]
    if scored.doubts:
        tests.append(_test("For the marker", 0, 0, False, "\n".join(scored.doubts), hidden))
    for test in assignment.tests:
        name, most = name_of(test), points_of(test)
        mark, visibility = scored.marks.get(name, 0), hidden if is_hidden(test) else "visible"
        output = scored.failures.get(name, "")
        tests.append(_test(description_of(test), mark, most, mark == most, output, visibility))
    return {"tests": tests, "stdout_visibility": "hidden"}


def _test(
    name: str, mark: float, most: float, passed: bool, output: str, visibility: str
) -> dict[str, Any]:
    return {
        "name": name,
        "score": mark,
        "max_score": most,
        "status": "passed" if passed else "failed",
        "output": output,
        "output_format": "text",
        "visibility": visibility,
    }


def _identify(typed: str, users: list[Any], students: list[Student]) -> tuple[str, list[str]]:
    """A Canvas roster has no addresses, but its logins are often one, or the start of one."""
    emails = [str(user.get("email") or "") for user in users]
    numbers = [str(user.get("sid") or "") for user in users]
    for known_as in (emails, numbers, [email.partition("@")[0] for email in emails]):
        if senders := [student for text in known_as for student in owners(students, text)]:
            return max(senders, key=lambda own: own.has_id(typed)).id_to_grade_with(typed)
    if claimed := owners(students, typed):
        names = {frozenset(str(user.get("name")).casefold().split()) for user in users}
        if any(frozenset(s.name.casefold().replace(",", " ").split()) in names for s in claimed):
            return typed, []
        return typed, ["STUDENT_ID is on the roster, but your account is not. Tell your lecturer."]
    return typed, [f"STUDENT_ID is “{typed}”, which is not on the roster. Correct it."]


def main(arguments: list[str]) -> None:
    settings = json.loads(Path(SETTINGS).read_bytes())
    assignment = load_assignment(Path(settings["notebook"]), settings["term"])
    root = Path(arguments[0]) if arguments else None
    try:
        python = installed_in(Path(os.environ["AUTOGRADER_COLAB"])) or sys.executable
        limits = replace(Limits(**settings["limits"]), interpreter=inspect_python(python))
        require_python_starts(limits)
        if root is None:
            require_solution_passes(assignment, limits)
            return
        students = [Student(**own) for own in settings["students"]]
        scored = grade_upload(assignment, root, students, limits)
        _write(root, results(assignment, scored, settings["hidden"]))
    except TrustbookError as error:
        if root:
            excuse = (
                f"The autograder could not start, so this is no mark. Tell your lecturer. {error}"
            )
            _write(root, {"score": 0, "output": excuse, "output_format": "text"})
        sys.exit(str(error))


def _write(root: Path, found: dict[str, Any]) -> None:
    (root / "results" / "results.json").write_text(json.dumps(found, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
