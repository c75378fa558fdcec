"""The checks from which an empirical claim's `precondition` and `breakdown` are made.

Each gives the reason why it is not met, or None.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trustbook.evidence.pairing import per_seed

Values = Callable[[pd.DataFrame], ArrayLike]  # from an experiment's rows, one for each seed
LEARNT_SHARE = 0.2  # of the way from guessing to being always right


@dataclass(frozen=True)
class Condition:
    """Attributes:
    unmet: (rows, the run's parameters and terms) -> the reason, or None.
    experiment: Whose rows it reads, if not those of the claim's own experiment.
    """

    unmet: Callable[[pd.DataFrame, Mapping[str, Any]], str | None]
    experiment: str | None = None

    def on(self, experiment: str) -> Self:
        return replace(self, experiment=experiment)


Check = Condition | Callable[[pd.DataFrame], str | None]
Checks = Check | tuple[Check, ...]


def each_of(checks: Checks) -> list[Condition]:
    def of_rows(check: Callable[[pd.DataFrame], str | None]) -> Condition:
        return Condition(lambda rows, _: check(rows))

    listed = checks if isinstance(checks, tuple) else (checks,)
    return [own if isinstance(own, Condition) else of_rows(own) for own in listed]


def finite(metric: str, *arms: str, **where: Any) -> Condition:
    """Training did not diverge in these arms."""

    def unmet(rows: pd.DataFrame, _: Mapping[str, Any]) -> str | None:
        for arm in arms:
            if broken := _not_finite(per_seed(rows, metric, **where, arm=arm)):
                return f"“{arm}” diverged: {broken}"
        return None

    return Condition(unmet)


def trained_for(parameter: str, fewest: int) -> Condition:
    """For a model of which no control's row can show whether it has been trained."""

    def unmet(_: pd.DataFrame, parameters: Mapping[str, Any]) -> str | None:
        steps = parameters[parameter]
        return f"{parameter}={steps} is too little training" if steps < fewest else None

    return Condition(unmet)


def exceeds(least: float, effect: Values, otherwise: str) -> Condition:
    """An effect among the controls is above `least`, and the seeds agree that it is there."""

    def unmet(rows: pd.DataFrame, _: Mapping[str, Any]) -> str | None:
        values = np.asarray(effect(rows), dtype=float)
        if broken := _not_finite(values):
            return f"{otherwise}: {broken}"
        return None if _clearly_above(least, values) else otherwise

    return Condition(unmet)


def beats_guessing(who: str, percent: Values, chance: float, term: str = "") -> Condition:
    """A baseline learnt something. A reader's data gives its own `chance` by the named `term`."""

    def unmet(rows: pd.DataFrame, terms: Mapping[str, Any]) -> str | None:
        values, guessing = np.asarray(percent(rows), dtype=float), terms.get(term, chance)
        if broken := _not_finite(values):
            return f"{who} diverged: {broken}"
        if _clearly_above(LEARNT_SHARE * (100 - guessing), values - guessing):
            return None
        return (
            f"{who} did not clearly learn the task: {values.mean():.0f}%, where guessing gets up "
            f"to {guessing:.0f}%"
        )

    return Condition(unmet)


def leaves_room(who: str, percent: Values, lead: float) -> Condition:
    """A control is far enough from 100% that a method could be `lead` points ahead of it."""

    def unmet(rows: pd.DataFrame, _: Mapping[str, Any]) -> str | None:
        score = np.mean(np.asarray(percent(rows), dtype=float))
        return f"{who} scores {score:.1f}%, too high to be beaten" if score + lead >= 100 else None

    return Condition(unmet)


def best_of(metric: str, *arms: str, **where: Any) -> Callable[[pd.DataFrame], pd.Series]:
    """The values of whichever arm has the highest mean. One that diverged comes last."""
    return lambda rows: max(
        (per_seed(rows, metric, arm=arm, **where) for arm in arms),
        key=lambda own: -np.inf if _not_finite(own) else own.mean(),
    )


def _clearly_above(least: float, values: np.ndarray) -> bool:
    error = values.std(ddof=1) / len(values) ** 0.5 if len(values) > 1 else 0
    return bool(values.mean() > max(least, 2 * error))


def _not_finite(values: ArrayLike) -> str:
    finite = np.isfinite(np.asarray(values, dtype=float))
    return "" if finite.all() else f"no finite result in {(~finite).sum()} of {finite.size} seeds"
