"""A hash of code that ignores comments, docstrings, annotations and layout."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from trustbook.locations import PACKAGE

_NO_EFFECT = {"annotation", "returns", "type_comment", "kind"}


@cache
def essence(source: str) -> str:
    """The code's syntax tree as text. Unlike `ast.dump`, the same in every Python version."""
    try:
        return _describe(ast.parse(source))
    except SyntaxError:  # a cell with a magic, or one that is half written
        return source


def fingerprint(modules: Iterable[str], cells: Iterable[str] = (), root: Path = PACKAGE) -> str:
    """Hash the named modules, all that they import from the package, and some notebook cells."""
    sources = _reachable(modules, root)
    parts = [f"{name}:{essence(sources[name])}" for name in sorted(sources)]
    parts += map(essence, cells)
    # A module or cell of comments alone is no code.
    code = [part for part in parts if not part.endswith(essence(""))]
    return hashlib.sha256("\n".join(code).encode()).hexdigest()


def _reachable(modules: Iterable[str], root: Path) -> dict[str, str]:
    sources: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        package, *inner = name.split(".")
        if name in sources or package != root.name or not inner:
            continue
        path = root.joinpath(*inner).with_suffix(".py")
        if path.is_file():
            sources[name] = path.read_text(encoding="utf-8")
            waiting += _imports(sources[name])
    return sources


@cache
def _imports(source: str) -> tuple[str, ...]:
    def names() -> Iterator[str]:
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module
                yield from (f"{node.module}.{alias.name}" for alias in node.names)

    return tuple(names())


def _describe(node: object) -> str:
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        # Python 3.12 pads f-strings with empty constants.
        pieces = [text for text in map(_describe, node.values) if text != "''"]
        return f"f({','.join(pieces)})"
    if isinstance(node, ast.AST):
        fields = {name: _describe(value) for name, value in ast.iter_fields(node)}
        kept = [
            f"{name}={text}"
            for name, text in fields.items()
            if name not in _NO_EFFECT and text not in ("", "[]")
        ]
        return f"{type(node).__name__}({','.join(kept)})"
    if isinstance(node, list):
        return f"[{','.join(_describe(item) for item in node if not _is_docstring(item))}]"
    return "" if node is None else str(node)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
