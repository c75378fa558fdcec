"""Comparing a reader's function with ours. Experiments import it, so it imports no display code."""

import inspect
import textwrap
from typing import Any

from trustbook.evidence.fingerprint import essence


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
