"""The attacks that the chapter compares, as values."""

from typing import ClassVar, Literal, Self

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from trustbook.measuring import arms
from trustbook.measuring.arms import Example
from trustbook.measuring.parameters import Probability
from trustbook.papers.concretizer import method
from trustbook.papers.concretizer.config import Config
from trustbook.papers.concretizer.method import ChannelLoss, Mask, OccupancyLoss

OURS, SMALL_BETA = "ConcreTizer", "ConcreTizer, small β"
VOC, CROSS_ENTROPY = "occupancy, end to end", "without the focal loss"
SITES_ONLY, EROSION = "without the features", "erosion"
REGRESSION, FILTERED = "regression", "regression, filtered"


class Arm(arms.Arm):
    """A function that is None is the method's own.

    Attributes:
        depths: The stages whose features it attacks.
        beta: The weight of the channels' loss.
        reads_features: If not, every released feature is replaced by 1.
        filtered: Whether regression's points are dropped near the origin and outside the crop.
    """

    CONDITIONS: ClassVar[tuple[str, ...]] = ("depths",)

    depths: tuple[int, ...]
    attack: Literal["block by block", "end to end", "regression", "erosion"]
    steps: PositiveInt
    lr: PositiveFloat
    alpha: Probability
    beta: NonNegativeFloat = 1.0
    occupancy_loss: OccupancyLoss | None = None
    channel_loss: ChannelLoss | None = None
    mask: Mask | None = None
    reads_features: bool = True
    filtered: bool = False

    @property
    def unused(self) -> set[str]:
        trained = {"steps", "lr", "reads_features"}
        classifying, chained = {"alpha", "occupancy_loss", "mask"}, {"beta", "channel_loss"}
        return {
            "block by block": {"filtered", "reads_features"},
            "end to end": {"filtered", *chained},
            "regression": classifying | chained,
            "erosion": {"filtered", *trained, *classifying, *chained},
        }[self.attack] | ({"alpha"} if self.occupancy_loss is cross_entropy else set())

    def examples(self, device: torch.device) -> dict[str, Example]:
        logits = torch.linspace(-2, 1, 6, device=device, requires_grad=True)
        scored = {"logits": logits, "occupied": logits.detach().abs() < 0.5, "alpha": self.alpha}
        channels = {"predicted": logits.view(3, 2), "true": logits.detach().cos().view(3, 2)}
        masked = {"logits": logits.detach(), "threshold": 0.5}
        return {
            "occupancy_loss": Example(scored, (), "one number"),
            "channel_loss": Example(channels, (), "one number"),
            "mask": Example(masked, (6,), "True or False for each candidate"),
        }

    def using(
        self,
        occupancy_loss: OccupancyLoss = method.occupancy_loss,
        channel_loss: ChannelLoss = method.channel_loss,
        mask: Mask = method.mask,
    ) -> Self:
        """With these in place of the functions that it leaves open."""
        steps = {"occupancy_loss": occupancy_loss, "channel_loss": channel_loss, "mask": mask}
        return self.model_copy(update={k: getattr(self, k) or own for k, own in steps.items()})


def cross_entropy(logits: Tensor, occupied: Tensor, alpha: float) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, occupied.float(), reduction="sum")


def main_arms(config: Config) -> list[Arm]:
    depths = tuple(range(1, config.depth + 1))
    whole = {"depths": depths, "attack": "end to end", "steps": config.steps}
    whole |= {"lr": config.lr, "alpha": config.end_to_end_alpha}
    blocks = whole | {"attack": "block by block", "steps": config.block_steps}
    blocks |= {"alpha": config.alpha}
    regression = whole | {"attack": "regression"}
    settings = {
        OURS: blocks,
        SMALL_BETA: blocks | {"beta": config.small_beta},
        VOC: whole,
        CROSS_ENTROPY: whole | {"occupancy_loss": cross_entropy, "lr": config.cross_entropy_lr},
        SITES_ONLY: whole | {"reads_features": False, "depths": (config.cut,)},
        EROSION: whole | {"attack": "erosion"},
        REGRESSION: regression | {"depths": (config.cut,)},
        FILTERED: regression | {"filtered": True, "lr": config.regression_lr},
    }
    return [Arm.model_validate({"name": name} | own) for name, own in settings.items()]


def named_arm(config: Config, name: str) -> Arm:
    return next(arm for arm in main_arms(config) if arm.name == name)


def residual_arms(config: Config) -> list[Arm]:
    """From the deepest stage only, as in the paper's Figure 6."""
    deepest = {"depths": (config.depth,)}
    names = (OURS, SMALL_BETA, CROSS_ENTROPY, EROSION, FILTERED)
    return [named_arm(config, name).model_copy(update=deepest) for name in names]
