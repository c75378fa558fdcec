"""Telling whether the reader has edited a chapter's `method` cell."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from trustbook.errors import UsageError
from trustbook.evidence.fingerprint import essence
from trustbook.notebook.prose import plain


def same_code(ours: Any, packaged: Any) -> bool:
    """Whether two functions have the same code, down through the helpers and constants they use."""
    if ours is packaged:
        return True
    if not (inspect.isfunction(ours) and inspect.isfunction(packaged)):
        return isinstance(ours, int | float | str) and ours == packaged
    try:
        # Given the function itself, `getsource` would look through a decorator.
        sources = [inspect.getsource(f.__code__) for f in (ours, packaged)]
    except OSError:
        return False
    first, second = (essence(textwrap.dedent(source)) for source in sources)
    used = inspect.getclosurevars(packaged).globals
    return first == second and all(
        same_code(ours.__globals__.get(name), value)
        for name, value in used.items()
        if value is not packaged
    )


def edited_steps(experiment: Callable[..., Any], method: Mapping[str, Any]) -> list[str]:
    """The names in `method` that differ from the experiment's defaults."""
    defaults = inspect.getfullargspec(experiment).kwonlydefaults or {}
    if unknown := [name for name in method if name not in defaults]:
        raise UsageError(
            f"{experiment.__name__} has no step named {', '.join(unknown)}. "
            f"Its steps are: {', '.join(defaults) or 'none'}."
        )
    return [name for name, step in method.items() if not same_code(step, defaults[name])]


def is_unwritten(step: Any) -> bool:
    """Whether it is still as an exercise gave it, so that nothing need be run to find that out."""
    try:
        written = ast.parse(textwrap.dedent(inspect.getsource(step))).body[0]
    except (OSError, SyntaxError, TypeError):
        return False
    body = written.body if isinstance(written, ast.FunctionDef) else []
    return list(map(ast.unparse, body)) == ["raise NotImplementedError"]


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
