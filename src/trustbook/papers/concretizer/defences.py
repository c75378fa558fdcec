"""What the owner of a scan can do before releasing its features, and what that costs."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from trustbook.measuring.experiment import Row
from trustbook.papers.concretizer.attacks import Audit, Restore
from trustbook.papers.concretizer.backbone import Map, obstacles
from trustbook.papers.concretizer.scenes import Scene
from trustbook.papers.concretizer.sparse import Sites

NOISES = ("noise on active sites", "noise on empty sites", "noise everywhere")
STRENGTHS = {
    **dict.fromkeys(NOISES, (0.25, 1, 2, 4)),  # in deviations of the features
    "dropping points": (75, 85, 95),  # percent
    "rotating": (1, 3, 5),  # the most degrees, either way
    "scaling": (2, 6, 10),  # the most percent, either way
}


def defended(audit: Audit, restore: Restore, seed: int) -> list[Row]:
    """The attack is not retrained. Both scores are against the scene as it really was."""
    config, rng, rows = audit.config, np.random.default_rng([seed, 1]), []
    wanted = [obstacles(scene, config) for scene in audit.scenes]
    guessing = _utility([own[-1].sites.keys for own in audit.test], wanted)
    clean = [own[config.cut] for own in audit.test]
    settings = [("none", 0.0), *((name, x) for name, own in STRENGTHS.items() for x in own)]
    for name, strength in settings:
        if name == "none":
            maps = clean
        elif name in NOISES:
            maps = [noisy(own, name, strength, rng) for own in clean]
        else:
            changed = (disturbed(own.points, name, strength, rng) for own in audit.scenes)
            scenes = (Scene.of(own, config).to(wanted[0].device) for own in changed)
            maps = [audit.maps(own)[config.cut] for own in scenes]
        answers = [audit.backbone.finish(own, config.cut) for own in maps]
        utility = _utility([sites.keys[logits > 0] for sites, logits in answers], wanted)
        owner = {"arm": name, "strength": strength, "utility": utility, "guessing": guessing}
        rows.append(owner | audit.score(list(map(restore, maps))))
    return rows


def disturbed(points: Tensor, name: str, strength: float, rng: np.random.Generator) -> Tensor:
    if name == "dropping points":
        kept = max(1, round(len(points) * (1 - strength / 100)))
        return points[torch.tensor(rng.permutation(len(points))[:kept])]
    amount = rng.uniform(-strength, strength)
    if name == "rotating":
        matrix = Rotation.from_euler("z", amount, degrees=True).as_matrix()
    else:
        matrix = (1 + amount / 100) * np.eye(3)
    return torch.cat([points[:, :3] @ torch.tensor(matrix.T).to(points), points[:, 3:]], dim=1)


def noisy(released: Map, name: str, strength: float, rng: np.random.Generator) -> Map:
    """Noise in an empty cell makes it an active site."""
    sites, features = released

    def noise(count: int) -> Tensor:
        drawn = torch.tensor(rng.normal(size=(count, features.shape[1]))).to(features)
        return strength * features.std() * drawn

    active = features if name == "noise on empty sites" else features + noise(len(sites))
    if name == "noise on active sites":
        return Map(sites, active)
    every = Sites(torch.arange(int(np.prod(sites.shape))).to(sites.keys), sites.shape)
    return Map(every, noise(len(every)).index_put((sites.keys,), active))


def _utility(found: Sequence[Tensor], wanted: Sequence[Tensor]) -> float:
    """The F1, in percent, of the cells that are said to hold an obstacle."""
    hits = sum(int(torch.isin(a, b).sum()) for a, b in zip(found, wanted, strict=True))
    return 200 * hits / max(1, sum(map(len, [*found, *wanted])))
