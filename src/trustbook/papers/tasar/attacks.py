"""The attacks. They share one loop, and differ in their gradients and in what they remember."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.papers.tasar import heads
from trustbook.papers.tasar.attack_setup import AttackSetup
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.method import Steps

Gradients = Callable[[Tensor], Sequence[Tensor]]
OURS, BAYESIAN = "TASAR", "heads only"
STOPPED = "I-FGSM, stopped early"
BASELINES = ("I-FGSM", "MI-FGSM", "SMART")


def normalised(gradient: Tensor) -> Tensor:
    """To a mean size of one in each clip."""
    return gradient / gradient.abs().mean(dim=(1, 2, 3), keepdim=True).clamp(min=1e-30)


def bone_lengths(clips: Tensor, parents: Sequence[int]) -> Tensor:
    children = [joint for joint, parent in enumerate(parents) if parent >= 0]
    return (clips[:, :, children] - clips[:, :, [parents[j] for j in children]]).norm(dim=3)


def perceptual_loss(moved: Tensor, clips: Tensor, parents: Sequence[int]) -> Tensor:
    """SMART's (Wang et al., 2021): changes of bone length, position and acceleration."""
    bones = F.mse_loss(bone_lengths(moved, parents), bone_lengths(clips, parents))
    change = moved - clips
    motion = 0.6 * change.square().mean() + 0.4 * change.diff(2, dim=1).square().mean()
    return 0.7 * bones + 0.3 * motion


class Attacker:
    """Someone who has the setup's clips and one surrogate."""

    def __init__(self, setup: AttackSetup, surrogate: str, config: Config, steps: Steps) -> None:
        self._setup, self._surrogate, self._config, self._steps = setup, surrogate, config, steps
        self.network, self._generator = setup.networks[surrogate], torch.Generator()

    def attack(self, name: str) -> Tensor:
        """The attacked clips."""
        config, setup = self._config, self._setup
        self._generator.manual_seed(setup.seed + 3)
        step, mix = config.tasar_step, (1 - config.motion_weight, config.motion_weight)
        attacks: dict[str, Callable[[], Tensor]] = {
            "random signs": lambda: setup.clips + config.epsilon * setup.signs,
            "I-FGSM": lambda: self._climb(self.plain, config.plain_step, decay=0),
            STOPPED: lambda: self._climb(self._until_fooled, config.plain_step, decay=0),
            "MI-FGSM": lambda: self._climb(self.plain, config.momentum_step, config.decay),
            "SMART": lambda: self._climb(self._smart, config.smart_step, 0, (0.6, 0.4)),
            "softened logits": lambda: self._climb(self.softened, step),
            "unsampled heads": lambda: self._climb(lambda x: self.bayesian(x, spread=0), step),
            BAYESIAN: lambda: self._climb(self.bayesian, step),
            OURS: lambda: self._climb(self._both(*setup.dynamics), step, 1, mix),
            "others' dynamics": lambda: self._climb(
                self._both(*(own.roll(len(own) // 2, dims=0) for own in setup.dynamics)),
                step,
                1,
                mix,
            ),
            "constant dynamics": lambda: self._climb(
                self._both(torch.ones_like(setup.clips), torch.zeros_like(setup.clips)),
                step,
                1,
                mix,
            ),
        }
        return attacks[name]()

    def gradient_turn(self, gradients: Gradients, distance: float) -> float:
        """The mean angle, in degrees, that the gradient turns over random steps of that size."""
        setup, found = self._setup, []
        for clips in (setup.clips, setup.clips + distance * setup.signs):
            self._generator.manual_seed(setup.seed + 3)  # the same heads at both ends
            found.append(normalised(gradients(clips)[0]).flatten(1))
        return F.cosine_similarity(found[0], found[1]).clamp(-1, 1).acos().rad2deg().mean().item()

    @property
    def posterior(self) -> heads.Posterior:
        return self._setup.posterior(self._surrogate, self._steps.append)

    def plain(self, clips: Tensor) -> list[Tensor]:
        return [heads.slope(lambda x: F.cross_entropy(self.network(x), self._setup.labels), clips)]

    def softened(self, clips: Tensor) -> list[Tensor]:
        labels, temperature = self._setup.labels, self._config.temperature
        return [
            heads.slope(lambda x: F.cross_entropy(self.network(x) / temperature, labels), clips)
        ]

    def bayesian(self, clips: Tensor, spread: float | None = None) -> list[Tensor]:
        return [heads.slope(lambda x: self.sampled_loss(self.network(x), spread), clips)]

    def sampled_loss(self, logits: Tensor, spread: float | None = None) -> Tensor:
        """The mean over fresh draws of the heads, which all read the same logits."""
        spread = self._config.head_spread if spread is None else spread
        count = self._config.head_samples if spread else 1
        drawn = self.posterior.sample(count, spread, self._generator)
        return heads.summed_loss(self._steps.append, logits, self._setup.labels, drawn) / len(drawn)

    def _both(self, a: Tensor, b: Tensor) -> Gradients:
        def gradients(clips: Tensor) -> list[Tensor]:
            logits = self.network(clips := clips.detach().requires_grad_())
            summed = self._steps.append(logits, self.posterior.first).sum(dim=0)
            losses = (self.sampled_loss(logits), F.cross_entropy(summed, self._setup.labels))
            bayesian, q = (torch.autograd.grad(own, clips, retain_graph=True)[0] for own in losses)
            return [bayesian, self._steps.motion_gradient(q, a, b)]

        return gradients

    def _until_fooled(self, clips: Tensor) -> list[Tensor]:
        still_right = self.network(clips).argmax(dim=1) == self._setup.labels
        return [self.plain(clips)[0] * still_right.view(-1, 1, 1, 1)]

    def _smart(self, clips: Tensor) -> list[Tensor]:
        setup = self._setup
        visible = heads.slope(lambda x: perceptual_loss(x, setup.clips, setup.parents), clips)
        return [*self.plain(clips), -visible]

    def _climb(
        self, gradients: Gradients, step: float, decay: float = 1, mix: Sequence[float] = (1,)
    ) -> Tensor:
        """`step` is in units of ε."""
        moved = clips = self._setup.clips
        epsilon, totals = self._config.epsilon, clips.new_zeros(len(mix), *clips.shape)
        for _ in range(self._config.iterations):
            totals = decay * totals + torch.stack(list(gradients(moved)))
            way = sum(share * normalised(own) for share, own in zip(mix, totals, strict=True))
            moved = (moved + step * epsilon * way).clamp(clips - epsilon, clips + epsilon)
        return moved
