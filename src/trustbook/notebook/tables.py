"""Verdicts as Markdown, for notebooks and for the book's scoreboard."""

from collections.abc import Iterable, Mapping, Sequence

from trustbook.evidence.result import ClaimResult
from trustbook.evidence.wording import ORIGINS, evidence_text, reason_text
from trustbook.notebook.prose import plain


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, [":--"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def verdict_badge(claim: ClaimResult) -> str:
    return f'<strong class="verdict verdict-{claim.verdict}">{claim.verdict}</strong>'


def verdict_text(claim: ClaimResult) -> str:
    badge, reason = verdict_badge(claim), reason_text(claim)
    return f"{badge} ({plain(reason)})" if reason else badge


def claim_cell(claim: ClaimResult, label: str) -> str:
    facts = f"{claim.kind.capitalize()}; {ORIGINS[claim.origin]}. Control: {plain(claim.control)}."
    return f"{label} {plain(claim.statement)}<br><small>{facts}</small>"


def evidence_cell(claim: ClaimResult) -> str:
    return f"{plain(evidence_text(claim))}<br><small>Our scale: {plain(claim.scale)}.</small>"


def verdict_table(
    chapter: int, claims: Sequence[ClaimResult], second_run: Mapping[str, ClaimResult]
) -> str:
    def row(number: int, claim: ClaimResult) -> list[str]:
        evidence, verdict = evidence_cell(claim), verdict_text(claim)
        if second := second_run.get(claim.id):
            evidence += f"<br>Second run: {plain(evidence_text(second))}"
            verdict += f"<br>Second run: {verdict_text(second)}"
        paper = plain(claim.paper_result) or "–"
        return [claim_cell(claim, f"**{chapter}.{number}**"), paper, evidence, verdict]

    rows = (row(number, claim) for number, claim in enumerate(claims, start=1))
    return table(["Claim", "The paper's result", "Our result", "Verdict"], rows)
