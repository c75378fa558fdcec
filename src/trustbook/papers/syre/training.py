"""The MNIST network, its baselines and controls, and how its capacity is measured."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trustbook.measuring.experiment import Row
from trustbook.models.networks import mlp, percent_right
from trustbook.papers.syre.config import Config
from trustbook.papers.syre.method import Step
from trustbook.papers.syre.wrapper import Syre

BATCH = 64
WIND_DOWN_SHARE = 0.25
RANK_THRESHOLD = 1e-4
SMALL_SIGMA0 = 0.001
FIXED_SHARE, FIXED_SCALE = 0.1, 0.3  # W-fix's settings, tuned on seeds below 100


@dataclass(frozen=True)
class Task:
    """Images and labels, and one seed's split of them."""

    x: Tensor
    y: Tensor
    train: Tensor
    validation: Tensor
    test: Tensor

    @classmethod
    def draw(cls, x: Tensor, y: Tensor, rng: np.random.Generator) -> "Task":
        order = torch.as_tensor(rng.permutation(len(x)), device=x.device)
        return cls(x, y, *order.tensor_split([len(x) * 7 // 10, len(x) * 8 // 10]))


class Network(nn.Module):
    """Two hidden ReLU layers. Returns the logits and the last hidden layer."""

    def __init__(self, inputs: int, width: int, seed: int) -> None:
        super().__init__()
        layers = mlp([inputs, width, width, 10], seed)
        self.body, self.head = layers[:-1], layers[-1]

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(x)
        return self.head(hidden), hidden


def build(
    arm: str, gamma: float, config: Config, seed: int, step: Step, *, collapsed: bool = False
) -> Syre:
    """Every arm of a seed gets the same initial network and the same random anchors."""
    network = Network(config.image_side**2, config.width, seed)
    if collapsed:
        for parameter in network.parameters():
            nn.init.zeros_(parameter)
    scales = {"plain decay": 0.0, "small anchor": SMALL_SIGMA0, "W-fix": FIXED_SCALE}
    same_start = config.same_start or collapsed
    model = Syre(
        network,
        gamma=gamma,
        sigma0=scales.get(arm, config.sigma0),
        spread=config.spread if arm == "advanced syre" else 0.0,
        same_start=same_start and arm not in ("W-fix", "tied anchor", "frozen features"),
        seed=seed + 2**31,  # the network's own seed would repeat its random numbers
        step=_w_fix if arm == "W-fix" else step,
    )
    if arm == "W-fix":
        _keep_a_few_anchors(model, seed)
    elif arm == "tied anchor":
        _tie_anchors(model)
        if same_start:
            model.subtract_anchors()  # only now are they final
    elif arm == "frozen features":
        for parameter in network.body.parameters():
            nn.init.zeros_(parameter).requires_grad_(False)  # leaves the anchors as the weights
    return model


def _w_fix(theta: Tensor, fixed: Tensor, gamma: float, d: Tensor | float) -> tuple[Tensor, Tensor]:
    """W-fix (Lim et al., 2024): non-zero entries of `fixed` replace their weights for good."""
    return torch.where(fixed == 0, theta, fixed), gamma * (theta**2).sum()


def _keep_a_few_anchors(model: Syre, seed: int) -> None:
    rng = np.random.default_rng([seed, 1])
    for anchor in model.anchors().values():
        share = FIXED_SHARE if anchor.ndim == 2 else 0
        anchor *= torch.as_tensor(rng.random(anchor.shape) < share)


def _tie_anchors(model: Syre) -> None:
    """Give all first-layer units one anchor: as large as before, but blind to swapping them."""
    first, first_bias, second, *_ = model.anchors().values()
    for by_unit in (first, first_bias, second.T):
        by_unit.copy_(by_unit[0].clone().expand_as(by_unit))


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Dead units' weights decay into the denormal range, where processors are slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class Trainer:
    def __init__(self, model: Syre, device: torch.device, lr: float, seed: int) -> None:
        self.model, self._lr = model.to(device), lr
        self._optimiser = torch.optim.Adam(model.parameters(), lr, fused=True)
        self._rng = np.random.default_rng([seed, 2])  # so every arm sees the same batches

    @_without_denormals()
    def train(self, task: Task, steps: int, *, wind_down: bool = True) -> None:
        """`wind_down` lowers the rate at the end, so that scores are not mostly Adam's jitter."""
        draws = torch.as_tensor(self._rng.integers(len(task.train), size=(steps, BATCH)))
        for step, batch in enumerate(task.train[draws.to(task.train.device)]):
            factor = min(1, (1 - step / steps) / WIND_DOWN_SHARE) if wind_down else 1
            self._optimiser.param_groups[0]["lr"] = factor * self._lr
            self._optimiser.zero_grad()
            (logits, _), penalty = self.model.with_penalty(task.x[batch])
            (F.cross_entropy(logits, task.y[batch]) + penalty).backward()
            self._optimiser.step()

    @torch.no_grad()
    def spectrum(self, task: Task) -> Tensor:
        """Eigenvalues of the last hidden layer's covariance on test images, largest first."""
        return _spectrum(self.model(task.x[task.test])[1])

    @torch.no_grad()
    def scores(self, task: Task) -> Row:
        logits, hidden = self.model(task.x[task.test])
        validation_logits, _ = self.model(task.x[task.validation])
        spectrum = _spectrum(hidden)
        return {
            "accuracy": percent_right(logits, task.y[task.test]),
            "validation": percent_right(validation_logits, task.y[task.validation]),
            "rank": np.nan if spectrum.isnan().any() else int((spectrum > RANK_THRESHOLD).sum()),
        }


def _spectrum(hidden: Tensor) -> Tensor:
    hidden = hidden.cpu().double()
    if not hidden.isfinite().all():
        return torch.full(hidden.shape[1:], torch.nan)
    return torch.linalg.eigvalsh(hidden.T.cov()).flip(0)
