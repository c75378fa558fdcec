"""A hash of the definitions that some functions can reach, read from source and never imported.

It follows names, and not whole modules. So an edit elsewhere in a file leaves it as it is, and so
does moving a definition to another file.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from trustbook.locations import PACKAGE
from trustbook.measuring.definitions import Module, Piece, parse

# These fetch a file that is checked against its checksum, keep or reuse finished work, or fail.
_CHANGE_NO_ROW = {"data.cache", "measuring.resume", "measuring.same_code", "files", "errors"}
# Our own code alone calls the methods of their subclasses, so one that nothing names is unused.
_INPUTS, _PARAMETERS = "Prepared", "ChapterConfig"


@dataclass(frozen=True)
class Fingerprint:
    """Attributes:
    words: The attributes, keywords and strings in the code, and so the parameters it can read.
    """

    digest: str
    words: frozenset[str]


class Code:
    """The package's source. Each file is read once, so this is also a snapshot."""

    def __init__(self, root: Path = PACKAGE) -> None:
        self._root = root
        self._modules: dict[str, Module | None] = {}

    def fingerprint(self, *starts: str, parameters: str = "") -> Fingerprint:
        """Of dotted names of definitions or modules, and the class of their `parameters`."""
        walk = _Walk(self)
        for start in starts:
            walk.place_of(self.resolve(start))
        walk.optional += [own for own in self.lineage(parameters) if own[1] != _PARAMETERS]
        homes = (self.resolve(start)[0] for start in starts)
        walk.finish(self.imported_by(homes))
        return Fingerprint(digest(walk.lines), frozenset(walk.words))

    def module(self, name: str) -> Module | None:
        if name not in self._modules:
            package, *inner = name.split(".")
            place = self._root.joinpath(*inner)
            ours = package == self._root.name and ".".join(inner) not in _CHANGE_NO_ROW
            files = (place / "__init__.py", place.parent / f"{place.name}.py") if ours else ()
            file = next(filter(Path.is_file, files), None)
            self._modules[name] = parse(file.read_text(encoding="utf-8")) if file else None
        return self._modules[name]

    def resolve(self, dotted: str) -> tuple[str, str]:
        """(module, definition), (module, "") for a whole module, or ("", name) if not ours."""
        home, *rest = dotted.split(".")
        while rest and (module := self.module(home)):
            if rest[0] in module.definitions:
                return home, rest[0]
            if rest[0] in module.imports and not self.module(f"{home}.{rest[0]}"):
                return self.resolve(".".join([module.imports[rest[0]], *rest[1:]]))
            home = f"{home}.{rest.pop(0)}"
        if self.module(home):
            return home, ""
        return "", dotted.rpartition(".")[2] if dotted.startswith(f"{self._root.name}.") else dotted

    def lineage(self, dotted: str) -> list[tuple[str, str]]:
        """A class of ours, and those of ours that it inherits from."""
        home, name = self.resolve(dotted)
        if not (name and (module := self.module(home))):
            return []
        bases = [base for own in module.definitions[name] for base in own.bases]
        return [(home, name), *(own for base in bases for own in self.lineage(f"{home}.{base}"))]

    def imported_by(self, modules: Iterable[str]) -> list[str]:
        """These modules, and all of ours that they import, directly or not."""
        found, waiting = dict[str, None](), list(modules)
        while waiting:
            if (name := waiting.pop()) not in found and (module := self.module(name)):
                found[name] = None
                for target in module.imports.values():
                    waiting.append(target if self.module(target) else target.rpartition(".")[0])
        return list(found)


class _Walk:
    """Numbers the definitions in the order met, and writes each with the numbers that it uses."""

    def __init__(self, code: Code) -> None:
        self._code, self._waiting = code, list[tuple[str, str]]()
        self._places: dict[tuple[str, str], int] = {}
        self.optional: list[tuple[str, str]] = []  # classes whose members count only if named
        self.lines: list[str] = []
        self.words: set[str] = set()

    def place_of(self, target: tuple[str, str]) -> str:
        if not target[0]:
            return target[1]
        if target not in self._places:
            self._places[target] = len(self._places)
            self._waiting.append(target)
        return f"#{self._places[target]}"

    def finish(self, imported: Iterable[str]) -> None:
        effects = [(name, own) for name in imported for own in self._module(name).effects]
        for home, piece in sorted(effects, key=lambda effect: effect[1].text):
            self._write(home, piece)
        written = set[tuple[str, str, str]]()
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.pop(0))
            while due := [own for own in self._named_members() if own not in written]:
                written.update(due)
                for home, name, member in due:
                    for definition in self._module(home).definitions[name]:
                        for piece in definition.members.get(member, ()):
                            self._write(home, piece, f"{name}.")

    def _named_members(self) -> Iterator[tuple[str, str, str]]:
        for home, name in self.optional:
            for definition in self._module(home).definitions[name]:
                yield from ((home, name, own) for own in definition.members if own in self.words)

    def _visit(self, home: str, name: str) -> None:
        module = self._module(home)
        if not name:
            names = [*module.definitions, *module.imports]
            self._write(home, Piece("module", tuple(names), frozenset()))
            return
        is_inputs = any(own == _INPUTS for _, own in self._code.lineage(f"{home}.{name}"))
        if is_inputs:
            self.optional.append((home, name))
        for definition in module.definitions[name]:
            self._write(
                home, definition.shell if is_inputs and definition.shell else definition.whole
            )

    def _write(self, home: str, piece: Piece, owner: str = "") -> None:
        module, uses = self._module(home), []
        for name in piece.names:
            first = name.partition(".")[0]
            if first in module.definitions or first in module.imports:
                uses.append(self.place_of(self._code.resolve(f"{home}.{name}")))
        self.lines.append(f"{owner}{piece.text} uses {uses}")
        self.words |= piece.words

    def _module(self, name: str) -> Module:
        return self._code.module(name) or Module()


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
