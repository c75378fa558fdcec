"""The parts of the book's pages that are generated from the published results."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from trustbook.data.datasets.catalogue import DATASETS, HEADINGS
from trustbook.errors import TrustbookError
from trustbook.evidence.result import ClaimResult, Result
from trustbook.evidence.retirement import Retired
from trustbook.evidence.wording import count_text, estimate_text, machines_text, reason_text
from trustbook.notebook import tables
from trustbook.notebook.chapter import REPLICATION, REPLICATION_SEED, Chapter
from trustbook.notebook.prose import plain
from trustbook.site.published import (
    book_result,
    chapter_link,
    claim_anchor,
    counted,
    counted_claims,
)


def scoreboard(chapters: Sequence[Chapter]) -> str:
    claims = [claim for chapter in chapters for claim in counted_claims(chapter)]
    summary = f"{len(claims)} claims from {len(chapters)} papers: {counted(claims)}."
    if retired := sum(len(chapter.retired_claims()) for chapter in chapters):
        summary += f" Retired claims ({retired}) follow their chapter's table, and are not counted."
    return "\n\n".join([summary, *map(_section, chapters)])


def tally(chapters: Sequence[Chapter]) -> str:
    """Each chapter's verdicts, counted."""
    return tables.table(
        ["Chapter", "Paper", "Verdicts at our scale"],
        ([chapter_link(c), plain(c.paper), counted(counted_claims(c))] for c in chapters),
    )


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
            numbers[profile, _hardware(result)].append(str(chapter.number))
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


def _section(chapter: Chapter) -> str:
    result = book_result(chapter)
    source = "the paper's text" if chapter.follows_text else "the authors' code"
    basis = "reconstruction" if chapter.reconstruction else f"follows {source}"
    second, full = chapter.published(REPLICATION), chapter.published("full")
    again, at_full = _by_id(second), _by_id(full)

    def row(number: int, claim: ClaimResult) -> list[str]:
        anchor = claim_anchor(chapter, claim)
        link = f'<a id="{anchor}" href="#{anchor}" class="claim">{chapter.number}.{number}</a>'
        evidence = f"{tables.evidence_cell(claim)} <small>Method: {basis}.</small>"
        verdicts = tables.verdict_text(claim)
        if larger := at_full.get(claim.id):
            evidence += f"<br>**At `full`:** {tables.evidence_cell(larger)}"
            verdicts += f"<br>**At `full`:** {tables.verdict_text(larger)}"
        return [tables.claim_cell(claim, link), evidence, verdicts, _rerun(again.get(claim.id))]

    rows = [row(number, claim) for number, claim in enumerate(result.claims, start=1)]
    notes = " **The code has changed since this run.**" if chapter.is_stale() else ""
    if second and chapter.stale_experiments(REPLICATION):
        notes += f" The run from seed {REPLICATION_SEED} used another version of the code."
    if chapter.second_run():
        notes += f" The run from seed {REPLICATION_SEED} is the larger, and the counts follow it."
    if full:
        earlier = ", with earlier code" if chapter.stale_experiments("full") else ""
        notes += f" The `full` verdicts come from {_hardware(full)}{earlier}."
    return (
        f"## {chapter.number}. {chapter.title}\n\n"
        f"*{plain(chapter.paper)}* ({plain(chapter.venue)}). Read {chapter_link(chapter)}, "
        f"or rerun it with `trustbook run {chapter.number}`.{notes}\n\n"
        + tables.table(["Claim", "Ours", "Verdict", f"From seed {REPLICATION_SEED}"], rows)
        + _retired(chapter)
    )


def _retired(chapter: Chapter) -> str:
    def row(own: Retired) -> list[str]:
        anchor = claim_anchor(chapter, own.first)
        link = f'<a id="{anchor}" href="#{anchor}" class="retired">Retired.</a>'
        claim = f"{tables.claim_cell(own.first, link)} <small>{plain(own.reason)}</small>"
        evidence, verdict = tables.evidence_cell(own.first), tables.verdict_text(own.first)
        return [claim, evidence, verdict, _rerun(own.second)]

    if not (rows := list(map(row, chapter.retired_claims().values()))):
        return ""
    header = ["Claim", "Ours", "Last verdict", f"From seed {REPLICATION_SEED}"]
    lead = "The chapter no longer tests these claims. They keep their last verdicts."
    return f"\n\n{lead}\n\n{tables.table(header, rows)}"


def _by_id(result: Result | None) -> dict[str, ClaimResult]:
    return {claim.id: claim for claim in result.claims} if result else {}


def _rerun(claim: ClaimResult | None) -> str:
    if claim is None:
        return '<span class="rerun">not rerun</span>'
    measured = claim.kind == "empirical" and claim.estimate is not None
    detail = f"{estimate_text(claim)}, {count_text(claim)}" if measured else reason_text(claim)
    small = f"<br><small>{plain(detail)}</small>" if detail else ""
    return f'<span class="rerun">{tables.verdict_badge(claim)}{small}</span>'


def _hardware(result: Result) -> str:
    return plain(f"{machines_text(result)} ({result.environment['hardware']['system']})")
