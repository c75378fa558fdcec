"""Checking that two ways to do some work agree, and then timing them in turn."""

import gc
import importlib
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from trustbook.errors import TrustbookError

Side = Callable[[], Any]


@dataclass(frozen=True, kw_only=True)
class Pair:
    work: str
    against: str
    ours: Side
    baseline: Side
    difference: Callable[[Any, Any], float]  # between our result and the baseline's
    tolerance: float
    target: float  # the baseline's time over ours
    rounds: int
    units: int = 1  # of `work` in one call
    threads: int | None = None  # if the baseline is right only with this many
    checked: tuple[Side, Side] | None = None  # stand-ins: smaller, or given the same noise


@dataclass(frozen=True)
class SelfTimed:
    """What a side returns if its call includes set-up that must not count against it."""

    result: Any
    seconds: float


@dataclass(frozen=True)
class Timings:
    """Seconds for one unit of work, in each round."""

    ours: list[float]
    baseline: list[float]
    difference: float

    @property
    def ratios(self) -> list[float]:
        """Within a round, so that a slow spell of the machine falls on both sides."""
        return [theirs / ours for ours, theirs in zip(self.ours, self.baseline, strict=True)]

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)


def measure(
    pair: Pair, rounds: int | None = None, clock: Callable[[], float] = time.perf_counter
) -> Timings:
    """The check also warms both sides up. They then take turns to go first."""
    results = [_call(side, clock).result for side in pair.checked or (pair.ours, pair.baseline)]
    difference = pair.difference(*results)
    if not difference <= pair.tolerance:  # which refuses NaN too
        raise TrustbookError(
            f"{pair.work}: the two results differ by {difference:.2g}, and {pair.tolerance:g} is "
            "allowed, so they were not timed."
        )
    timings = Timings([], [], difference)
    turns = [(pair.ours, timings.ours), (pair.baseline, timings.baseline)]
    for _ in range(rounds or pair.rounds):
        for side, seconds in turns:
            seconds.append(_call(side, clock).seconds / pair.units)
        turns.reverse()
    return timings


def peer(module: str) -> Any:
    """A library that we compare ourselves with."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TrustbookError(
            f"Could not import {module} ({error}). It comes with the `bench` extra: "
            'pip install --editable ".[bench]". docs/performance.md says on which platforms.'
        ) from error


def _call(side: Side, clock: Callable[[], float]) -> SelfTimed:
    gc.collect()  # or one side would pay for the other's garbage
    started = clock()
    result = side()
    return result if isinstance(result, SelfTimed) else SelfTimed(result, clock() - started)
