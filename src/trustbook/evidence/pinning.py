"""Each published claim's threshold and measure, kept so that neither can be tuned afterwards.

A measure is pinned by what it makes of the published rows. So it can be renamed or tidied, but it
cannot come to read another column, arm or control.
"""

from collections.abc import Collection, Sequence

import numpy as np
from pydantic import BaseModel, TypeAdapter

from trustbook.evidence.claims import Claim
from trustbook.measuring.measurement import stored_rows
from trustbook.measuring.record import Record


class Pin(BaseModel):
    """Attributes:
    measured: For each comparison, the count, mean and deviation of its finite values.
    """

    threshold: float
    rule: str
    measured: list[tuple[int, float, float]]


PINS = TypeAdapter(dict[str, Pin])


def pin_of(claim: Claim, record: Record) -> Pin:
    """Whatever its precondition says, so that an untested claim is pinned too."""
    measured = []
    if record.rows.get(claim.experiment) and record.profile in claim.profiles:
        for values in claim.measure(stored_rows(record, claim.experiment)).values():
            finite = (x := np.asarray(values, dtype=float))[np.isfinite(x)]
            measured.append(
                (finite.size, finite.mean(), finite.std()) if finite.size else (0, 0, 0)
            )
    estimator = getattr(claim, "estimator", None)
    rule = getattr(estimator, "__name__", claim.kind)
    return Pin(threshold=claim.threshold, rule=rule, measured=sorted(measured))


def changes(
    claims: Sequence[Claim], pins: dict[str, Pin], record: Record, redesigned: Collection[str] = ()
) -> list[str]:
    """A `redesigned` experiment will have other rows, so its claims keep only their thresholds."""
    found = []
    for claim in claims:
        if (pin := pins.get(claim.id)) is None:
            continue
        if claim.threshold != pin.threshold:
            found.append(f"the threshold of {claim.id} was {pin.threshold}, not {claim.threshold}")
        elif claim.experiment not in redesigned and not _same_measure(claim, pin, record):
            found.append(f"the measure of {claim.id} has changed")
    return found


def _same_measure(claim: Claim, pin: Pin, record: Record) -> bool:
    try:
        now = pin_of(claim, record)
    except (KeyError, ValueError):  # it reads what these rows do not have
        return False
    return (now.rule, len(now.measured)) == (pin.rule, len(pin.measured)) and np.allclose(
        now.measured, pin.measured, rtol=1e-6, atol=1e-9 * abs(pin.threshold)
    )
