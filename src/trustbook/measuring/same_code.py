"""A reader's functions: whether they are still ours, and their source."""

import ast
import dis
import inspect
import re
import textwrap
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from trustbook.measuring.syntax import essence, stripped

_PLAIN = int | float | str | tuple | list | dict


def same_code(ours: Any, packaged: Any) -> bool:
    """Whether two functions have the same code, down through the helpers and constants they use."""
    if ours is packaged:
        return True
    if not (inspect.isfunction(ours) and inspect.isfunction(packaged)):
        return isinstance(ours, _PLAIN) and ours == packaged
    first, second = _own_source(ours), _own_source(packaged)
    if not (first and second) or essence(first) != essence(second):
        return False
    # An inner function's annotations are among the globals that the outer one loads.
    named = {own.id for own in ast.walk(stripped(ast.parse(second))) if isinstance(own, ast.Name)}
    loaded = _globals_of(packaged)
    used = {name: own for name, own in loaded.items() if name in named and own is not packaged}
    return all(map(same_code, _defaults(ours), _defaults(packaged))) and all(
        same_code(ours.__globals__.get(name), value) for name, value in used.items()
    )


def source_of(step: Any) -> str:
    """A function's source, after that of the helpers and constants that it takes from its cells."""
    if not inspect.isfunction(step):
        return repr(step)
    return "\n\n".join(_with_helpers(step, set()))


def _with_helpers(function: FunctionType, seen: set[Any]) -> Iterator[str]:
    seen.add(function)
    used = _globals_of(function) | dict(inspect.getclosurevars(function).nonlocals)
    # A default's name is looked up when the function is defined, so its code does not hold it.
    named = re.findall(r"= ?(\w+)[,)]", _own_source(function)) if _defaults(function) else []
    used |= {name: function.__globals__[name] for name in named if name in function.__globals__}
    for name, value in used.items():
        if inspect.isfunction(value):
            if value not in seen and value.__globals__ is function.__globals__:
                yield from _with_helpers(value, seen)
        elif isinstance(value, _PLAIN):
            yield f"{name} = {value!r}\n"
    yield _own_source(function) or f"# The source of {function.__name__} could not be found.\n"


def _own_source(function: FunctionType) -> str:
    try:
        # Given the function itself, `getsource` would look through a decorator.
        return textwrap.dedent(inspect.getsource(function.__code__))
    except OSError:
        return ""


def _defaults(function: FunctionType) -> list[Any]:
    return [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def _globals_of(function: FunctionType) -> dict[str, Any]:
    """Unlike `inspect.getclosurevars`, it looks inside comprehensions and inner functions."""

    def names(code: CodeType) -> Iterator[str]:
        yield from (own.argval for own in dis.get_instructions(code) if own.opname == "LOAD_GLOBAL")
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                yield from names(inner)

    known = function.__globals__
    return {name: known[name] for name in names(function.__code__) if name in known}
