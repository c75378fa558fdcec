"""Sentences made from results, so that a rerun never contradicts its own text."""

import inspect
import re

from IPython.display import Markdown, display
from numpy.typing import ArrayLike

from trustbook.evidence.intervals import student_t
from trustbook.evidence.wording import rounded


def say(text: str) -> None:
    display(Markdown(inspect.cleandoc(text)))


def plain(text: object) -> str:
    """`text` on one line, with nothing left that Markdown, HTML or MathJax would act on."""
    one_line = " ".join(str(text).split())
    escaped = re.sub(r"[\\`*_\[\]<>|&~{}]", lambda match: f"&#{ord(match[0])};", one_line)
    # MathJax pairs dollar signs only within one element.
    return escaped.replace("$", "<span>&#36;</span>")


def gap(differences: ArrayLike, unit: str = "points", digits: int = 1) -> str:
    """Paired differences as `+2.3 points (95% interval +1.9 to +2.7)`."""
    estimate = student_t(differences)
    if estimate.mean is None:
        return f"an unknown amount ({estimate.problem})"
    # An end that was rounded to zero would hide which side of zero the interval is on.
    while digits < 6 and any(end and not round(end, digits) for end in estimate.interval or ()):
        digits += 1
    mean, *ends = (rounded(own, digits) for own in (estimate.mean, *(estimate.interval or ())))
    spread = f"95% interval {ends[0]} to {ends[1]}" if ends else estimate.problem
    return f"{mean} {unit} ({spread})"


def direction(differences: ArrayLike, up: str, down: str, unclear: str) -> str:
    """The wording that the interval of these paired differences supports."""
    low, high = student_t(differences).interval or (0, 0)
    return up if low > 0 else down if high < 0 else unclear
