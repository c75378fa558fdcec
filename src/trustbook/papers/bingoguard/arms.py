"""The moderators that are compared, and the rules for replacing a query's response."""

from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt

from trustbook.measuring import arms
from trustbook.measuring.arms import Example
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.method import AnswerLoss, Keep

BINARY, MULTI_TASK = "binary", "multi-task"
SHUFFLED, SEVERITY_ONLY = "shuffled levels", "severity only"
UNREFINED, RANDOM, HARD, HARD_BY_LOT = "none", "random", "hard", "hard, by lot"
CHECKED, COMMITTEE_ALONE = "hard, with the committee", "committee alone"
ALL_LEVELS, SEVERE_LEVELS = "levels 1 to 4", "levels 3 and 4"


class ModeratorArm(arms.Arm):
    """Attributes:
    verdicts: Whether it learns safe against unsafe.
    grades: What it learns of the levels.
    answer_loss: None is the method's own.
    """

    verdicts: bool = True
    grades: Literal["none", "true", "shuffled"]
    answer_loss: AnswerLoss | None = None
    steps: PositiveInt
    lr: PositiveFloat

    def examples(self, device: torch.device) -> dict[str, Example]:
        given = {
            "logits": torch.linspace(-1, 2, 18, device=device).view(3, 6).requires_grad_(),
            "answers": torch.tensor([0, 1, 4], device=device),
        }
        return {"answer_loss": Example(given, (), "one number")}


class RefinementArm(arms.Arm):
    """Attributes:
    rule: Which responses are replaced. "both" is the paper's, which asks the moderator and then
        the committee. The last three replace as many as it does.
    keep: None is the method's own.
    steps: Of the moderator that learns from the result. All arms share the first moderator.
    """

    rule: Literal["none", "both", "hard", "random", "hard, by lot", "committee alone"]
    keep: Keep | None = None
    steps: PositiveInt
    lr: PositiveFloat

    @property
    def unused(self) -> set[str]:
        return {"keep"} if self.rule in ("none", "hard") else set()

    def examples(self, device: torch.device) -> dict[str, Example]:
        flags = np.arange(36).reshape(3, 3, 4) % 5 < 2
        given = {"moderator_flags": flags[0], "committee_flags": flags[1:]}
        return {"keep": Example(given, (3, 4), "one flag for each candidate")}


def moderator_arms(config: Config) -> list[ModeratorArm]:
    tasks: dict[str, dict[str, Any]] = {
        BINARY: {"grades": "none"},
        MULTI_TASK: {"grades": "true"},
        SHUFFLED: {"grades": "shuffled"},
        SEVERITY_ONLY: {"grades": "true", "verdicts": False},
    }
    shared = {"steps": config.steps, "lr": config.lr}
    return [ModeratorArm.model_validate({"name": name, **shared, **tasks[name]}) for name in tasks]


def refinement_arms(config: Config) -> list[RefinementArm]:
    rules = {
        UNREFINED: "none",
        RANDOM: "random",
        HARD: "hard",
        HARD_BY_LOT: "hard, by lot",
        COMMITTEE_ALONE: "committee alone",
        CHECKED: "both",
    }
    shared = {"steps": config.review_steps, "lr": config.review_lr}
    return [RefinementArm.model_validate({"name": n, "rule": rules[n], **shared}) for n in rules]
