"""The loop that all the paper's attacks share, and the gradients that it follows."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.papers.tasar.arms import Arm
from trustbook.papers.tasar.attack_setup import AttackSetup
from trustbook.papers.tasar.authors_code import attack_as_coded
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.gradients import normalised, slope
from trustbook.papers.tasar.heads import draw, mean_loss
from trustbook.papers.tasar.method import Steps


def attack(setup: AttackSetup, arm: Arm, config: Config, steps: Steps) -> Tensor:
    """The attacked clips."""
    if arm.kind == "random":
        return setup.clips + config.epsilon * setup.signs
    if arm.kind == "authors' code":
        return attack_as_coded(setup, arm, config)
    direction = Attacker(setup, arm, config, steps).direction
    return climb(
        direction, setup.clips, config.epsilon, config.iterations, arm.step, arm.decay, arm.rule
    )


def climb(
    direction: Callable[[Tensor], Tensor],
    clips: Tensor,
    epsilon: float,
    iterations: int,
    step: float,
    decay: float = 0,
    rule: str = "sign",
) -> Tensor:
    """`Arm` says what the last three mean."""
    moved, total = clips, torch.zeros_like(clips)
    for _ in range(iterations):
        if rule == "sign":
            total = decay * total + normalised(direction(moved))
            way = total.sign()
        else:
            total = decay * total + direction(moved)
            way = normalised(total)
        moved = (moved + step * epsilon * way).clamp(clips - epsilon, clips + epsilon)
    return moved


class Attacker:
    """One arm's gradients. Every new attacker of a seed draws the same heads in the same order."""

    def __init__(self, setup: AttackSetup, arm: Arm, config: Config, steps: Steps) -> None:
        self._setup, self._arm, self._samples = setup, arm, config.head_samples
        self._append = arm.append or steps.append
        self._motion_gradient = arm.motion_gradient or steps.motion_gradient
        self._generator = torch.Generator().manual_seed(setup.seed + 3)

    def gradient(self, clips: Tensor) -> Tensor:
        """Of the loss. All the heads read the same logits, so the surrogate runs only once."""
        logits = self._setup.networks[self._arm.surrogate](clips := clips.detach().requires_grad_())
        (gradient,) = torch.autograd.grad(self._loss(logits / self._arm.temperature), clips)
        if self._arm.stops_early:
            return gradient * (logits.argmax(dim=1) == self._setup.labels).view(-1, 1, 1, 1)
        return gradient

    def direction(self, clips: Tensor) -> Tensor:
        arm, setup, way = self._arm, self._setup, self.gradient(clips)
        if arm.uses_motion:
            way = self._motion_gradient(way, self._dynamics(), arm.motion_weights)
        if share := arm.perceptual_weight:
            visible = slope(lambda x: perceptual_loss(x, setup.clips, setup.parents), clips)
            way = (1 - share) * normalised(way) - share * normalised(visible)
        return way

    def _loss(self, logits: Tensor) -> Tensor:
        arm, labels = self._arm, self._setup.labels
        if arm.heads == "none":
            return F.cross_entropy(logits, labels)
        trained = self._setup.heads(arm.surrogate, self._append, arm.head_radius)
        if arm.heads == "unsampled":
            return mean_loss(self._append, logits, labels, trained.plain)
        drawn = draw(trained.flat, arm.head_noise, self._samples, self._generator)
        return mean_loss(self._append, logits, labels, drawn)

    def _dynamics(self) -> Tensor:
        arm = self._arm
        if arm.dynamics == "constant":  # A = C = 1 and D = 0: a nudge stays as it is
            ones = torch.ones_like(self._setup.clips)
            return torch.stack([ones, ones, 0 * ones])
        own = self._setup.dynamics(arm.bandwidth, intercepts=arm.dynamics != "no intercepts")
        return own.roll(own.shape[1] // 2, dims=1) if arm.dynamics == "another clip's" else own


def bone_lengths(clips: Tensor, parents: Sequence[int]) -> Tensor:
    children = [joint for joint, parent in enumerate(parents) if parent >= 0]
    return (clips[:, :, children] - clips[:, :, [parents[j] for j in children]]).norm(dim=3)


def perceptual_loss(moved: Tensor, clips: Tensor, parents: Sequence[int]) -> Tensor:
    """SMART's (Wang et al., 2021): changes of bone length, position and acceleration."""
    bones = F.mse_loss(bone_lengths(moved, parents), bone_lengths(clips, parents))
    change = moved - clips
    motion = 0.6 * change.square().mean() + 0.4 * change.diff(2, dim=1).square().mean()
    return 0.7 * bones + 0.3 * motion
