"""What makes a classifier QPM, a rival or a control."""

from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from trustbook.measuring import arms
from trustbook.measuring.arms import Example
from trustbook.measuring.experiment import Row
from trustbook.papers.qpm.config import Config
from trustbook.papers.qpm.method import Affinities, DiversityLoss, Localities

QPM, SLDD, QSENN, DENSE = "QPM", "SLDD", "Q-SENN", "dense"
RIVALS = (SLDD, QSENN)
PRUNED, RANDOM_POOL, RANDOM_SETS = "largest weights", "random selection", "random assignment"
NO_SIMILARITY, NO_LOCALITY = "no similarity term", "no locality term"
NO_DIVERSITY = "no diversity loss"
USUAL, SMALL_POOL = "usual", "small pool"
QSENN_ROUNDS = 4

Kind = Literal[
    "dense", "QPM", "SLDD", "Q-SENN", "largest weights", "random selection", "random assignment"
]


class Arm(arms.Arm):
    """Attributes:
    kind: How its last layer is chosen.
    size: Names its numbers of features, so that the arms of one size can be compared.
    surplus: SLDD fits up to this many times the weights that it may keep.
    penalty: Of Q-SENN's fit, as a share of the least penalty that leaves no weight.
    rounds: Of fitting the last layer and fine-tuning. All but the last are a quarter as long.
    diversity_loss, affinities, localities: None is the method's own step.
    """

    CONDITIONS: ClassVar[tuple[str, ...]] = ("size",)

    kind: Kind = "QPM"
    size: str = USUAL
    features: Annotated[int, Field(ge=3, le=200)]
    per_class: PositiveInt
    lr: PositiveFloat
    epochs: PositiveInt
    beta: NonNegativeFloat
    similarity_weight: NonNegativeFloat = 1
    locality_weight: NonNegativeFloat
    surplus: Annotated[float, Field(ge=1)]
    penalty: Annotated[float, Field(gt=0, lt=1)]
    rounds: PositiveInt = 1
    diversity_loss: DiversityLoss | None = None
    affinities: Affinities | None = None
    localities: Localities | None = None

    @property
    def label(self) -> Row:
        return {"arm": self.name, "size": self.size}

    @property
    def title(self) -> str:
        return self.name if self.size == USUAL else f"{self.name}, {self.size}"

    @property
    def unused(self) -> set[str]:
        solved = self.kind in (QPM, RANDOM_SETS)
        return {
            *(() if solved else ("similarity_weight", "locality_weight", "localities")),
            *(() if solved or self.kind == RANDOM_POOL else ("affinities",)),
            *(() if self.kind == SLDD else ("surplus",)),
            *(() if self.kind == QSENN else ("penalty",)),
            *(() if self.kind in RIVALS else ("rounds",)),
            *(("lr", "epochs") if self.kind == DENSE else ()),
            *(() if self.beta else ("diversity_loss",)),
        }

    def examples(self, device: torch.device) -> dict[str, Example]:
        maps = torch.arange(240.0).square().sin().abs().view(12, 5, 4)
        features, peaks = maps.mean(dim=2).double(), maps.softmax(dim=2).amax(dim=2).double()
        trained = maps.to(device).clone().requires_grad_()
        return {
            "diversity_loss": Example(
                {"maps": trained, "weights": maps[..., 0].to(device)}, (), "one number"
            ),
            "affinities": Example(
                {"features": features, "labels": torch.arange(12) % 3},
                (5, 3),
                "a row for each feature and a column for each class",
            ),
            "localities": Example(
                {"features": features, "peaks": peaks}, (5,), "a number for each feature"
            ),
        }

    def but(self, name: str = "", **changes: Any) -> Self:
        return self.model_validate(dict(self) | {"name": name or self.name} | changes)


def usual_qpm(config: Config) -> Arm:
    return Arm(
        name=QPM,
        features=config.features,
        per_class=config.per_class,
        lr=config.sparse_lr,
        epochs=config.sparse_epochs,
        beta=config.beta,
        locality_weight=config.locality_weight,
        surplus=config.sldd_surplus,
        penalty=config.qsenn_penalty,
    )


def benchmark_arms(config: Config) -> list[Arm]:
    """QPM and its rivals at every size, and the controls at the usual one."""
    qpm = usual_qpm(config)
    methods = [
        qpm,
        qpm.but(SLDD, kind=SLDD, lr=config.sldd_lr),
        qpm.but(QSENN, kind=QSENN, lr=config.qsenn_lr, rounds=QSENN_ROUNDS),
    ]
    sizes = {SMALL_POOL: {"features": config.small_pool}}
    for count in sorted(set(config.other_sizes) - {config.per_class}):
        sizes[f"{count} per class"] = {"per_class": count}
    return [
        qpm.but(DENSE, kind=DENSE),
        *methods,
        *(qpm.but(name, kind=name) for name in (PRUNED, RANDOM_POOL, RANDOM_SETS)),
        qpm.but(NO_SIMILARITY, similarity_weight=0),
        qpm.but(NO_LOCALITY, locality_weight=0),
        qpm.but(NO_DIVERSITY, beta=0),
        *(own.but("", size=size, **counts) for size, counts in sizes.items() for own in methods),
    ]
