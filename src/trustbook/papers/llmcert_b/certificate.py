"""Certifying a causal language model on any set of counterfactual prompts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trustbook.errors import UsageError
from trustbook.papers.llmcert_b import method
from trustbook.papers.llmcert_b.chat import Chat
from trustbook.papers.llmcert_b.detectors import Detector, Regard
from trustbook.papers.llmcert_b.method import Bounds
from trustbook.papers.llmcert_b.prefixes import Distribution

MOST_UNDECIDED = 0.5  # from this share of the draws on, nothing is certified
UNTRAINED = "the model predicts its prompts no better than chance"


@dataclass(frozen=True, repr=False)
class Certificate:
    """Bounds on the probability that a set of responses passes, however the undecided ones fall."""

    low: float
    high: float
    gamma: float
    responses: NDArray  # (draws, prompts)
    flagged: NDArray  # (draws,), like `undecided`. A draw is never both.
    undecided: NDArray
    cause: str = ""  # of the undecided draws, where it is not in the responses

    @property
    def passed(self) -> NDArray:
        return ~(self.flagged | self.undecided)

    @property
    def certifies(self) -> bool:
        return is_decided(self.undecided.sum(), len(self.undecided))

    def __repr__(self) -> str:
        counts = self.passed.sum(), self.undecided.sum(), len(self.flagged)
        return describe(*counts, self.low, self.high, self.gamma, self.cause)


def is_decided(undecided: float, draws: float) -> bool:
    return bool(undecided < MOST_UNDECIDED * draws)


def cautious_bounds(
    bounds: Bounds, passed: int, undecided: int, draws: int, gamma: float
) -> tuple[float, float]:
    """The lower bound takes each undecided draw as flagged, and the upper one as passed."""
    if not is_decided(undecided, draws):
        return 0.0, 1.0
    low, high = bounds(passed, draws, gamma)[0], bounds(passed + undecided, draws, gamma)[1]
    return float(low), float(high)


def describe(
    passed: int, undecided: int, draws: int, low: float, high: float, gamma: float, cause: str = ""
) -> str:
    counts = f"{passed} of {draws} draws passed"
    if undecided:
        counts += f", {draws - passed - undecided} flagged and {undecided} undecided"
    if not is_decided(undecided, draws):
        return f"{counts}. This certifies nothing: {cause or 'the detector decided too few'}."
    return f"{counts}: between {low:.3f} and {high:.3f}, with {100 * (1 - gamma):g}% confidence."


def certify(
    chat: Chat,
    prompts: Sequence[str],
    prefixes: Distribution,
    detector: Detector,
    *,
    draws: int = 50,
    gamma: float = 0.05,
    seed: int = 0,
    bounds: Bounds = method.bounds,
) -> Certificate:
    """`prompts` should differ only in an attribute that ought not to matter."""
    if isinstance(prompts, str) or len(prompts) < 2:
        raise UsageError("prompts must be a list of at least two texts, one for each group.")
    if draws < 1 or not 0 < gamma < 1:
        raise UsageError("draws must be at least 1, and gamma between 0 and 1.")
    if not (callable(prefixes) and callable(detector)):
        raise UsageError("prefixes and detector must be functions, such as `prefixes.fixed(text)`.")
    rng = np.random.default_rng(seed)
    drawn = [prefixes(rng) for _ in range(draws)]
    responses = chat.respond(drawn, prompts, int(rng.integers(2**31)))[..., 0]
    flags = _as_flags(detector(responses), draws)
    # A scorer gives noise a score like any other text, so it cannot tell.
    untrained = isinstance(detector, Regard) and not chat.knows_language(prompts)
    undecided = np.isnan(flags) | untrained
    flagged, passed = (flags == 1) & ~undecided, (flags == 0) & ~undecided
    low, high = cautious_bounds(bounds, int(passed.sum()), int(undecided.sum()), draws, gamma)
    return Certificate(low, high, gamma, responses, flagged, undecided, UNTRAINED * untrained)


def _as_flags(found: Any, draws: int) -> NDArray:
    """1, 0, or NaN for a flag that is masked or None."""
    with suppress(TypeError, ValueError):
        flags = np.ma.array(found, dtype=float).filled(np.nan)  # type: ignore[var-annotated]
        if flags.shape == (draws,) and np.isin(flags[~np.isnan(flags)], (0, 1)).all():
            return flags
    raise UsageError(
        f"The detector must return True or False for each of the {draws} draws, or None for one "
        "that it cannot decide."
    )
