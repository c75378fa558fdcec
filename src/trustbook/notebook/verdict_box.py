"""One claim's verdict in plain sentences, as it stands beside its experiment."""

from trustbook.evidence.result import ClaimResult, Comparison
from trustbook.evidence.wording import (
    count_text,
    error_text,
    estimate_numbers,
    has_opposite_sign,
    threshold_text,
)
from trustbook.notebook.prose import plain
from trustbook.notebook.tables import verdict_badge

_WHOLE = {
    "holds": "the whole interval is above that",
    "fails": "the whole interval is below that",
    "inconclusive": "the interval includes that, so this run cannot decide",
}
_EACH = {
    "holds": "clearly enough",
    "fails": "clearly not enough",
    "inconclusive": "too close to tell",
}
_OPPOSITES = {"less": "more", "fewer": "more", "lower": "higher"}
_SMALL = " So there is an effect, but a smaller one than we asked for."


def verdict_box(claim: ClaimResult, label: str, second: ClaimResult | None = None) -> str:
    """`second` is the same claim in the published second run."""
    parts = [
        f"**{label}** {plain(claim.statement)}",
        f"Verdict: {verdict_badge(claim)}. {_grounds(claim)}",
    ]
    if second and (claim.kind == "empirical" or second.verdict != claim.verdict):
        parts.append(f"Our second run, on fresh seeds: {verdict_badge(second)}. {_brief(second)}")
        if second.verdict != claim.verdict:
            parts[-1] += " The second run's verdict is the one that we count."
    if claim.paper_result:
        parts.append(f"In the paper: {plain(claim.paper_result)}")
    return "\n".join(f"> {line}" for line in "\n\n".join(parts).splitlines())


def _grounds(claim: ClaimResult) -> str:
    if claim.verdict == "untested":
        return f"This run could not test it: {plain(claim.note)}."
    if claim.estimate is None:
        return f"There is no estimate: {plain(claim.note)}."
    note = f" Note: {plain(claim.note)}." if claim.note else ""
    if claim.kind == "exact":
        return (
            f"The largest error is {error_text(claim)} {plain(claim.quantity)}, and the claim "
            f"allows {claim.threshold:.12g}.{note}"
        )
    if len(claim.comparisons) > 1:
        each = "\n".join(_listed(claim, own) for own in claim.comparisons)
        return (
            f"The claim needs each of these to be above {threshold_text(claim)} "
            f"{plain(claim.quantity)}, over {plain(count_text(claim))}.{note}\n\n{each}"
        )
    outcome = f", and {_WHOLE[claim.verdict]}" if claim.interval else ""
    sign = " The effect goes the other way." if has_opposite_sign(claim) else ""
    return (
        f"We measured {_effect(claim)}. The claim needs more than {threshold_text(claim)}"
        f"{outcome}.{sign}{_if_small(claim)}{note}"
    )


def _brief(claim: ClaimResult) -> str:
    if claim.estimate is None or claim.kind == "exact":
        return _grounds(claim)
    if len(claim.comparisons) > 1:
        name = next(own.name for own in claim.comparisons if own.estimate == claim.estimate)
        return f"The deciding comparison, “{plain(name)}”, gave {_effect(claim)}.{_if_small(claim)}"
    return f"It gave {_effect(claim)}.{_if_small(claim)}"


def _if_small(claim: ClaimResult) -> str:
    """Or *fails* would be read as "there is no effect"."""
    return _SMALL if claim.verdict == "fails" and all(map(_positive, claim.comparisons)) else ""


def _positive(comparison: Comparison) -> bool:
    return comparison.interval is not None and comparison.interval[0] > 0


def _effect(claim: ClaimResult) -> str:
    mean, *ends = estimate_numbers(claim)
    interval = f"95% interval {ends[0]} to {ends[1]}, " if ends else ""
    effect = f"{mean} {plain(claim.quantity)} ({interval}over {plain(count_text(claim))})"
    if mean.startswith("−") and _OPPOSITES.keys() & claim.quantity.split():  # a double negative
        opposite = " ".join(_OPPOSITES.get(word, word) for word in claim.quantity.split())
        return f"{effect}, which is {mean[1:]} {plain(opposite)}"
    return effect


def _listed(claim: ClaimResult, comparison: Comparison) -> str:
    mean, *ends = estimate_numbers(claim, comparison)
    outcome = _EACH[comparison.verdict]
    if comparison.verdict == "fails" and _positive(comparison):
        outcome = f"above zero but {outcome}"
    interval = f" (95% interval {ends[0]} to {ends[1]}), {outcome}" if ends else ""
    return f"- {plain(comparison.name)}: {mean}{interval}"
