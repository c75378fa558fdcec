"""A chapter's last cell: this run against the published one."""

import os

from trustbook.errors import TrustbookError
from trustbook.evidence.comparison import figure_differences, verdict_differences, why_incomparable
from trustbook.evidence.result import Result


class PublishedMismatch(TrustbookError):
    """Raised in strict mode only. Readers get the same text, printed."""


def strict() -> bool:
    return os.environ.get("TRUSTBOOK_STRICT") == "1"


def check_against(result: Result, published: Result | None) -> None:
    problem = _problem(result, published)
    if problem and strict():
        raise PublishedMismatch(problem)
    count = sum(map(len, result.figures.values()))
    print(problem or f"All {count} plotted series agree with the published {result.profile} run.")


def _problem(result: Result, published: Result | None) -> str | None:
    if published is None:
        return f"No comparison was made: no {result.profile} result is published."
    if reason := why_incomparable(result, published):
        return f"No comparison was made: {reason}."
    differences = figure_differences(result, published)
    if result.profile == "book":
        differences += verdict_differences(result, published)
    if not differences:
        return None
    return "\n- ".join([f"This run differs from the published {result.profile} run:", *differences])
