"""Which of a file's headings are the columns that a reader asks for."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from trustbook.data.formats.reading import listed
from trustbook.errors import UsageError


class Wanted:
    """Columns that are found whatever their case and spacing, or under an alias."""

    def __init__(
        self,
        required: Sequence[str],
        optional: Sequence[str] = (),
        aliases: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.required = required
        self._spellings = {
            name: {_plain(way) for way in (name, *(aliases or {}).get(name, ()))}
            for name in (*required, *optional)
        }

    def found_in(self, headings: Iterable[str]) -> int:
        """How many of the required columns."""
        present = set(map(_plain, headings))
        return sum(bool(self._spellings[name] & present) for name in self.required)

    def candidates(self, path: Path, headings: Sequence[str]) -> dict[str, list[str]]:
        """Each column's headings, from the one to use. Only its own name settles a choice."""
        found = {}
        for name, spellings in self._spellings.items():
            possible = [own for own in headings if _plain(own) in spellings]
            exact = [own for own in possible if _plain(own) == _plain(name)]
            if len(exact) > 1:
                raise UsageError(f"{path} has two columns named {name!r}.")
            if len(possible) > 1 and not exact:
                raise UsageError(
                    f"{path}: each of the columns {listed(possible)} could be {name!r}. "
                    f"Rename the right one to {name!r}."
                )
            if possible:
                found[name] = exact + [own for own in possible if own not in exact]
        return found


def _plain(heading: str) -> str:
    return re.sub(r"[\s_\ufeff\u200b-]+", "", unicodedata.normalize("NFKC", heading)).casefold()
