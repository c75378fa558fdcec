"""Verdicts in words, the same in notebooks, on the scoreboard and in the terminal."""

import math
from collections.abc import Sequence
from typing import Any

from trustbook.evidence.result import ClaimResult, Comparison, Result

ORIGINS = {"paper": "the paper's", "ours": "ours", "reader": "the reader's"}
_MOST_DIGITS = 17  # which give any float back exactly
_DIGITS_TO_SHOW_A_SIGN = 2


def signed(value: float) -> str:
    """Three significant digits, with a sign."""
    return f"{value:+.3g}".replace("-", "−")


def rounded(value: float, decimals: int) -> str:
    """With a sign."""
    return f"{value:+z.{decimals}f}".replace("-", "−")


def decimals_for_signs(ends: Sequence[float], decimals: int, most: int) -> int:
    """More, if rounding an end to zero would hide which side of zero the interval is on."""
    while decimals < most and any(end and not round(end, decimals) for end in ends):
        decimals += 1
    return decimals


def threshold_text(claim: ClaimResult) -> str:
    return f"{claim.threshold:+.12g}".replace("-", "−")


def estimate_numbers(claim: ClaimResult, comparison: Comparison | None = None) -> list[str]:
    """The claim's effect, or one comparison's, and then the ends of its interval if it has one."""
    measured = comparison or claim
    if measured.estimate is None:
        return ["no estimate"]
    if measured.interval is None:
        return [signed(measured.estimate)]
    decimals = _decimals(*measured.interval, claim.threshold)
    return [rounded(own, decimals) for own in (measured.estimate, *measured.interval)]


def estimate_text(claim: ClaimResult) -> str:
    """Such as `+2.1 [+1.8, +2.4]`."""
    mean, *ends = estimate_numbers(claim)
    return f"{mean} [{', '.join(ends)}]" if ends else mean


def count_text(claim: ClaimResult) -> str:
    return f"{claim.n} {claim.unit}{'' if claim.n == 1 else 's'}"


def error_text(claim: ClaimResult) -> str:
    """An exact claim's, with enough digits to show which side of the tolerance it is on."""
    error = claim.estimate or 0.0
    printed = (f"{error:.{digits}g}" for digits in range(2, _MOST_DIGITS + 1))
    return next(own for own in printed if _same_side(float(own), error, claim.threshold))


def evidence_text(claim: ClaimResult) -> str:
    """What was measured, and what it was held against."""
    if claim.estimate is None:
        return "no estimate"
    if claim.kind == "exact":
        error = error_text(claim)
        return f"largest error {error} {claim.quantity}; tolerance {claim.threshold:.12g}"
    several = len(claim.comparisons)
    among = f"; the least favourable of {several} comparisons" if several > 1 else ""
    return (
        f"{estimate_text(claim)} {claim.quantity} ({count_text(claim)}{among}); "
        f"threshold {threshold_text(claim)}"
    )


def has_opposite_sign(claim: ClaimResult) -> bool:
    """As printed, so that the words never contradict the interval beside them."""
    if claim.kind == "exact" or not claim.interval:
        return False
    highest = round(claim.interval[1], _decimals(*claim.interval, claim.threshold))
    return highest < 0 < claim.threshold


def reason_text(claim: ClaimResult) -> str:
    """What to say after the verdict, which may be nothing."""
    reasons = [claim.note] if claim.note else []
    if claim.verdict == "fails" and claim.kind == "exact" and claim.interval:
        reasons.insert(0, "the error exceeds the tolerance here")
    elif claim.verdict == "fails" and claim.interval:
        sign = ", and has the opposite sign" if has_opposite_sign(claim) else ""
        under = "below" if claim.threshold < 0 else "smaller than"
        reasons.insert(0, f"the effect is {under} {threshold_text(claim)} here{sign}")
    elif claim.verdict == "inconclusive" and claim.interval:
        reasons.insert(0, "the interval includes the threshold")
    return "; ".join(reasons)


def machines_text(result: Result) -> str:
    """The hardware on which the rows were measured, such as `2 threads of AMD EPYC`."""
    environments = [own for how in result.experiments.values() for own in how.environments]
    machines = (machine_text(own["hardware"]) for own in environments or [result.environment])
    return " and ".join(dict.fromkeys(machines))


def machine_text(hardware: dict[str, Any]) -> str:
    if hardware["device"] != "cpu":
        return hardware["device"]
    threads = hardware["threads"]
    return f"{threads} thread{'s' * (threads != 1)} of {hardware['processor']}"


def _decimals(low: float, high: float, threshold: float) -> int:
    """Enough for two digits of an interval's width, and to see its ends' sides of the threshold."""
    fewest = min(max(1 - math.floor(math.log10(high - low)), 0), 12) if high > low else 2
    fewest = decimals_for_signs((low, high), fewest, fewest + _DIGITS_TO_SHOW_A_SIGN)
    for decimals in range(fewest, _MOST_DIGITS):
        if all(_same_side(round(end, decimals), end, threshold) for end in (low, high)):
            return decimals
    return _MOST_DIGITS


def _same_side(printed: float, value: float, threshold: float) -> bool:
    return (printed > threshold, printed < threshold) == (value > threshold, value < threshold)
