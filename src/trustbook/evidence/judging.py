"""Verdicts from rows, whether just measured or stored."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from trustbook.evidence.claims import Claim
from trustbook.evidence.result import ClaimResult, Result
from trustbook.measuring.measurement import stored_rows


def judge(
    claim: Claim,
    rows: Mapping[str, pd.DataFrame],
    parameters: Mapping[str, Any],
    terms: Mapping[str, Any],
    edited: Sequence[str],
) -> ClaimResult:
    judged = claim.judge(rows, parameters, terms)
    if edited:
        yours = f"the reader's own result, with an edited {', '.join(edited)}"
        judged.note = "; ".join(filter(None, [judged.note, yours]))
    return judged


def rejudged(result: Result, claims: Sequence[Claim]) -> Result:
    """With the verdicts of today's claims. A reader's own claims stay as they were judged."""
    rows = {name: stored_rows(result, name) for name in result.rows}

    def edited(claim: Claim) -> list[str]:
        how = result.experiments.get(claim.experiment)
        return how.edited if how else result.edited

    ours = [judge(claim, rows, result.parameters, result.terms, edited(claim)) for claim in claims]
    theirs = [claim for claim in result.claims if claim.origin == "reader"]
    return result.model_copy(update={"claims": [*ours, *theirs]})


def judging_differences(result: Result, claims: Sequence[Claim]) -> list[str]:
    """Where the verdicts that a result holds are not those that its rows get today."""
    now, stored = (
        {c.id: c.model_dump() for c in own.claims} for own in (rejudged(result, claims), result)
    )
    found = [f"claim {name} is new, or is gone" for name in sorted(now.keys() ^ stored.keys())]
    if not found and list(now) != list(stored):
        found.append("the claims are in another order")
    return found + [
        f"the {field} of claim {name} is {theirs!r}, and the rows give {ours!r}"
        for name in now
        if name in stored
        for field, ours in now[name].items()
        if not _alike(ours, theirs := stored[name][field])
    ]


def _alike(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-14)
    if isinstance(a, dict) and isinstance(b, dict):
        return _alike(list(a.values()), list(b.values()))
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_alike, a, b))
    return a == b
