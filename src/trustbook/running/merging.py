"""`trustbook merge`: the seeds of several sittings as one result."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from trustbook.errors import UsageError
from trustbook.evidence.judging import rejudged
from trustbook.evidence.readers_claims import stored_claim
from trustbook.evidence.result import ClaimResult, Result
from trustbook.measuring.cost import summed
from trustbook.measuring.measurement import (
    Measurement,
    record_fields,
    recorded_measurement,
    stored_rows,
)
from trustbook.measuring.parameters import MACHINE_PARAMETERS
from trustbook.measuring.record import recorded_precision
from trustbook.notebook.cells import Cells
from trustbook.notebook.chapter import Chapter
from trustbook.papers import find_chapter


def merged(results: Mapping[str, Result]) -> Result:
    """Judged again on all the seeds. It has no plotted numbers until a notebook draws it.

    Args:
        results: By the name that an error should call each.
    """
    sittings = dict(sorted(results.items(), key=lambda item: item[1].parameters.get("seed", 0)))
    (first_name, first), *others = sittings.items()
    chapter = find_chapter(first.chapter)
    counts = chapter.config.seed_counts()
    for name, other in others:
        _require_alike(chapter, (first_name, first), (name, other))
    once, joined = Cells(chapter.notebook).with_fixed_seed_count, {}
    for experiment in first.rows:
        parts = {name: recorded_measurement(own, experiment) for name, own in sittings.items()}
        # More seeds of an identity or a demonstration would only count one finding twice.
        kept = experiment.partition("/")[0] in once
        joined[experiment] = parts[first_name] if kept else _joined(experiment, parts)
    totals = {
        count: sum(own.parameters[count] for own in sittings.values())
        for count in counts
        if count in first.parameters
    }
    fields = record_fields(joined) | {"parameters": first.parameters | totals}
    result = first.model_copy(update=fields | {"stored": [], "figures": {}, "tolerances": {}})
    result.claims = [_on_all_seeds(own, result) for own in first.claims if own.origin == "reader"]
    try:
        return rejudged(result, chapter.module("claims").CLAIMS)
    except (KeyError, ValueError) as error:
        if all(own.fingerprint == chapter.fingerprint() for own in sittings.values()):
            raise
        raise UsageError(
            f"These results come from another design of {chapter.name}, whose rows today's claims "
            "cannot judge. Each still opens with its own verdicts, in `trustbook compare`."
        ) from error


def _on_all_seeds(readers: ClaimResult, result: Result) -> ClaimResult:
    if claim := stored_claim(readers):
        judged = claim.judge({claim.id: stored_rows(result, claim.id)}, result.parameters)
        return judged.model_copy(update={"contrast": readers.contrast})
    note = "its rows were merged, but its result does not say what it compares"
    blank: dict[str, Any] = {"estimate": None, "interval": None, "n": 0, "comparisons": []}
    return readers.model_copy(update={"verdict": "untested", "note": note, **blank})


def _require_alike(chapter: Chapter, *both: tuple[str, Result]) -> None:
    (left, a), (right, b) = both
    if a.chapter != b.chapter:
        raise UsageError(f"{left} is a result of {a.chapter}, and {right} of {b.chapter}.")
    ours, theirs = (dict(_what_must_agree(chapter, own)) for own in (a, b))
    lines = [
        f"- {what}: {ours.get(what, 'none')} in the first, {theirs.get(what, 'none')} in the second"
        for what in ours | theirs
        if ours.get(what) != theirs.get(what)
    ]
    if lines:
        raise UsageError("\n".join([f"{left} and {right} are not the same experiment:", *lines]))


def _what_must_agree(chapter: Chapter, result: Result) -> Iterator[tuple[str, Any]]:
    """A reader's data or model may be in another folder on each machine, so its content counts."""
    free = {"seed", *MACHINE_PARAMETERS, *chapter.config.seed_counts()}
    revisions = {own.name: own.revision[:12] for own in result.models}
    for name, value in result.parameters.items():
        if name not in free and not PureWindowsPath(str(value)).anchor:  # which "/" is too
            values = value if isinstance(value, list) else [value]
            yield name, ", ".join(str(revisions.get(own, own)) for own in values)
    yield "precision", recorded_precision(result.environment)
    yield "the data's checksums", sorted(own.sha256[:12] for own in result.data)
    yield "the models' revisions", sorted(revisions.values())
    yield "edited steps", result.edited
    for claim in result.claims:
        if claim.origin == "reader":
            yield f"the claim {claim.id}", f"{claim.statement} Threshold {claim.threshold:g}"
    for name in result.rows:
        how = result.experiments.get(name)
        yield f"the code of {name}", (how.code if how and how.code else result.fingerprint)[:12]
        if how and how.sources:
            yield f"the reader's code in {name}", how.sources


def _joined(experiment: str, parts: Mapping[str, Measurement]) -> Measurement:
    for (left, a), (right, b) in combinations(parts.items(), 2):
        if repeated := sorted(set(a.provenance.seeds) & set(b.provenance.seeds)):
            raise UsageError(
                f"{left} and {right} both ran {experiment} with seed "
                f"{', '.join(map(str, repeated))}, which would count twice. Give each sitting its "
                "own `seed`, beyond the last of the one before."
            )
    first, hows = next(iter(parts.values())), [own.provenance for own in parts.values()]
    together = {
        **dict(summed(hows)),
        "seeds": [seed for how in hows for seed in how.seeds],
        "reused_seeds": sum(how.reused_seeds for how in hows),
        "seconds_apportioned": any(how.seconds_apportioned for how in hows),
    }
    rows = pd.concat([own.rows for own in parts.values()], ignore_index=True)
    return Measurement(rows, first.exhibits, first.provenance.model_copy(update=together))
