"""The parts of the book's pages that are generated from the published results."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from trustbook.data.datasets.catalogue import DATASETS, HEADINGS
from trustbook.errors import TrustbookError
from trustbook.evidence.wording import machines_text
from trustbook.notebook import tables
from trustbook.notebook.chapter import Chapter
from trustbook.notebook.prose import plain
from trustbook.site.published import (
    book_result,
    by_origin,
    chapter_link,
    claim_anchor,
    counted,
    counted_claims,
    hardware_text,
)


def tally(chapters: Sequence[Chapter]) -> str:
    """Each chapter's verdicts."""

    def row(chapter: Chapter) -> list[str]:
        apart = by_origin(counted_claims(chapter)).values()
        return [chapter_link(chapter), plain(chapter.paper), *map(counted, apart)]

    header = ["Chapter", "Paper", "The paper's claims, at our scale", "Our own claims"]
    return tables.table(header, map(row, chapters))


def compute(chapters: Sequence[Chapter]) -> str:
    """Each chapter is taken to start with an empty cache, as on Colab."""
    results = list(map(book_result, chapters))
    minutes = sum(result.seconds for result in results) / 60
    megabytes = sum(data.megabytes for result in results for data in result.data)
    megabytes += sum(model.megabytes for result in results for model in result.models)
    return f"{minutes:.0f}&nbsp;min, {megabytes:,.0f}&nbsp;MB"


def times(chapters: Sequence[Chapter]) -> str:
    """The one table of running times."""

    def row(chapter: Chapter) -> list[str]:
        book, smoke = book_result(chapter), chapter.published("smoke")
        return [
            chapter_link(chapter),
            f"{smoke.seconds:.0f}" if smoke else "–",
            f"{book.seconds / 60:.1f}",
            f"{book.peak_memory_mb / 1000:.1f}",
            plain(machines_text(book)),
        ]

    minutes = sum(book_result(chapter).seconds for chapter in chapters) / 60
    header = ["Chapter", "`smoke`, seconds", "`book`, minutes", "`book`, GB", "`book` ran on"]
    return tables.table(
        header, [*map(row, chapters), ["**All**", "", f"**{minutes:.0f}**", "", ""]]
    )


def papers(chapters: Sequence[Chapter]) -> str:
    return "\n".join(
        f"- {plain(', '.join(c.authors))}. *{plain(c.paper)}* ({plain(c.venue)}). "
        f"[arXiv:{c.arxiv}](https://arxiv.org/abs/{c.arxiv}). See {chapter_link(c)}."
        for c in chapters
    )


def datasets() -> str:
    return tables.table(HEADINGS, (list(map(plain, own.description)) for own in DATASETS))


def hardware(chapters: Sequence[Chapter]) -> str:
    """What each published run was made on."""
    numbers = defaultdict(list)
    for profile, chapter in product(("book", "full"), chapters):
        if result := chapter.published(profile):
            numbers[profile, hardware_text(result)].append(str(chapter.number))
    return tables.table(
        ["Profile", "Hardware", "Chapters"],
        ([f"`{profile}`", made_on, ", ".join(own)] for (profile, made_on), own in numbers.items()),
    )


def verdict(chapters: Sequence[Chapter], anchor: str) -> str:
    """One claim's published verdict, linked to its row on the scoreboard."""
    for chapter in (own for own in chapters if anchor.startswith(own.slug)):
        for claim in counted_claims(chapter):
            if claim_anchor(chapter, claim) == anchor:
                badge = tables.verdict_badge(claim)
                return f'<a href="scoreboard.html#{anchor}">{badge}</a>'
    raise TrustbookError(f"A page asks for the verdict on {anchor}, and there is no such claim.")
