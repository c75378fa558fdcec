"""The judges that are compared. Both settings have the same ones, each tuned for its own."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from trustbook.measuring import arms
from trustbook.measuring.arms import Example
from trustbook.measuring.experiment import Row
from trustbook.papers.con_j.config import Config
from trustbook.papers.con_j.method import JudgeLoss

Kind = Literal["untrained", "Con-J", "imitation", "no rationale", "pairwise", "pointwise"]

# The judges that are also trained on biased data, and those that are not.
RIVALS = ("Con-J", "no rationale", "pairwise scalar", "pointwise scalar")
CONTROLS = ("no hints", "imitation", "shuffled labels", "untrained")
SUM_CUES = ("format", "verbosity")
AUTHORS_ALPHA = 0.001


class Arm(arms.Arm):
    """Attributes:
    judge_loss: None is the method's own.
    shuffled: Whether half of the training labels are reversed.
    cue: What gives the better answer away, in the share `bias` of the training questions.
    """

    CONDITIONS: ClassVar[tuple[str, ...]] = ("cue", "bias")

    kind: Kind = "Con-J"
    judge_loss: JudgeLoss | None = None
    lr: PositiveFloat
    epochs: PositiveInt = 1
    beta: PositiveFloat
    alpha: NonNegativeFloat
    hints: bool = True
    shuffled: bool = False
    cue: Literal["none", "format", "verbosity", "prefix"] = "none"
    bias: float = Field(default=0, ge=0, le=1)

    @property
    def label(self) -> Row:
        return {"arm": self.name, "cue": self.cue, "bias": self.bias}

    @property
    def title(self) -> str:
        return f"{self.name}, {self.cue} bias {self.bias:g}" if self.bias else self.name

    @property
    def unused(self) -> set[str]:
        of_the_loss = {"judge_loss", "beta", "alpha"}
        return {
            "Con-J": set(),
            "no rationale": {"hints"},
            "imitation": of_the_loss,
            "untrained": of_the_loss | {"hints", "lr", "epochs", "shuffled"},
        }.get(self.kind, of_the_loss | {"hints"})

    def examples(self, device: torch.device) -> dict[str, Example]:
        policy = torch.tensor([[-3.0, -8.0], [-6.0, -2.5], [-1.0, -4.0]], device=device)
        given = {
            "policy": policy.requires_grad_(),
            "reference": policy.detach().flip(0),
            "lengths": torch.full((3, 2), 6, device=device),
            "beta": 0.1,
            "alpha": 0.1,
        }
        return {"judge_loss": Example(given, (3,), "one loss for each pair")}


def sum_arms(config: Config) -> list[Arm]:
    """Each judge has the best of its settings on seeds below 100."""
    settings: dict[str, dict[str, Any]] = {
        "Con-J": {},
        "authors' α": {"alpha": AUTHORS_ALPHA, "lr": 6e-4},
        "no hints": {"alpha": 0.3},
        "imitation": {"lr": 1e-2},
        **{name: {"lr": 1e-3, "epochs": 2} for name in RIVALS[1:]},
    }
    usual = {"lr": config.sum_lr, "beta": config.beta, "alpha": config.alpha}
    return _arms(usual, settings, SUM_CUES, config.sum_shares)


def review_arms(config: Config) -> list[Arm]:
    """Judges that have fewer pairs than Con-J get more epochs, if they gain by it."""
    settings: dict[str, dict[str, Any]] = {
        "Con-J": {},
        "no hints": {"epochs": 2},
        "imitation": {"lr": config.sft_lr},
        "no rationale": {"lr": config.direct_lr, "epochs": 3},
        "pairwise scalar": {"lr": config.scalar_lr, "epochs": 6},
        "pointwise scalar": {"lr": config.reward_lr},
    }
    usual = {"lr": config.lr, "beta": config.beta, "alpha": config.alpha}
    return _arms(usual, settings, ["prefix"], config.bias_shares)


_WHAT_SETS_IT_APART: dict[str, dict[str, Any]] = {
    "no hints": {"hints": False},
    "imitation": {"kind": "imitation"},
    "no rationale": {"kind": "no rationale"},
    "pairwise scalar": {"kind": "pairwise"},
    "pointwise scalar": {"kind": "pointwise"},
    "shuffled labels": {"shuffled": True},
    "untrained": {"kind": "untrained"},
}


def _arms(
    usual: dict[str, Any],
    settings: dict[str, dict[str, Any]],
    cues: Iterable[str],
    shares: Iterable[float],
) -> list[Arm]:
    def arm(name: str, **condition: Any) -> Arm:
        own = _WHAT_SETS_IT_APART.get(name, {}) | settings.get(name, {})
        return Arm(name=name, **usual | own, **condition)

    clean = [arm(name) for name in (*settings, "shuffled labels", "untrained")]
    biases = [(cue, share) for cue in cues for share in sorted(set(shares))]
    return clean + [arm(name, cue=cue, bias=share) for cue, share in biases for name in RIVALS]
