"""Once a chapter is in the book, none of its claims can be tuned, or dropped without a trace."""

from collections.abc import Collection

from trustbook.errors import TrustbookError
from trustbook.evidence.pinning import PINS, Pin, changes, pin_of
from trustbook.evidence.result import Result
from trustbook.evidence.retirement import RETIRED_CLAIMS, retired
from trustbook.files import write_atomically
from trustbook.measuring.experiment import seeds_of
from trustbook.notebook.cells import Cells
from trustbook.notebook.chapter import REPLICATION, RETIRED, Chapter

_FILE = "claims"


def read_pins(chapter: Chapter) -> dict[str, Pin]:
    file = chapter.published_file(_FILE)
    return PINS.validate_json(file.read_bytes()) if file.is_file() else {}


def require_pinned_claims(chapter: Chapter, remeasured: Collection[str] = ()) -> None:
    """Args:
    remeasured: The experiments whose `book` rows are about to be replaced.
    """
    if (record := chapter.published("book")) is None:
        return
    redesigned = {name for name in remeasured if _on_unseen_seeds(chapter, name, record)}
    if changed := changes(chapter.module("claims").CLAIMS, read_pins(chapter), record, redesigned):
        raise TrustbookError(
            f"In {chapter.name}, {'; '.join(changed)}. A published claim stays as it is. "
            "Give the changed one a new id, and measure it on fresh seeds."
        )


def _on_unseen_seeds(chapter: Chapter, name: str, record: Result) -> bool:
    config = chapter.published_config("book")
    count = Cells(chapter.notebook).seed_counts(config)[name]
    seeds = seeds_of(getattr(chapter.module("experiments"), name), config.seed, count)
    earlier = [record.experiments[name]] if name in record.rows else record.experiments.values()
    return not any(set(seeds) & set(own.seeds) for own in earlier)


def retire_dropped_claims(chapter: Chapter) -> None:
    """Call it before the records are judged again, which forgets such claims."""
    first, module = chapter.published("book"), chapter.module("claims")
    if first and read_pins(chapter):
        tested, reasons = [own.id for own in module.CLAIMS], getattr(module, "RETIRED", {})
        second = chapter.published(REPLICATION)
        if kept := retired(chapter.retired_claims(), tested, reasons, first, second):
            text = RETIRED_CLAIMS.dump_json(kept, indent=1) + b"\n"
            write_atomically(chapter.published_file(RETIRED), text)


def pin_claims(chapter: Chapter, *, again: bool = False) -> None:
    """Pins new claims, or all of them `again` on new rows. A dropped claim's id stays taken."""
    pins, claims = read_pins(chapter), chapter.module("claims").CLAIMS
    if (pins or chapter.in_book) and (record := chapter.published("book")):
        pins |= {own.id: pin_of(own, record) for own in claims if again or own.id not in pins}
        write_atomically(chapter.published_file(_FILE), PINS.dump_json(pins, indent=1) + b"\n")
