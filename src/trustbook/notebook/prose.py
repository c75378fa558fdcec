"""Sentences made from results, so that a rerun never contradicts its own text."""

import inspect
import re

from IPython.display import Markdown, display
from numpy.typing import ArrayLike

from trustbook.evidence.intervals import student_t
from trustbook.evidence.wording import decimals_for_signs, rounded

_NO_NUMBER = re.compile(r"[-+−]?\b(?:nan|inf)\b%?")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+")
_WHY_NO_NUMBER = (
    "*Part of this passage is left out, because this run gave no number for it: either training "
    "diverged, or there were no cases to measure.*"
)


def say(text: str) -> None:
    """Display Markdown. A sentence with nan or inf in it gives way to one that says why."""
    paragraphs = inspect.cleandoc(text).split("\n\n")
    display(Markdown("\n\n".join(map(_with_numbers_only, paragraphs))))


def _with_numbers_only(paragraph: str) -> str:
    if not _NO_NUMBER.search(paragraph):
        return paragraph
    if paragraph.startswith(("|", ">", "- ")):  # a table, box or list keeps its shape
        return _NO_NUMBER.sub("no number", paragraph)
    kept = (own for own in _SENTENCE_END.split(paragraph) if not _NO_NUMBER.search(own))
    return " ".join([*kept, _WHY_NO_NUMBER])


def plain(text: object) -> str:
    """`text` on one line, with nothing left that Markdown, HTML or MathJax would act on."""
    one_line = " ".join(str(text).split())
    # The first letter of "nan" or "inf" too, so that `say` does not take the word for a number.
    special = r"[\\`*_\[\]<>|&~{}]|\b(?=(?:nan|inf)\b)\w"
    escaped = re.sub(special, lambda match: f"&#{ord(match[0])};", one_line)
    # MathJax pairs dollar signs only within one element.
    return escaped.replace("$", "<span>&#36;</span>")


def gap(differences: ArrayLike, unit: str = "points", digits: int = 1) -> str:
    """Paired differences as `+2.3 points (95% interval +1.9 to +2.7)`."""
    estimate = student_t(differences)
    if estimate.mean is None:
        return f"an unknown amount ({estimate.problem})"
    digits = decimals_for_signs(estimate.interval or (), digits, most=6)
    mean, *ends = (rounded(own, digits) for own in (estimate.mean, *(estimate.interval or ())))
    spread = f"95% interval {ends[0]} to {ends[1]}" if ends else estimate.problem
    return f"{mean} {unit} ({spread})"


def direction(differences: ArrayLike, up: str, down: str, unclear: str) -> str:
    """The wording that the interval of these paired differences supports."""
    low, high = student_t(differences).interval or (0, 0)
    return up if low > 0 else down if high < 0 else unclear
