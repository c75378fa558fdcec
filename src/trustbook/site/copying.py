"""Putting a built site into a folder that may hold a reader's files too."""

import hashlib
from pathlib import Path

from trustbook.files import keeping_earlier, write_atomically

_CHECKSUMS = ".built"


def copy_site(site: Path, out: Path) -> None:
    """A file that is as the last build wrote it is overwritten. Any other in the way is kept."""
    listed, checksums = out / _CHECKSUMS, []
    ours = set(listed.read_bytes().split()) if listed.is_file() else set()
    with keeping_earlier(out) as earlier:
        for file in sorted(filter(Path.is_file, site.rglob("*"))):
            name, content = file.relative_to(site), file.read_bytes()
            if (out / name).is_file() and _checksum((out / name).read_bytes()) in ours:
                write_atomically(out / name, content)
            else:
                earlier.replace(name, content)
            checksums.append(_checksum(content))
    write_atomically(listed, b"\n".join(checksums))


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
