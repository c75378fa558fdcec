"""What `trustbook compare` shows: how two results' set-ups differ, and their claims in pairs."""

from collections.abc import Iterator, Mapping
from typing import Any

from trustbook.evidence.result import ClaimResult, Result
from trustbook.evidence.wording import machines_text

_ABSENT = "–"


def setting_differences(first: Result, second: Result) -> list[tuple[str, str, str]]:
    """(what, in the first, in the second)."""
    a, b = dict(_settings(first)), dict(_settings(second))
    found = [
        (name, str(a.get(name, _ABSENT)), str(b.get(name, _ABSENT)))
        for name in a | b
        if a.get(name) != b.get(name)
    ]
    for name, ours in first.experiments.items():
        if theirs := second.experiments.get(name):
            if ours.code != theirs.code:
                found.append((f"code of {name}", ours.code[:12], theirs.code[:12]))
            if ours.sources != theirs.sources:
                left, right = ("".join(own.sources.values()) or _ABSENT for own in (ours, theirs))
                found.append((f"edits in {name}", left, right))
    return found


def claim_pairs(
    first: Result, second: Result
) -> dict[str, tuple[ClaimResult | None, ClaimResult | None]]:
    a, b = ({claim.id: claim for claim in own.claims} for own in (first, second))
    return {name: (a.get(name), b.get(name)) for name in a | b}


def _settings(result: Result) -> Iterator[tuple[str, Any]]:
    yield from result.parameters.items()
    yield "edited steps", ", ".join(result.edited) or "none"
    yield from ((f"data {own.name}", own.sha256[:12]) for own in result.data)
    yield from ((f"model {own.name}", own.revision[:12]) for own in result.models)
    yield from _flat(result.environment)
    if "hardware" in result.environment:
        yield "rows measured on", machines_text(result)


def _flat(environment: Mapping[str, Any], group: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in environment.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{name}: ")
        else:
            yield group + name, value[:12] if name == "commit" and value else value
