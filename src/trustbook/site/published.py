"""How the generated pages read, count and point at a chapter's published claims."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from trustbook.errors import TrustbookError
from trustbook.evidence.result import ClaimResult, Result, Verdict
from trustbook.evidence.wording import machines_text
from trustbook.notebook.chapter import Chapter
from trustbook.notebook.prose import plain

ORIGINS_OF_CLAIMS = ("paper", "ours")


def book_result(chapter: Chapter) -> Result:
    result = chapter.published("book")
    if result is None:
        raise TrustbookError(
            f"{chapter.name} is in _toc.yml but has no published result. "
            f"Run `trustbook refresh {chapter.number}`."
        )
    return result


def counted_claims(chapter: Chapter) -> list[ClaimResult]:
    """With the verdicts of the larger second run, where the chapter has one."""
    return (chapter.second_run() or book_result(chapter)).claims


def by_origin(claims: Sequence[ClaimResult]) -> dict[str, list[ClaimResult]]:
    """The papers', and then ours. A paper is not answerable for the claims that we added."""
    return {own: [claim for claim in claims if claim.origin == own] for own in ORIGINS_OF_CLAIMS}


def claim_anchor(chapter: Chapter, claim: ClaimResult) -> str:
    return f"{chapter.slug}--{claim.id}"


def chapter_link(chapter: Chapter) -> str:
    return f"[chapter&nbsp;{chapter.number}](../notebooks/{chapter.name}.ipynb)"


def counted(claims: Sequence[ClaimResult]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    plurals = {"holds": "hold", "fails": "fail"}
    return (
        ", ".join(
            f"{counts[v]}&nbsp;{v if counts[v] == 1 else plurals.get(v, v)}"
            for v in get_args(Verdict)
            if counts[v]
        )
        or "none"
    )


def hardware_text(result: Result) -> str:
    return plain(f"{machines_text(result)} ({result.environment['hardware']['system']})")
