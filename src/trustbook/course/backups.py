"""Replacing a file that the lecturer may have edited."""

import hashlib
from pathlib import Path

from trustbook.files import write_atomically

BACKUPS = "backups"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_keeping(file: Path, content: bytes, unedited: str = "") -> Path | None:
    """Returns where the earlier file is kept, unless it was the same or had that digest."""
    backup, before = None, file.read_bytes() if file.is_file() else content
    if before != content and digest(before) != unedited:
        backup = file.parent / BACKUPS / f"{file.stem}-{digest(before)[:8]}{file.suffix}"
        write_atomically(backup, before)
    write_atomically(file, content)
    return backup
