"""What we measure of trained models. Fidelity is PSNR in dB, on held-out views."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.measuring.experiment import Row
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.density import rows_of
from trustbook.papers.securegs.fidelity import psnr, score, ssim
from trustbook.papers.securegs.hider import Hider
from trustbook.papers.securegs.leakage import Inspector, idle
from trustbook.papers.securegs.scenes import SUNK, SceneSetup, Subject, Views
from trustbook.papers.securegs.training import Model

OURS, NO_RDO, HIDER, CLEAN, DECOYS = (
    "SecureGS",
    "without RDO",
    "GS-Hider",
    "no secret",
    "random decoys",
)
OWN, SHUFFLED, UNRELATED = "its own anchors", "features shuffled", "another scene"
SHARES = (0, 0.1, 0.2, 0.3, 0.5)


def fidelity(model: Model | Hider, setup: SceneSetup, secret: Subject) -> Row:
    views = {"cover": setup.cover.test, "secret": secret.test}
    return {
        part + ending: score(partial(model.draw, part), views[part], measure)
        for part in model.decoders
        for ending, measure in {"": psnr, "_ssim": ssim}.items()
    }


def blank(secret: Subject) -> float:
    """The fidelity of a black image, which is what a model that learnt nothing draws."""
    return score(lambda _: torch.zeros_like(secret.test.images[0]), secret.test)


def costs(model: Model | Hider, camera: Camera) -> Row:
    """Of the public parts, in float32, and of the quickest of several renders of the cover."""

    def milliseconds() -> float:
        started = time.perf_counter()
        model.draw("cover", camera).cpu()
        return 1000 * (time.perf_counter() - started)

    table = model.anchors if isinstance(model, Model) else model.table
    parts = {"table_kb": table.values(), "decoder_kb": model.decoders["cover"].parameters()}
    sizes = {name: 4 * sum(x.numel() for x in own) / 1000 for name, own in parts.items()}
    return {**sizes, "milliseconds": min(milliseconds() for _ in range(10))}


def wrong_anchors(
    model: Model, other: Model, secret: Views, rng: np.random.Generator
) -> tuple[list[Row], dict[str, NDArray]]:
    """The private decoder, given the right anchors and two kinds of wrong ones."""
    features = model.anchors["features"]
    shuffled = model.anchors | {"features": features[rng.permutation(len(features))]}
    given = {OWN: model.anchors, SHUFFLED: shuffled, UNRELATED: other.anchors}
    draws = {arm: partial(replace(model, anchors=own).draw, "secret") for arm, own in given.items()}
    rows = [
        {"part": "key", "arm": arm, "secret": score(draw, secret)} for arm, draw in draws.items()
    ]
    return rows, {arm: as_bytes(draw(secret.cameras[0])) for arm, draw in draws.items()}


def pruning(
    models: dict[str, Model | Hider], setup: SceneSetup, rng: np.random.Generator
) -> list[Row]:
    secret, rows = setup.secrets[SUNK], []
    black = blank(secret)
    for arm, model in models.items():
        table = model.anchors if isinstance(model, Model) else model.table
        order = torch.tensor(rng.permutation(len(table["features"])))
        for share in SHARES:
            kept = rows_of(table, order[round(share * len(order)) :])
            left = (
                replace(model, anchors=kept)
                if isinstance(model, Model)
                else replace(model, table=kept)
            )
            row = {"part": "pruning", "arm": arm, "removed": 100 * share, "blank": black}
            rows.append(row | fidelity(left, setup, secret))
    return rows


def inspection(
    models: dict[str, Model], setup: SceneSetup, place: str, rng: np.random.Generator
) -> tuple[list[Row], dict[str, NDArray]]:
    """What the anchors give away, and what deleting the idle ones does to both scenes."""
    secret = setup.secrets[place]
    inspector = Inspector(secret.gaussians.centres.cpu().numpy(), rng)
    clouds = {arm: own.anchors["positions"].cpu().numpy() for arm, own in models.items()}
    unused = {arm: idle(own, setup.cover.train.cameras) for arm, own in models.items()}
    extra = max(0, inspector.inside(clouds[OURS]).sum() - inspector.inside(clouds[NO_RDO]).sum())
    clouds[DECOYS] = np.concatenate([clouds[NO_RDO], inspector.scatter(extra, rng)])
    rows = [
        {
            "part": "leakage",
            "place": place,
            "arm": arm,
            "leakage": inspector.leakage(own),
            "in_box": int(inspector.inside(own).sum()),
        }
        for arm, own in clouds.items()
    ]
    idle_only = inspector.leakage(clouds[OURS][unused[OURS]])
    rows.append({"part": "idle", "place": place, "arm": OURS, "leakage": idle_only})
    ours = models[OURS]
    swept = replace(ours, anchors=rows_of(ours.anchors, torch.tensor(~unused[OURS])))
    rows += [
        {"part": "sweep", "place": place, "arm": arm, **fidelity(own, setup, secret)}
        for arm, own in {"as it is": ours, "idle anchors deleted": swept}.items()
    ]
    exhibits = {
        f"{place}: {arm}": np.c_[setup.from_the_side(own.anchors["positions"]), unused[arm]]
        for arm, own in models.items()
    }
    return rows, exhibits | {place: setup.from_the_side(secret.gaussians.centres)}


def as_bytes(image: Tensor) -> NDArray:
    return (255 * image.nan_to_num().clamp(0, 1)).round().byte().cpu().numpy()
