"""One experiment's rows and exhibits, on their way into a record and out of one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trustbook.errors import TrustbookError
from trustbook.measuring.arrays import exhibits_as_text, exhibits_from_text
from trustbook.measuring.experiment import Experiment
from trustbook.measuring.record import Provenance, Record

# What version 0.1.0 added to these experiments' seeds. Today's experiments may add other amounts.
_UNWRITTEN_SHIFTS = {
    ("06-con-j", "rematch"): 700,
    ("12-unlearnable-examples", "one_loss"): 500,
    ("15-exoc", "rematch"): 500,
    ("19-securegs", "rematch"): 500,
}


@dataclass(frozen=True)
class Measurement:
    """Attributes:
    exhibits: The first seed's. None if they come from a result that holds no exhibits.
    """

    rows: pd.DataFrame
    exhibits: dict[str, NDArray] | None
    provenance: Provenance


def stored_rows(record: Record, name: str) -> pd.DataFrame:
    """As they were measured, although JSON has turned NaN and infinity into null."""
    rows = [{k: np.nan if x is None else x for k, x in row.items()} for row in record.rows[name]]
    provenance = record.experiments.get(name)
    for row, column, sign in provenance.infinities if provenance else ():
        rows[row][column] = sign * np.inf
    return pd.DataFrame(rows)


def stored_measurement(record: Record, experiment: Experiment) -> Measurement | None:
    if not record.rows.get(name := experiment.__name__):
        return None
    return recorded_measurement(record, name)


def recorded_measurement(record: Record, name: str) -> Measurement:
    """Of an experiment or a variant whose rows the record has."""
    if name not in record.experiments:
        return _from_rows_alone(record, name)
    try:
        exhibits = exhibits_from_text(record.exhibits[name]) if name in record.exhibits else None
    except ValueError as error:
        raise TrustbookError(f"The stored exhibits of {name} are damaged: {error}") from error
    return Measurement(stored_rows(record, name), exhibits, record.experiments[name])


def record_fields(measurements: Mapping[str, Measurement]) -> dict[str, Any]:
    """The parts of a record that come from its experiments."""
    how = {
        name: own.provenance.model_copy(update={"infinities": _infinities(own.rows)})
        for name, own in measurements.items()
    }
    return {
        **Record.totals(how.values()),
        "experiments": how,
        "rows": {name: own.rows.to_dict("records") for name, own in measurements.items()},
        "exhibits": {
            name: exhibits_as_text(own.exhibits)
            for name, own in measurements.items()
            if own.exhibits is not None
        },
    }


def _infinities(rows: pd.DataFrame) -> list[tuple[int, str, int]]:
    return [
        (int(row), rows.columns[column], sign)
        for sign in (1, -1)
        for row, column in np.argwhere(rows.isin([sign * np.inf]).to_numpy())
    ]


def _from_rows_alone(record: Record, name: str) -> Measurement:
    """Version 0.1.0 kept no exhibits, timed only the whole run, and left out a seed's shift."""
    rows = stored_rows(record, name)
    rows["seed"] += _UNWRITTEN_SHIFTS.get((record.chapter, name), 0)
    provenance = Provenance(
        code="",
        seeds=rows["seed"].unique().tolist(),
        seconds=record.seconds / len(record.rows),
        seconds_apportioned=True,
        peak_memory_mb=record.peak_memory_mb,
        environment=record.environment,
        edited=record.edited,
    )
    return Measurement(rows, None, provenance)
