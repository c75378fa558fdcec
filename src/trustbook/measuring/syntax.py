"""Code as text that leaves out all that cannot change what it computes."""

import ast
from functools import cache

_NO_EFFECT = {"annotation", "returns", "type_comment", "kind"}
_ATTRIBUTION = {"licence", "credit"}  # a dataset's, which are only displayed


@cache
def essence(source: str) -> str:
    """The code's syntax tree as text. Unlike `ast.dump`, the same in every Python version."""
    try:
        return describe(stripped(ast.parse(source)))
    except SyntaxError:  # a cell with a magic, or one that is half written
        return source


def stripped(node: ast.AST) -> ast.AST:
    """The tree, with its docstrings, annotations and the messages of its errors taken out."""
    return _Strip().visit(node)


def describe(node: object) -> str:
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        # Python 3.12 pads f-strings with empty constants.
        pieces = [text for text in map(describe, node.values) if text != "''"]
        return f"f({','.join(pieces)})"
    if isinstance(node, ast.AST):
        fields = {name: describe(value) for name, value in ast.iter_fields(node)}
        kept = [f"{name}={text}" for name, text in fields.items() if text not in ("", "[]")]
        return f"{type(node).__name__}({','.join(kept)})"
    if isinstance(node, list):
        return f"[{','.join(map(describe, node))}]"
    return "" if node is None else str(node)


class _Strip(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        for name in _NO_EFFECT.intersection(node._fields):
            setattr(node, name, None)
        return super().generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.msg = None
        return self.generic_visit(node)

    def visit_keyword(self, node: ast.keyword) -> ast.AST | None:
        return None if node.arg in _ATTRIBUTION else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        # The `[Config]` of `Prepared[Config]` is an annotation too.
        node.bases = [own.value if isinstance(own, ast.Subscript) else own for own in node.bases]
        return self.generic_visit(node)
