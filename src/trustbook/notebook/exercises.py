"""Feedback on practice exercises. A check never raises, so the notebook always runs on."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from trustbook.notebook.prose import plain

_OPENINGS = {"passed": "Correct.", "wrong": "Not yet.", "unsolved": "Not attempted yet."}


@dataclass(frozen=True)
class Feedback:
    status: Literal["passed", "wrong", "unsolved"]
    message: str = ""

    def __repr__(self) -> str:
        return f"{_OPENINGS[self.status]} {self.message}".strip()

    def _repr_markdown_(self) -> str:
        return f"**{_OPENINGS[self.status]}** {plain(self.message)}".strip()


def exercise(find_slip: Callable[[Any], str | None]) -> Callable[[Any], Feedback]:
    """Make a check from a function that names an answer's slip, or returns None if it has none."""

    @functools.wraps(find_slip)
    def check(answer: Any) -> Feedback:
        try:
            slip = find_slip(answer)
        except NotImplementedError:
            return Feedback("unsolved")
        except Exception as error:
            slip = f"Trying your answer raised {type(error).__name__}: {error}"
        return Feedback("wrong", slip) if slip else Feedback("passed")

    return check


def first_slip(got: Any, right: Any, slips: Mapping[str, Any], otherwise: str) -> str | None:
    """None if `got` is right. Else the message of the first slip that would give `got`."""
    got, right = _numbers(got), _numbers(right)
    if got.shape != right.shape:
        return f"Expected a result of shape {right.shape}, got {got.shape}."
    for message, value in [(None, right), *slips.items()]:
        if np.allclose(got, _numbers(value), rtol=1e-4, atol=1e-6):
            return message
    return otherwise


def _numbers(value: Any) -> Any:
    if value is None:
        raise TypeError("it returned None. Is a return statement missing?")
    if isinstance(value, list | tuple):
        return np.array([_numbers(item) for item in value])
    return np.asarray(value.detach() if hasattr(value, "detach") else value, dtype=float)
