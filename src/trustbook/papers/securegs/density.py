"""Growing anchors where the loss pulls hard, and finding those that draw nothing."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from trustbook.papers.securegs.anchors import Anchors, new_anchors
from trustbook.papers.securegs.config import Config

LEVELS, TRANSPARENT = 3, 0.005


@dataclass(frozen=True)
class GrowthPoints:
    """Gaussians that may each start an anchor. `urge` is their pull, divided by their threshold."""

    centres: Tensor
    urge: Tensor


def grow(anchors: Anchors, points: GrowthPoints, config: Config) -> Anchors:
    """New anchors in empty voxels, with their parents' features. Finer grids need more urge."""
    taken, found = anchors["positions"].detach(), []
    for level in range(LEVELS):
        size, urge = config.voxel / 2**level, points.urge / 2**level
        keen = urge.argsort(descending=True, stable=True)[: int((urge > 1).sum())]
        cells = (torch.cat([taken, points.centres[keen]]) / size).round()
        firsts = np.unique(cells.cpu().numpy(), axis=0, return_index=True)[1]
        fresh = torch.tensor(np.sort(firsts[firsts >= len(taken)]), device=keen.device)
        features = anchors["features"].detach()[keen[fresh - len(taken)] // config.offsets]
        found.append(new_anchors(size * cells[fresh], features, size, config.offsets))
        taken = torch.cat([taken, found[-1]["positions"]])
    return joined(*found)


def transparent(opacities: Tensor, offsets: int) -> Tensor:
    """For each anchor, from its Gaussians' mean opacities."""
    return opacities.view(-1, offsets).sum(dim=1) < TRANSPARENT


def joined(*parts: Anchors) -> Anchors:
    return {name: torch.cat([own[name].detach() for own in parts]) for name in parts[0]}


def rows_of(anchors: Anchors, rows: Tensor) -> Anchors:
    return {name: own[rows] for name, own in anchors.items()}
