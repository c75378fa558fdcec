"""A chapter's `published/claims.json`. Its claims are pinned once it is in the book."""

from trustbook.errors import TrustbookError
from trustbook.evidence.pinning import PINS, Pin, changes, pin_of
from trustbook.files import write_atomically
from trustbook.notebook.chapter import Chapter

_FILE = "claims"


def read_pins(chapter: Chapter) -> dict[str, Pin]:
    file = chapter.published_file(_FILE)
    return PINS.validate_json(file.read_bytes()) if file.is_file() else {}


def require_pinned_claims(chapter: Chapter) -> None:
    record, claims = chapter.published("book"), chapter.module("claims").CLAIMS
    if record and (changed := changes(claims, read_pins(chapter), record)):
        raise TrustbookError(
            f"In {chapter.name}, {'; '.join(changed)}. A published claim stays as it is. "
            "Give the changed one a new id, and measure it on fresh seeds."
        )


def pin_claims(chapter: Chapter, *, again: bool = False) -> None:
    """Pins new claims, or all of them `again` on new rows. A dropped claim's id stays taken."""
    pins, claims = read_pins(chapter), chapter.module("claims").CLAIMS
    if (pins or chapter.in_book) and (record := chapter.published("book")):
        pins |= {own.id: pin_of(own, record) for own in claims if again or own.id not in pins}
        write_atomically(chapter.published_file(_FILE), PINS.dump_json(pins, indent=1) + b"\n")
