"""A module's source, cut into its definitions, each with the names that it uses."""

import ast
from dataclasses import dataclass, field
from functools import cache

from trustbook.measuring.syntax import describe, stripped


@dataclass(frozen=True)
class Piece:
    text: str
    names: tuple[str, ...]  # dotted, as written
    words: frozenset[str]


@dataclass(frozen=True)
class Definition:
    whole: Piece
    bases: tuple[str, ...] = ()
    shell: Piece | None = None  # a class without its `members`
    members: dict[str, list[Piece]] = field(default_factory=dict)


@dataclass
class Module:
    imports: dict[str, str] = field(default_factory=dict)  # local name -> dotted target
    definitions: dict[str, list[Definition]] = field(default_factory=dict)
    effects: list[Piece] = field(default_factory=list)  # run on import, and define nothing


@cache
def parse(source: str) -> Module:
    tree, module = stripped(ast.parse(source)), Module()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                first = alias.name.partition(".")[0]
                module.imports[alias.asname or first] = alias.name if alias.asname else first
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                module.imports[alias.asname or alias.name] = f"{node.module}.{alias.name}"
    for statement in ast.iter_child_nodes(tree):
        if names := _defined_by(statement):
            for name in names:
                module.definitions.setdefault(name, []).append(_definition(statement))
        elif not _only_imports(statement):
            module.effects.append(_piece(statement))
    return module


def _defined_by(statement: ast.AST) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return []
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    parts = [node for target in targets for node in ast.walk(target)]
    if any(isinstance(node, ast.Attribute | ast.Subscript) for node in parts):
        return []  # it alters something that exists already
    return [node.id for node in parts if isinstance(node, ast.Name)]


def _only_imports(statement: ast.AST) -> bool:
    if isinstance(statement, ast.If):
        return all(map(_only_imports, [*statement.body, *statement.orelse]))
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _definition(statement: ast.AST) -> Definition:
    if not isinstance(statement, ast.ClassDef):
        return Definition(_piece(statement))
    members, rest = dict[str, list[Piece]](), list[ast.AST]()
    for own in statement.body:
        if isinstance(own, ast.FunctionDef) and not own.name.startswith("__"):
            members.setdefault(own.name, []).append(_piece(own))
        else:
            rest.append(own)
    heading = [*statement.decorator_list, *statement.bases, *statement.keywords]
    bases = tuple(map(ast.unparse, statement.bases))
    return Definition(_piece(statement), bases, _piece(*heading, *rest), members)


def _piece(*nodes: ast.AST) -> Piece:
    everything = [inner for node in nodes for inner in ast.walk(node)]
    prefixes = {id(node.value) for node in everything if isinstance(node, ast.Attribute)}
    names = [_dotted(node) for node in everything if id(node) not in prefixes]
    words = (
        getattr(node, {ast.Attribute: "attr", ast.keyword: "arg"}.get(type(node), "value"))
        for node in everything
        if isinstance(node, ast.Attribute | ast.keyword | ast.Constant)
    )
    return Piece(
        describe(list(nodes)),
        tuple(dict.fromkeys(filter(None, names))),
        frozenset(word for word in words if isinstance(word, str)),
    )


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute) and (before := _dotted(node.value)):
        return f"{before}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
