"""The closing chapter's tables: verdicts by kind of claim, and beside their replications."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, get_args

from trustbook.evidence.result import ClaimResult, Comparison, Verdict
from trustbook.evidence.wording import ORIGINS, estimate_text, threshold_text
from trustbook.notebook import tables
from trustbook.notebook.chapter import REPLICATION, REPLICATION_SEED, Chapter
from trustbook.notebook.prose import plain
from trustbook.site.published import book_result, by_origin, claim_anchor, counted_claims

_VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class _Rerun(NamedTuple):
    chapter: Chapter
    number: int
    first: ClaimResult
    second: ClaimResult


def kinds(chapters: Sequence[Chapter]) -> str:
    claims = [claim for chapter in chapters for claim in counted_claims(chapter)]
    groups = {
        f"{kind.capitalize()}, {ORIGINS[origin]}": own
        for kind in ("exact", "empirical")
        for origin, own in by_origin([claim for claim in claims if claim.kind == kind]).items()
    }
    return tables.table(
        ["Claims", *_VERDICTS, "In all"],
        ([name, *_counts(own), str(len(own))] for name, own in groups.items()),
    )


def agreement(chapters: Sequence[Chapter]) -> str:
    reruns = list(_reruns(chapters))
    same = sum(rerun.first.verdict == rerun.second.verdict for rerun in reruns)
    reversals = sum({r.first.verdict, r.second.verdict} == {"holds", "fails"} for r in reruns)
    summary = (
        f"We reran {len({rerun.chapter for rerun in reruns})} of the {len(chapters)} chapters from "
        f"seed {REPLICATION_SEED}. Of their {len(reruns)} claims, {same} got the same verdict, "
        f"and {reversals or 'none'} went from *holds* to *fails* or back."
    )
    rows = (
        [f"**{verdict}**", *_counts(r.second for r in reruns if r.first.verdict == verdict)]
        for verdict in _VERDICTS
    )
    return f"{summary}\n\n{tables.table(['First run ↓, second run →', *_VERDICTS], rows)}"


def changes(chapters: Sequence[Chapter]) -> str:
    def row(rerun: _Rerun) -> list[str]:
        target = f"scoreboard.html#{claim_anchor(rerun.chapter, rerun.first)}"
        link = f'<a href="{target}">{rerun.chapter.number}.{rerun.number}</a>'
        threshold = f"Threshold: {threshold_text(rerun.first)} {plain(rerun.first.quantity)}."
        runs = (rerun.first, rerun.second)
        return [
            f"{link} {plain(rerun.first.statement)}<br><small>{threshold}</small>",
            *(f"{tables.verdict_badge(run)}<br>{plain(estimate_text(run))}" for run in runs),
        ]

    changed = (r for r in _reruns(chapters) if r.first.verdict != r.second.verdict)
    return tables.table(["Claim", "First run", "Second run"], map(row, changed))


def surprises(chapters: Sequence[Chapter]) -> str:
    apart = [
        far
        for rerun in _reruns(chapters)
        if rerun.first.kind == "empirical"
        for first in rerun.first.comparisons
        for second in rerun.second.comparisons
        if first.name == second.name and (far := _too_far_apart(first, second)) is not None
    ]
    return f"{sum(apart)} of {len(apart)}"


def _too_far_apart(first: Comparison, second: Comparison) -> bool | None:
    """Half-widths of independent intervals add in squares, as standard errors do."""
    if not (first.interval and second.interval):
        return None
    (a, b), (c, d) = first.interval, second.interval
    return abs((a + b) - (c + d)) > math.hypot(b - a, d - c)


def _reruns(chapters: Sequence[Chapter]) -> Iterator[_Rerun]:
    for chapter in chapters:
        if replication := chapter.published(REPLICATION):
            again = {claim.id: claim for claim in replication.claims}
            for number, claim in enumerate(book_result(chapter).claims, start=1):
                if claim.id in again:
                    yield _Rerun(chapter, number, claim, again[claim.id])


def _counts(claims: Iterable[ClaimResult]) -> list[str]:
    counts = Counter(claim.verdict for claim in claims)
    return [str(counts[verdict]) for verdict in _VERDICTS]
