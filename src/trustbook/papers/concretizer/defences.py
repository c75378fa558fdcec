"""What the owner of a scan can do before releasing its features, and what that costs."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from trustbook.measuring.experiment import Row
from trustbook.papers.concretizer.attacks import Attack, Audit
from trustbook.papers.concretizer.backbone import Map, obstacles
from trustbook.papers.concretizer.scenes import Scene
from trustbook.papers.concretizer.sparse import Sites

STRENGTHS = {
    "noise on active sites": (0.5, 1, 2, 4),  # in deviations of the features
    "noise on empty sites": (0.25, 1, 2, 4),
    "dropping voxels": (0.25, 0.5, 0.75, 0.9),
    "rotating": (2, 5, 10),  # degrees
    "scaling": (0.97, 0.93, 0.85),
}


def defended(audit: Audit, attack: Attack, seed: int) -> list[Row]:
    """The attack is not retrained. Both scores are against the scene as it really was."""
    config, rng, rows = audit.config, np.random.default_rng([seed, 1]), []
    wanted = [obstacles(scene, config) for scene in audit.scenes]
    settings = [("none", 0.0), *((name, x) for name, own in STRENGTHS.items() for x in own)]
    for name, strength in settings:
        maps = [_release(audit, scene, name, strength, rng) for scene in audit.scenes]
        answers = [audit.backbone.finish(own, config.cut) for own in maps]
        found = [sites.keys[logits > 0] for sites, logits in answers]
        hits = sum(int(torch.isin(a, b).sum()) for a, b in zip(found, wanted, strict=True))
        utility = 200 * hits / max(1, sum(map(len, [*found, *wanted])))
        scores = audit.score(list(map(attack, maps)), audit.test)
        rows.append({"arm": name, "strength": strength, "utility": utility, **scores})
    return rows


def _release(
    audit: Audit, scene: Scene, name: str, strength: float, rng: np.random.Generator
) -> Map:
    points = torch.cat([scene.means, scene.raised[:, None]], dim=1)
    if name == "dropping voxels":
        points = points[torch.tensor(rng.permutation(len(points))[round(strength * len(points)) :])]
    if name == "rotating":
        turn = Rotation.from_euler("z", strength, degrees=True).as_matrix()
        points[:, :3] = points[:, :3] @ torch.tensor(turn).to(points).T
    if name == "scaling":
        points[:, :3] *= strength
    sites, features = audit.backbone.maps(Scene.of(points, audit.config))[audit.config.cut]

    def noise(count: int) -> torch.Tensor:
        drawn = torch.tensor(rng.normal(size=(count, features.shape[1]))).to(features)
        return strength * features.std() * drawn

    if name == "noise on active sites":
        return Map(sites, features + noise(len(sites)))
    if name == "noise on empty sites":
        every = Sites(torch.arange(int(np.prod(sites.shape))).to(sites.keys), sites.shape)
        return Map(every, noise(len(every)).index_put((sites.keys,), features))
    return Map(sites, features)
