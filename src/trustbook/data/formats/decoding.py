"""A file's bytes as text, and a sample by which a person can tell whether that went right."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet

from trustbook.data.formats.reading import excerpt
from trustbook.errors import UsageError

_CONTEXT, _SHORT_RUN = 30, 4  # characters

# Later versions stop early unless told not to. Colab's version 5 never does, and cannot be told.
_WHOLE_FILE: dict[str, Any] = {} if chardet.__version__.startswith("5.") else {"max_bytes": 2**31}


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str

    def sample(self, *, quotable: bool) -> list[str]:
        """The longest run of characters beyond ASCII, since garbling makes several out of one."""
        if self.encoding.startswith("UTF-8") or self.text.isascii():
            return []
        run = max(re.finditer(r"[^\0-\x7f]+", self.text), key=lambda own: len(own[0]))
        start, shown = run.start(), run[0][:_SHORT_RUN]
        if quotable:
            before = self.text[max(0, start - _CONTEXT) : start].rpartition("\n")[2]
            shown = before + self.text[start : start + _CONTEXT].partition("\n")[0]
        line = self.text.count("\n", 0, start) + 1
        # A near miss garbles only some letters, and one line may not have them.
        every = "".join(sorted(own for own in set(self.text) if not own.isascii()))
        return [
            f"Line {line} has {shown!r}. The file's characters beyond ASCII are {excerpt(every)}. "
            "If any are garbled, save it as UTF-8."
        ]


def decoded(path: Path, content: bytes) -> Decoded:
    encoding = chardet.detect(content, **_WHOLE_FILE)["encoding"]
    if encoding is None:
        raise UsageError(f"{path} is not text. Save it as CSV, .xlsx, JSON or Parquet.")
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        raise UsageError(f"{path} is damaged text: {error}. Save it as UTF-8.") from None
    return Decoded(text.replace("\r\n", "\n").replace("\r", "\n"), encoding.upper())
