"""What someone without the private weights can learn of the secret's shape."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.density import transparent
from trustbook.papers.securegs.training import Model

PROBES, ON_SURFACE, BANDWIDTH, MARGIN = 4000, 0.04, 0.05, 0.05


class Inspector:
    """It is told the secret's bounding box, and guesses that dense anchors mean a surface."""

    def __init__(self, secret: NDArray, rng: np.random.Generator) -> None:
        self.box = np.quantile(secret, [0.005, 0.995], axis=0) + MARGIN * np.array([[-1], [1]])
        self._probes = self.scatter(PROBES, rng)
        self._on_surface = KDTree(secret).query(self._probes)[0] < ON_SURFACE

    def scatter(self, count: int, rng: np.random.Generator) -> NDArray:
        return rng.uniform(self.box[0], self.box[1], (count, 3))

    def inside(self, positions: NDArray) -> NDArray:
        return ((self.box[0] <= positions) & (positions <= self.box[1])).all(axis=1)

    def leakage(self, positions: NDArray) -> float:
        """How often, in percent, a point on the surface is denser than one off it. Chance is 50."""
        squared = cdist(self._probes, positions, "sqeuclidean")
        density = np.exp(-squared / (2 * BANDWIDTH**2)).sum(axis=1)
        diverged = np.isnan(density).any()
        return np.nan if diverged else 100 * roc_auc_score(self._on_surface, density)


@torch.no_grad()
def idle(model: Model, cameras: list[Camera]) -> NDArray:
    """The anchors that add nothing to the cover, which the public decoder tells anyone."""
    opacities = [model.decoders["cover"](model.anchors, own).opacities for own in cameras]
    mean = torch.stack(opacities).clamp(min=0).mean(dim=0)
    return transparent(mean, model.anchors["offsets"].shape[1]).cpu().numpy()
