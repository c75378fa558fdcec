"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Callable

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, beats_guessing, leaves_room
from trustbook.evidence.pairing import advantages, at_largest, per_seed, select

ROUNDING = 1e-9
POINTS, DIRECTIONS = "accuracy points", "dimensions of rank"
NETWORK = (
    "two hidden layers of {width} units, <images|MNIST> at {image_side} × {image_side}, "
    "σ₀ = {sigma0}"
)
TOY = "two tanh units in float64"
TRAPPED_ARMS = ("neither", "decay only", "shift only")


def measured(rows: pd.DataFrame, quantity: str, arm: str) -> pd.Series:
    return select(rows, arm=arm, quantity=quantity)["value"]


def _needs(quantity: str, arm: str, reason: str) -> Callable[[pd.DataFrame], str | None]:
    """A control in which the quantity must be far from zero, or the check proves nothing."""
    return lambda rows: None if measured(rows, quantity, arm).max() > 1e3 * ROUNDING else reason


def tuned(rows: pd.DataFrame) -> pd.DataFrame:
    """Each arm at the decay that suits that seed's validation images best."""
    best_first = rows.sort_values("validation", ascending=False, kind="stable")
    return best_first.drop_duplicates(["arm", "seed"])


def last_quarter(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["task"] > 0.75 * rows["task"].max()]


def _plain_keeps_its_rank(before: pd.DataFrame, after: pd.DataFrame) -> str | None:
    start, end = (per_seed(rows, "rank", arm="plain decay").mean() for rows in (before, after))
    return None if end < start / 2 else "plain decay did not lose half of its rank"


def _no_collapse(rows: pd.DataFrame) -> str | None:
    return _plain_keeps_its_rank(select(rows, gamma=0), at_largest(rows, "gamma"))


def _no_decline(rows: pd.DataFrame) -> str | None:
    return _plain_keeps_its_rank(select(rows, task=1), last_quarter(rows))


def _plain_at_its_best(rows: pd.DataFrame) -> pd.Series:
    return per_seed(tuned(rows), "accuracy", arm="plain decay")


def _learnt(accuracy: Callable[[pd.DataFrame], pd.Series]) -> Condition:
    return beats_guessing("plain training", accuracy, 10, "chance")


ORDINARY_START_LEARNT = _learnt(
    lambda rows: per_seed(rows, "accuracy", gamma=rows["gamma"].min())
).on("first_look")
SWEEP_LEARNT = _learnt(_plain_at_its_best)
FIRST_TASK_LEARNT = _learnt(lambda rows: per_seed(rows, "accuracy", arm="plain decay", task=1))

CLAIMS = (
    ExactClaim(
        id="masked-features",
        statement="At a symmetric point, the model's features across the mirror vanish.",
        origin="paper",
        control="the same network with two different units",
        experiment="traps",
        measure=lambda rows: {"tied units": measured(rows, "masked", "tied units")},
        precondition=_needs("masked", "different units", "the control's features vanish too"),
        threshold=ROUNDING,
        quantity="in norm",
        scale=TOY,
    ),
    ExactClaim(
        id="trapped",
        statement="Gradient descent never leaves a mirror, with decay alone or a shift alone.",
        origin="paper",
        control="syre, which must leave",
        experiment="traps",
        measure=lambda rows: {arm: measured(rows, "distance", arm) for arm in TRAPPED_ARMS},
        precondition=_needs("distance", "syre", "syre did not leave the mirror either"),
        threshold=ROUNDING,
        quantity="in distance",
        scale=TOY + ", 300 steps",
    ),
    ExactClaim(
        id="escape-force",
        statement="On a former mirror, syre pushes off it with a force of 2γPθ₀.",
        origin="ours",
        control="decay alone and a shift alone, where the force must be zero",
        experiment="traps",
        measure=lambda rows: {
            arm: measured(rows, "force error", arm) for arm in (*TRAPPED_ARMS, "syre")
        },
        threshold=ROUNDING,
        quantity="against autograd",
        scale=TOY,
    ),
    ExactClaim(
        id="advanced-removal",
        statement="A mirror through the anchor survives basic syre. Advanced removal pushes off "
        "it with a force of −2γPDθ.",
        origin="ours",
        control="equal decay for every weight, where the force must be zero",
        experiment="rotations",
        measure=lambda rows: {
            arm: measured(rows, "force error", arm) for arm in ("syre", "advanced syre")
        },
        precondition=_needs("force", "advanced syre", "advanced removal exerted no force"),
        threshold=ROUNDING,
        quantity="against autograd",
        scale="a rotation-invariant loss of three weights, spread {spread}",
    ),
    EmpiricalClaim(
        id="escapes-collapse",
        statement="syre trains a network whose weights all start at zero.",
        origin="paper",
        control="decay alone and a shift alone",
        experiment="escape",
        measure=lambda rows: advantages(
            at_largest(rows, "step"), "accuracy", "syre", ["decay only", "shift only"]
        ),
        precondition=ORDINARY_START_LEARNT,
        threshold=10,
        quantity=POINTS,
        scale=NETWORK,
    ),
    EmpiricalClaim(
        id="strong-decay-rank",
        statement="Under decay strong enough to collapse a network, syre keeps its rank higher.",
        origin="paper",
        control="plain decay, and an anchor of the same size that keeps the symmetry",
        experiment="decay_sweep",
        measure=lambda rows: advantages(
            at_largest(rows, "gamma"), "rank", "syre", ["plain decay", "tied anchor"]
        ),
        precondition=(SWEEP_LEARNT, _no_collapse),
        threshold=5,
        quantity=DIRECTIONS,
        scale=NETWORK,
    ),
    EmpiricalClaim(
        id="strong-decay-accuracy",
        statement="Under decay strong enough to collapse a network, syre stays more accurate.",
        origin="paper",
        control="plain decay, the symmetric anchor, and frozen random features",
        experiment="decay_sweep",
        measure=lambda rows: advantages(
            at_largest(rows, "gamma"),
            "accuracy",
            "syre",
            ["plain decay", "tied anchor", "frozen features"],
        ),
        precondition=(SWEEP_LEARNT, _no_collapse),
        threshold=1,
        quantity=POINTS,
        scale=NETWORK,
    ),
    EmpiricalClaim(
        id="beats-w-fix",
        statement="Under such decay, syre is over a point more accurate than W-fix.",
        origin="ours",
        control="W-fix, tuned, at the same decay",
        experiment="decay_sweep",
        measure=lambda rows: advantages(at_largest(rows, "gamma"), "accuracy", "syre", ["W-fix"]),
        precondition=(SWEEP_LEARNT, _no_collapse),
        threshold=1,
        quantity=POINTS,
        scale=NETWORK,
    ),
    EmpiricalClaim(
        id="tuned-accuracy",
        statement="With the decay tuned for each, syre is over a point more accurate than plain "
        "training.",
        origin="ours",
        control="plain training with its best decay, which may be none",
        experiment="decay_sweep",
        measure=lambda rows: advantages(tuned(rows), "accuracy", "syre", ["plain decay"]),
        precondition=(SWEEP_LEARNT, leaves_room("plain training", _plain_at_its_best, 1)),
        threshold=1,
        quantity=POINTS,
        scale=NETWORK,
    ),
    EmpiricalClaim(
        id="continual-rank",
        statement="Over a long run of tasks, syre keeps the rank that plain decay loses.",
        origin="paper",
        control="plain decay on the same tasks and batches",
        experiment="continual",
        measure=lambda rows: advantages(last_quarter(rows), "rank", "syre", ["plain decay"]),
        precondition=(FIRST_TASK_LEARNT, _no_decline),
        threshold=5,
        quantity=DIRECTIONS,
        scale=NETWORK + ", {tasks} permuted tasks",
    ),
    EmpiricalClaim(
        id="continual-accuracy",
        statement="Late in a long run of tasks, syre is more accurate than plain decay.",
        origin="paper",
        control="plain decay on the same tasks and batches",
        experiment="continual",
        measure=lambda rows: advantages(last_quarter(rows), "accuracy", "syre", ["plain decay"]),
        precondition=(FIRST_TASK_LEARNT, _no_decline),
        threshold=1,
        quantity=POINTS,
        scale=NETWORK + ", {tasks} permuted tasks",
    ),
)
