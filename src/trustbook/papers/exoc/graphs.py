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
    plus: str | None = None  # a variable that is added with a coefficient of 1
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
# The authors add K1, K4 and K5 to all the logits of marriage, occupation and income, where they
# cancel. So those three reach the data only through EXOC's S′.
ADULT = Graph(
    ("K1", "K2", "K3", "K4", "K5"),
    (
        Node("marriage", "categorical", _ROOTS),
        Node("education", "unit normal", _ROOTS, "K2"),
        Node("hours", "unit normal", (*_ROOTS, "marriage", "education"), "K3"),
        Node("occupation", "categorical", (*_ROOTS, "marriage", "education")),
        Node(OUTCOME, "bernoulli", (*_ROOTS, "marriage", "education", "hours", "occupation")),
    ),
)


def one_hot(graph: Graph) -> Graph:
    """With a coefficient for each race, in place of one for the number 0, 1 or 2."""
    nodes = [
        replace(node, parents=tuple(ONE_HOT if name == RACE else name for name in node.parents))
        for node in graph.nodes
    ]
    return replace(graph, nodes=tuple(nodes))


def exoc(fair_k: Graph, control_node: bool = True) -> Graph:
    """S′ feeds race and all that race fed. In Law School it replaces race in the outcome.

    Without `control_node`, the mean of S″ is the outcome itself, and has nothing to learn.
    """

    def fed(node: Node) -> Node:
        dropped = RACE if fair_k is not ADULT and node.name == OUTCOME else None
        return replace(node, parents=(*(p for p in node.parents if p != dropped), AUXILIARY))

    family: Family = "unit normal" if fair_k is ADULT else "normal"
    learnt = Node(CONTROL, "unit normal", (OUTCOME,))
    nodes = (
        Node(AUXILIARY, family, fair_k.background),
        Node(RACE, family, (AUXILIARY,)),
        *map(fed, fair_k.nodes),
        learnt if control_node else replace(learnt, parents=(), plus=OUTCOME, intercept=False),
    )
    return replace(fair_k, nodes=nodes)
