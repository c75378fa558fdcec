"""What a run's claims, captions and labels say in place of our data's names and chance levels."""

import importlib.util
from collections.abc import Iterable

from trustbook.measuring.own_data import OwnData
from trustbook.measuring.paper import Paper

Terms = dict[str, str | float]


def terms_of(paper: Paper, own: OwnData | None) -> Terms:
    """From the paper's `terms.py`, which a chapter needs only if its outputs name its data."""
    if own is None or not importlib.util.find_spec(f"{paper.package}.terms"):
        return {}
    return paper.module("terms").terms(own.reading.content, own.reading.record.name)


def commonest(counts: Iterable[int]) -> float:
    """The largest class's share in percent, which is the most that guessing can score."""
    sizes = list(counts)
    return float(100 * max(sizes) / sum(sizes))
