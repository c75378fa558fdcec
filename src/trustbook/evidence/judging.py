"""Verdicts from rows, whether just measured or stored."""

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
    edited: Sequence[str] = (),
) -> ClaimResult:
    judged = claim.judge(rows, parameters)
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

    ours = [judge(claim, rows, result.parameters, edited(claim)) for claim in claims]
    theirs = [claim for claim in result.claims if claim.origin == "reader"]
    return result.model_copy(update={"claims": [*ours, *theirs]})
