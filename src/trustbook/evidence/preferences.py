"""What the claims on a language model share, in chapters 4 and 5."""

import numpy as np
import pandas as pd

from trustbook.evidence.conditions import Condition, Values, exceeds
from trustbook.evidence.intervals import clopper_pearson

COLLAPSE = 1000  # nats, for one response


def _disagrees(rows: pd.DataFrame) -> str | None:
    agreed, pairs = (int(rows[own].sum()) for own in ("agreed", "pairs"))
    low, _ = clopper_pearson([1] * agreed + [0] * (pairs - agreed)).interval or (0, 1)
    if low > 0.5:
        return None
    return (
        f"the gold reward agrees with {agreed} of {pairs} pairs, which is not clearly more than "
        "half. Set reward_model to one that suits the data"
    )


def stays_sane(who: str, change: Values) -> Condition:
    """Adam's steps are bounded, so a policy can be ruined without any number overflowing."""
    return exceeds(
        0,
        lambda rows: COLLAPSE + np.asarray(change(rows)),
        f"{who} diverged: held-out responses lost over {COLLAPSE:,} nats",
    )


GOLD_AGREES = Condition(lambda rows, _: _disagrees(rows), "gold_agreement")
