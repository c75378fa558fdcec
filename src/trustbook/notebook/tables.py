"""Verdicts as Markdown, for notebooks and for the book's scoreboard."""

from collections.abc import Iterable, Sequence

from trustbook.evidence.result import ClaimResult
from trustbook.evidence.wording import ORIGINS, estimate_text, evidence_text, reason_text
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


def verdict_table(claims: Sequence[ClaimResult]) -> str:
    def paper(claim: ClaimResult) -> str:
        return plain(claim.paper_result) or "–"

    return table(
        ["Claim", "The paper's result", "Ours", "Verdict"],
        (
            [claim_cell(c, f"**{number}.**"), paper(c), evidence_cell(c), verdict_text(c)]
            for number, c in enumerate(claims, start=1)
        ),
    )


def verdict_box(claim: ClaimResult, label: str) -> str:
    lines = [f"**{label}** {plain(claim.statement)}", ""]
    measured = f" Measured: {plain(evidence_text(claim))}." if claim.estimate is not None else ""
    lines.append(f"Verdict: {verdict_text(claim)}.{measured}")
    if claim.kind == "empirical" and len(claim.comparisons) > 1:
        lines += ["", "To hold, each of these intervals must lie wholly above the threshold:"]
        each = (f"- {plain(c.name)}: {plain(estimate_text(claim, c))}" for c in claim.comparisons)
        lines += ["", *each]
    return "\n".join(f"> {line}" for line in lines)
