"""The scoreboard: every claim as a row of a page that can be filtered, and of a CSV file."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, get_args

from trustbook import __version__
from trustbook.data.formats.tables import table_bytes
from trustbook.evidence.result import ClaimResult, Result, Verdict
from trustbook.evidence.retirement import Retired
from trustbook.evidence.wording import ORIGINS, count_text, estimate_text, reason_text
from trustbook.notebook import tables
from trustbook.notebook.chapter import REPLICATION, REPLICATION_SEED, Chapter
from trustbook.notebook.prose import plain
from trustbook.site.published import (
    ORIGINS_OF_CLAIMS,
    book_result,
    by_origin,
    chapter_link,
    claim_anchor,
    counted,
    counted_claims,
    hardware_text,
)

CSV_FILE = "scoreboard.csv"
_RETIRED = "retired"
_RUNS = {"first": "book", "second": REPLICATION, "full": "full"}


def scoreboard(chapters: Sequence[Chapter]) -> str:
    claims = [claim for chapter in chapters for claim in counted_claims(chapter)]
    papers, ours = by_origin(claims).values()
    summary = (
        f"We test {len(papers)} claims that the {len(chapters)} papers make: {counted(papers)}. "
        f"Another {len(ours)} claims are our own, and no paper is answerable for them: "
        f"{counted(ours)}."
    )
    if retired := sum(len(chapter.retired_claims()) for chapter in chapters):
        summary += f" Retired claims ({retired}) follow their chapter's table, and are not counted."
    summary += f' You can <a href="{CSV_FILE}" download>download the claims as CSV</a>.'
    return "\n\n".join([summary, _filters(chapters), *map(_section, chapters)])


def as_csv(chapters: Sequence[Chapter]) -> bytes:
    """A row for each claim that is not retired. `verdict` is the one that the book counts."""
    rows = []
    for chapter in chapters:
        runs = {name: _by_id(chapter.published(run)) for name, run in _RUNS.items()}
        for number, claim in enumerate(counted_claims(chapter), start=1):
            row: dict[str, Any] = {"version": __version__, "chapter": chapter.number}
            row |= {"claim": number, "id": claim_anchor(chapter, claim), "paper": chapter.paper}
            described = ("statement", "origin", "kind", "verdict", "control", "paper_result")
            row |= {name: getattr(claim, name) for name in (*described, "quantity", "threshold")}
            for name, claims in runs.items():
                row |= {f"{name}_{key}": own for key, own in _found(claims.get(claim.id)).items()}
            rows.append(row)
    return table_bytes(list(rows[0]) if rows else [], rows)


def _found(claim: ClaimResult | None) -> dict[str, Any]:
    low, high = (claim and claim.interval) or (None, None)
    measured = {name: getattr(claim, name, None) for name in ("verdict", "estimate")}
    return measured | {"low": low, "high": high, "n": claim and claim.n}


def _filters(chapters: Sequence[Chapter]) -> str:
    """Hidden until `scoreboard.js` makes it work."""

    def choice(name: str, label: str, options: Mapping[Any, str]) -> str:
        listed = "".join(
            f'<option value="{value}">{escape(text)}</option>'
            for value, text in {"": "Any", **options}.items()
        )
        return f'<label>{label}<select name="{name}">{listed}</select></label>'

    titles = {own.number: f"{own.number}. {own.title}" for own in chapters}
    return (
        '<form id="claim-filters" hidden>'
        + choice("chapter", "Chapter", titles)
        + choice("verdict", "Verdict", {own: own for own in (*get_args(Verdict), _RETIRED)})
        + choice("origin", "Whose claim", {own: ORIGINS[own] for own in ORIGINS_OF_CLAIMS})
        + '<label>Words<input type="search" name="text"></label><output></output></form>'
    )


def _section(chapter: Chapter) -> str:
    source = "the paper's text" if chapter.follows_text else "the authors' code"
    basis = "reconstruction" if chapter.reconstruction else f"follows {source}"
    second, full = chapter.published(REPLICATION), chapter.published("full")
    again, at_full = _by_id(second), _by_id(full)
    counts = {own.id: own.verdict for own in counted_claims(chapter)}

    def row(number: int, claim: ClaimResult) -> list[str]:
        link = _link(chapter, claim, counts[claim.id], "claim", f"{chapter.number}.{number}")
        place = f"../notebooks/{chapter.name}.html#{claim_anchor(chapter, claim)}"
        evidence = (
            f"{tables.evidence_cell(claim)} <small>Method: {basis}. "
            f'<a href="{place}" class="experiment">See the experiment.</a></small>'
        )
        verdicts = tables.verdict_text(claim)
        if larger := at_full.get(claim.id):
            evidence += f"<br>**At `full`:** {tables.evidence_cell(larger)}"
            verdicts += f"<br>**At `full`:** {tables.verdict_text(larger)}"
        return [tables.claim_cell(claim, link), evidence, verdicts, _rerun(again.get(claim.id))]

    rows = [row(number, own) for number, own in enumerate(book_result(chapter).claims, start=1)]
    notes = " **The code has changed since this run.**" if chapter.is_stale() else ""
    if second and chapter.stale_experiments(REPLICATION):
        notes += f" The run from seed {REPLICATION_SEED} used another version of the code."
    if chapter.second_run():
        notes += " The second run is the larger, and the counts follow it."
    if full:
        earlier = ", with earlier code" if chapter.stale_experiments("full") else ""
        notes += f" The `full` verdicts come from {hardware_text(full)}{earlier}."
    return (
        f"## {chapter.number}. {chapter.title}\n\n"
        f"*{plain(chapter.paper)}* ({plain(chapter.venue)}). Read {chapter_link(chapter)}, "
        f"or rerun it with `trustbook run {chapter.number}`.{notes}\n\n"
        + tables.table(["Claim", "Our result", "First run", "Second run"], rows)
        + _retired(chapter)
    )


def _link(chapter: Chapter, claim: ClaimResult, verdict: str, kind: str, text: str) -> str:
    anchor = claim_anchor(chapter, claim)
    facts = f'data-chapter="{chapter.number}" data-verdict="{verdict}" data-origin="{claim.origin}"'
    return f'<a id="{anchor}" href="#{anchor}" class="{kind}" {facts}>{text}</a>'


def _retired(chapter: Chapter) -> str:
    def row(own: Retired) -> list[str]:
        link = _link(chapter, own.first, _RETIRED, _RETIRED, "Retired.")
        claim = f"{tables.claim_cell(own.first, link)} <small>{plain(own.reason)}</small>"
        evidence, verdict = tables.evidence_cell(own.first), tables.verdict_text(own.first)
        return [claim, evidence, verdict, _rerun(own.second)]

    if not (rows := list(map(row, chapter.retired_claims().values()))):
        return ""
    header = ["Claim", "Our result", "Last verdict", "Second run"]
    lead = "The chapter no longer tests these claims. They keep their last verdicts."
    return f'\n\n<p class="retired">{lead}</p>\n\n{tables.table(header, rows)}'


def _by_id(result: Result | None) -> dict[str, ClaimResult]:
    return {claim.id: claim for claim in result.claims} if result else {}


def _rerun(claim: ClaimResult | None) -> str:
    if claim is None:
        return "not rerun"
    measured = claim.kind == "empirical" and claim.estimate is not None
    detail = f"{estimate_text(claim)}, {count_text(claim)}" if measured else reason_text(claim)
    small = f"<br><small>{plain(detail)}</small>" if detail else ""
    return f"{tables.verdict_badge(claim)}{small}"
