"""A network in training."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import torch
from torch import Tensor, nn

from trustbook.models.minibatches import minibatches
from trustbook.models.networks import percent_right, seeded
from trustbook.papers.unlearnable_examples.config import Config
from trustbook.papers.unlearnable_examples.inputs import CLASSES, Examples
from trustbook.papers.unlearnable_examples.networks import Network, stages

BATCH, AT_ONCE = 64, 256


class Learner:
    """Its `model` is in evaluation mode except while it learns.

    Args:
        seed: Of the first weights, and of the batches unless `order` gives them their own.
    """

    def __init__(
        self,
        config: Config,
        data: Examples,
        seed: int,
        network: Network | None = None,
        order: int | None = None,
    ) -> None:
        device = data.x.device
        with seeded(seed):
            self.model = nn.Sequential(*stages(network or config.network, data.maps is not None))
        if device.type == "cpu":  # where narrow convolutions train faster in this layout
            self.model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        for module in self.model.to(device).eval().modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 1  # so that one pass replaces its statistics
        self._config, self.steps_per_epoch = config, math.ceil(len(data) / BATCH)
        self._optimiser = torch.optim.SGD(
            self.model.parameters(), config.lr, momentum=0.9, weight_decay=5e-4, fused=True
        )
        indices = torch.arange(len(data), device=device)
        self._batches = minibatches(indices, BATCH, seed if order is None else order)

    def epochs(self, data: Examples) -> Iterator[int]:
        """A whole run, which pauses after each epoch. The rate falls along half a cosine."""
        count = self._config.epochs
        for done in range(count):
            share = (1 + math.cos(math.pi * done / count)) / 2
            self._optimiser.param_groups[0]["lr"] = share * self._config.lr
            self.learn(data, self.steps_per_epoch)
            yield done + 1

    def fit(self, data: Examples) -> "Learner":
        for _ in self.epochs(data):
            pass
        return self

    def learn(self, data: Examples, steps: int) -> None:
        self.descend(data[batch] for batch in self.batches(steps))
        self.refresh_statistics(data)

    def batches(self, count: int) -> list[Tensor]:
        return list(islice(self._batches, count))

    def descend(self, batches: Iterable[Examples]) -> None:
        """One step for each batch."""
        for batch in batches:
            self.model.train()
            self._step(batch)
            self.model.eval()

    def _step(self, batch: Examples) -> None:
        batch.loss(self.model(batch.x)).backward()
        self._optimiser.step()
        self._optimiser.zero_grad()

    @torch.no_grad()
    def refresh_statistics(self, data: Examples) -> None:
        """In epochs this short, batch norm's running averages would lag far behind the weights."""
        self.model.train()(data.x[:AT_ONCE])
        self.model.eval()

    @torch.no_grad()
    def outputs(self, data: Examples) -> Tensor:
        return torch.cat([self.model(x) for x in data.x.split(AT_ONCE)])

    def accuracy(self, data: Examples) -> float:
        return percent_right(self.outputs(data)[:, :CLASSES], data.y)

    def loss(self, data: Examples) -> float:
        return data.precise_loss(self.outputs(data)).item()
