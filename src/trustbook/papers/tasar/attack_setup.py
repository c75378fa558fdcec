"""One seed's split, the networks that are trained on it, and the clips to attack."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from trustbook.data.datasets.motion_capture import Clips
from trustbook.models.networks import percent_right, seeded
from trustbook.papers.tasar import networks
from trustbook.papers.tasar.config import Config
from trustbook.papers.tasar.dynamics import autoregressions
from trustbook.papers.tasar.heads import Heads, post_train
from trustbook.papers.tasar.method import Append
from trustbook.papers.tasar.training import train

GRAPH, ROBUST = "ST-GCN", "TRADES"
USUAL = (GRAPH, "Transformer", "GRU", "CNN", "MLP")
TEST_SHARE = 0.3


class AttackSetup:
    """Attributes:
    clips: The test clips that most networks get right, slowest first, with the hips at the origin.
    """

    def __init__(self, data: Clips, config: Config, seed: int, device: torch.device) -> None:
        self.seed, self.parents, self._config = seed, data.parents, config
        rng = np.random.default_rng(seed)
        x = torch.tensor(data.positions - data.positions[:, :, :1], dtype=torch.float32).to(device)
        y, kinds = torch.tensor(data.labels).to(device), range(len(data.names))
        members = [rng.permutation(np.flatnonzero(data.labels == kind)) for kind in kinds]
        test = rng.permutation([i for own in members for i in own[: round(TEST_SHARE * len(own))]])
        rest = np.setdiff1d(np.arange(len(y)), test)
        self._train, self.networks = (x[rest], y[rest]), dict[str, nn.Module]()
        for i, (name, build) in enumerate(_builders(data, config).items()):
            own_seed = int(np.random.default_rng([seed, i]).integers(2**31))
            with seeded(own_seed):
                stages = (networks.Standardise(x[rest]), build(), networks.Centre())
            network = nn.Sequential(*stages).to(device)
            radius = config.epsilon if name == ROBUST else 0
            self.networks[name] = train(network, *self._train, config.epochs, own_seed, radius)
        logits = {name: own(x[test]) for name, own in self.networks.items()}
        self.accuracy = {name: percent_right(own, y[test]) for name, own in logits.items()}
        right = torch.stack([own.argmax(dim=1) == y[test] for own in logits.values()]).cpu()
        easiest = right.sum(dim=0).argsort(descending=True, stable=True)[: config.clips]
        jerks = x[test][easiest].diff(2, dim=1).square().mean(dim=(1, 2, 3)).cpu()
        easiest = easiest[jerks.argsort()]
        self.clips, self.labels = x[test][easiest], y[test][easiest]
        self._right = {
            name: own.nonzero()[:, 0].to(device)
            for name, own in zip(logits, right[:, easiest], strict=True)
        }
        self.signs = torch.tensor(rng.choice([-1, 1], self.clips.shape)).to(x)
        self._dynamics: dict[tuple[float, bool], Tensor] = {}
        self._heads: dict[tuple[str, Append, float], Heads] = {}

    def dynamics(self, bandwidth: float, *, intercepts: bool = True) -> Tensor:
        if (key := (bandwidth, intercepts)) not in self._dynamics:
            self._dynamics[key] = autoregressions(self.clips, bandwidth, intercepts=intercepts)
        return self._dynamics[key]

    def heads(self, name: str, append: Append, radius: float) -> Heads:
        if (key := (name, append, radius)) not in self._heads:
            logits = torch.cat([self.networks[name](some) for some in self._train[0].split(128)])
            labels, steps = self._train[1], self._config.head_steps
            self._heads[key] = post_train(append, logits, labels, steps, radius, self.seed)
        return self._heads[key]

    def success(self, victim: str, moved: Tensor) -> float:
        """Of the clips that the victim got right, the percentage that it now gets wrong."""
        right = self._right[victim]
        if not len(right):
            return np.nan
        return 100 - percent_right(self.networks[victim](moved)[right], self.labels[right])


def _builders(data: Clips, config: Config) -> dict[str, Callable[[], nn.Module]]:
    (_, frames, joints, _), classes, width = data.positions.shape, len(data.names), config.width
    temporal = partial(networks.TemporalNetwork, 3 * joints, width, classes)
    return {
        GRAPH: partial(networks.GraphNetwork, data.parents, config.graph_widths, classes),
        "Transformer": partial(networks.Transformer, 3 * joints, frames, width, classes),
        "GRU": partial(networks.Recurrent, 3 * joints, width, classes),
        "CNN": temporal,
        "MLP": partial(networks.perceptron, 3 * joints * frames, 2 * width, classes),
        ROBUST: temporal,
    }
