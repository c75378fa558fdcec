"""Adam on tables whose rows come and go, and the gradients that say where to add some."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from trustbook.papers.securegs import method
from trustbook.papers.securegs.config import Config
from trustbook.papers.securegs.method import Accumulate
from trustbook.papers.securegs.rasteriser import Splats

LAST_SHARE = 0.1  # of each learning rate


class GrowingAdam:
    """Attributes:
    tables: The present rows. A table without a rate is not trained.
    """

    def __init__(
        self,
        tables: Mapping[str, Tensor],
        rates: Mapping[str, float],
        networks: Mapping[nn.Module, float],
        steps: int,
    ) -> None:
        self.tables = {k: own.clone().requires_grad_(k in rates) for k, own in tables.items()}
        groups: list[dict[str, Any]] = [
            {"params": [self.tables[k]], "lr": own, "name": k} for k, own in rates.items()
        ]
        for lr in dict.fromkeys(networks.values()):  # each group is a launch of its own
            sharing = nn.ModuleList(own for own in networks if networks[own] == lr)
            groups.append({"params": sharing.parameters(), "lr": lr})
        self._adam = torch.optim.Adam(groups, eps=1e-15, fused=True)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._adam, lambda step: LAST_SHARE ** max(0, 2 * step / steps - 1)
        )

    def step(self, loss: Tensor) -> None:
        self._adam.zero_grad()
        loss.backward()
        self._adam.step()
        self._schedule.step()

    def replace_rows(self, kept: Tensor, added: Mapping[str, Tensor]) -> None:
        """The kept rows keep their moments, and the added ones start with none."""
        for name, old in self.tables.items():
            joined = torch.cat([old.detach()[kept], added[name].detach()])
            self.tables[name] = joined.requires_grad_(old.requires_grad)
        for group in (own for own in self._adam.param_groups if "name" in own):
            name, state = group["name"], self._adam.state.pop(group["params"][0])
            for moment in ("exp_avg", "exp_avg_sq"):
                state[moment] = torch.cat([state[moment][kept], torch.zeros_like(added[name])])
            group["params"] = [self.tables[name]]
            self._adam.state[self.tables[name]] = state


class Pull:
    """How hard the loss has pulled on each Gaussian's place in the image, and how opaque it was."""

    def __init__(
        self,
        count: int,
        device: torch.device,
        every: int = 1,
        accumulate: Accumulate = method.accumulate,
    ) -> None:
        self._lengths, self._times, self.opacity = torch.zeros(3, count, device=device)
        self._views, self._every, self._accumulate = 0, every, accumulate

    def add(self, splats: Splats, step: int) -> None:
        """After a backward pass in which `splats.centres` retained its gradient."""
        assert splats.centres.grad is not None
        seen = splats.centres.grad.norm(dim=1) * splats.camera.width / 2
        lengths = torch.zeros_like(self._lengths).index_add_(0, splats.sources, seen)
        self._lengths = self._accumulate(self._lengths, lengths, step, self._every)
        self._times.index_add_(0, splats.sources, torch.ones_like(seen))
        self._views += 1
        self.opacity *= 1 - 1 / self._views
        self.opacity.index_add_(0, splats.sources, splats.opacities.detach() / self._views)

    @property
    def mean(self) -> Tensor:
        """Over all the steps that drew it, so a step whose gradient was skipped counts as zero."""
        return self._lengths / self._times.clamp(min=1)


def growth_steps(config: Config) -> list[int]:
    """Evenly spaced through the first three fifths of training."""
    return sorted(
        {max(1, 3 * config.steps * (i + 1) // (5 * config.growths)) for i in range(config.growths)}
    )
