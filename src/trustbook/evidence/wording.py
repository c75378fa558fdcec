"""Verdicts in words, the same in notebooks, on the scoreboard and in the terminal."""

import math
from typing import Any

from trustbook.evidence.result import ClaimResult, Comparison, Result

ORIGINS = {"paper": "the paper's", "ours": "ours", "reader": "the reader's"}


def signed(value: float) -> str:
    """Three significant digits, with a sign."""
    return f"{value:+.3g}".replace("-", "−")


def rounded(value: float, decimals: int) -> str:
    """With a sign."""
    return f"{value:+z.{decimals}f}".replace("-", "−")


def estimate_text(measured: ClaimResult | Comparison) -> str:
    """An effect and its interval, such as `+2.1 [+1.8, +2.4]`."""
    if measured.estimate is None:
        return "no estimate"
    if measured.interval is None:
        return signed(measured.estimate)
    decimals = _decimals(*measured.interval)
    mean, left, right = (rounded(x, decimals) for x in (measured.estimate, *measured.interval))
    return f"{mean} [{left}, {right}]"


def evidence_text(claim: ClaimResult) -> str:
    """What was measured, and what it was held against."""
    if claim.estimate is None:
        return "no estimate"
    count = f"{claim.n} {claim.unit}{'' if claim.n == 1 else 's'}"
    if claim.kind == "exact":
        return (
            f"largest error {claim.estimate:.2g} {claim.quantity}; tolerance {claim.threshold:.2g}"
        )
    weakest = f"; weakest of {len(claim.comparisons)}" if len(claim.comparisons) > 1 else ""
    return (
        f"{estimate_text(claim)} {claim.quantity} ({count}{weakest}); "
        f"threshold {signed(claim.threshold)}"
    )


def reason_text(claim: ClaimResult) -> str:
    """What to say after the verdict, which may be nothing."""
    reasons = [claim.note] if claim.note else []
    if claim.verdict == "fails" and claim.kind == "exact":
        reasons.insert(0, "the error exceeds the tolerance here")
    elif claim.verdict == "fails":
        # As printed, so that the words never contradict the interval beside them.
        highest = round(claim.interval[1], _decimals(*claim.interval)) if claim.interval else 0
        sign = ", and has the opposite sign" if highest < 0 < claim.threshold else ""
        under = "below" if claim.threshold < 0 else "smaller than"
        reasons.insert(0, f"the effect is {under} {signed(claim.threshold)} here{sign}")
    elif claim.verdict == "inconclusive" and claim.interval:
        reasons.insert(0, "the interval includes the threshold")
    return "; ".join(reasons)


def machines_text(result: Result) -> str:
    """The hardware on which the rows were measured, such as `2 threads of AMD EPYC`."""
    environments = [own.environment for own in result.experiments.values()] or [result.environment]
    return " and ".join(dict.fromkeys(_machine(own["hardware"]) for own in environments))


def _machine(hardware: dict[str, Any]) -> str:
    if hardware["device"] != "cpu":
        return hardware["device"]
    threads = hardware["threads"]
    return f"{threads} thread{'s' * (threads != 1)} of {hardware['processor']}"


def _decimals(low: float, high: float) -> int:
    """Enough for two digits of an interval's width."""
    return min(max(1 - math.floor(math.log10(high - low)), 0), 12) if high > low else 2
