"""The causal graphs of Fair-K and EXOC, for both tables."""

from dataclasses import dataclass, replace
from typing import Literal

Family = Literal["normal", "unit normal", "poisson", "bernoulli", "categorical"]
AUXILIARY, CONTROL, RACE, ONE_HOT, OUTCOME = "S′", "S″", "race", "race, one-hot", "outcome"


@dataclass(frozen=True)
class Node:
    """A variable whose natural parameter is linear in its parents."""

    name: str
    family: Family
    parents: tuple[str, ...]
    plus: str | None = None  # a latent that is added with a coefficient of 1
    intercept: bool = True


@dataclass(frozen=True)
class Graph:
    """`background` holds the standard normal latents, from which predictions are made."""

    background: tuple[str, ...]
    nodes: tuple[Node, ...]

    @property
    def latents(self) -> tuple[str, ...]:
        return self.background + tuple(n.name for n in self.nodes if n.name in (AUXILIARY, CONTROL))


LAW = Graph(
    ("K",),
    (
        Node("GPA", "normal", ("K", RACE)),
        Node("LSAT", "poisson", ("K", RACE)),
        Node(OUTCOME, "unit normal", ("K", RACE), intercept=False),
    ),
)
_ROOTS = (RACE, "sex")
ADULT = Graph(
    ("K1", "K2", "K3", "K4", "K5"),
    (
        Node("marriage", "categorical", _ROOTS, "K1"),
        Node("education", "unit normal", _ROOTS, "K2"),
        Node("hours", "unit normal", (*_ROOTS, "marriage", "education"), "K3"),
        Node("occupation", "categorical", (*_ROOTS, "marriage", "education"), "K4"),
        Node(OUTCOME, "bernoulli", (*_ROOTS, "marriage", "education", "hours", "occupation"), "K5"),
    ),
)


def one_hot(fair_k: Graph) -> Graph:
    """With a coefficient for each race, in place of one for the number 0, 1 or 2."""
    nodes = [
        replace(node, parents=tuple(ONE_HOT if name == RACE else name for name in node.parents))
        for node in fair_k.nodes
    ]
    return replace(fair_k, nodes=tuple(nodes))


def exoc(fair_k: Graph) -> Graph:
    """S′ feeds race and all that race fed. In Law School it replaces race in the outcome."""

    def fed(node: Node) -> Node:
        dropped = RACE if fair_k is not ADULT and node.name == OUTCOME else None
        return replace(node, parents=(*(p for p in node.parents if p != dropped), AUXILIARY))

    nodes = (
        Node(AUXILIARY, "normal", fair_k.background),
        Node(RACE, "normal", (AUXILIARY,)),
        *map(fed, fair_k.nodes),
        Node(CONTROL, "unit normal", (OUTCOME,)),
    )
    return replace(fair_k, nodes=nodes)
