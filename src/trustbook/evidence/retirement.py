"""Claims that a chapter no longer tests. Each keeps the last verdicts that were published."""

from collections.abc import Collection, Mapping

from pydantic import BaseModel, TypeAdapter

from trustbook.errors import TrustbookError
from trustbook.evidence.result import ClaimResult, Result


class Retired(BaseModel):
    reason: str
    first: ClaimResult
    second: ClaimResult | None


RETIRED_CLAIMS = TypeAdapter(dict[str, Retired])


def retired(
    earlier: Mapping[str, Retired],
    tested: Collection[str],
    reasons: Mapping[str, str],
    first: Result,
    second: Result | None,
) -> dict[str, Retired]:
    """The `earlier` ones, and any claim of the `first` run that is no longer `tested`."""
    again = {claim.id: claim for claim in second.claims} if second else {}
    last = {name: (own.first, own.second) for name, own in earlier.items()}
    for claim in first.claims:
        if claim.id not in tested:
            last.setdefault(claim.id, (claim, again.get(claim.id)))
    if revived := sorted(last.keys() & set(tested)):
        raise TrustbookError(f"A retired claim's id cannot be used again: {', '.join(revived)}.")
    if unexplained := sorted(last.keys() - reasons.keys()):
        raise TrustbookError(
            f"These published claims are gone: {', '.join(unexplained)}. Put them back, or give "
            "each a reason in `RETIRED`, in claims.py."
        )
    return {
        name: Retired(reason=reasons[name], first=runs[0], second=runs[1])
        for name, runs in last.items()
    }
