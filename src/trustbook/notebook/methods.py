"""Telling whether the reader has edited a chapter's `method` cell."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from trustbook.errors import UsageError
from trustbook.measuring.same_code import same_code
from trustbook.notebook.prose import plain


def edited_steps(experiment: Callable[..., Any], method: Mapping[str, Any]) -> list[str]:
    """The names in `method` that differ from the experiment's defaults."""
    defaults = inspect.getfullargspec(experiment).kwonlydefaults or {}
    if unknown := [name for name in method if name not in defaults]:
        raise UsageError(
            f"{experiment.__name__} has no step named {', '.join(unknown)}. "
            f"Its steps are: {', '.join(defaults) or 'none'}."
        )
    return [name for name, step in method.items() if not same_code(step, defaults[name])]


def agreement(ours: Any, packaged: Any, probe: Callable[[Any], Any]) -> str:
    """A sentence on whether `probe` gets the same numbers from both functions. Never raises."""
    name = f"`{packaged.__name__}`"
    yours = "Results that use it will be labelled as yours."
    expected = np.asarray(probe(packaged), dtype=float)
    try:
        got = np.asarray(probe(ours), dtype=float)
    except Exception as error:
        return f"{name} raised {type(error).__name__} on a test input: {plain(error)}"
    if got.shape != expected.shape:
        return f"{name} returns shape {got.shape}, and the package's {expected.shape}. {yours}"
    if not np.allclose(got, expected, rtol=1e-5, atol=1e-7):
        gap = np.abs(got - expected).max()
        return f"{name} differs from the package's by up to {gap:.3g} on a test input. {yours}"
    if not same_code(ours, packaged):
        return f"{name} has been edited, but agrees with the package's on a test input. {yours}"
    return f"{name} agrees with the package's."
