"""What we measure of trained models. Fidelity is PSNR in dB, on held-out views."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.measuring.experiment import Row
from trustbook.papers.securegs.arms import DECOYS
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.density import rows_of
from trustbook.papers.securegs.fidelity import psnr, score, ssim
from trustbook.papers.securegs.hider import Hider
from trustbook.papers.securegs.leakage import Inspector
from trustbook.papers.securegs.scenes import SUNK, SceneSetup, Subject, Views
from trustbook.papers.securegs.training import Model

OWN, SHUFFLED, UNRELATED = "its own anchors", "features shuffled", "another scene"
PRUNED, SHARES = "pruned at random", (0, 0.05, 0.15, 0.2, 0.5)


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
    quickest = min(milliseconds() for _ in range(10))
    return {"points": len(model.positions), **sizes, "milliseconds": quickest}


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


def pruning(model: Model, setup: SceneSetup, rng: np.random.Generator) -> list[Row]:
    secret, order = setup.secrets[SUNK], torch.tensor(rng.permutation(len(model.positions)))
    label: Row = {"part": "pruning", "arm": PRUNED, "blank": blank(secret)}
    return [
        label
        | {"removed": 100 * share}
        | fidelity(_keeping(model, order[round(share * len(order)) :]), setup, secret)
        for share in SHARES
    ]


def inspection(
    model: Model, idle: NDArray, setup: SceneSetup, place: str, inspector: Inspector
) -> Row:
    """What the anchors give away, and what deleting the idle ones does to both scenes."""
    secret, positions = setup.secrets[place], model.positions.cpu().numpy()
    swept = fidelity(_keeping(model, torch.tensor(~idle)), setup, secret)
    return {
        **fidelity(model, setup, secret),
        **{f"swept_{part}": swept[part] for part in model.decoders},
        "blank": blank(secret),
        "anchors": len(positions),
        "idle": int(idle.sum()),
        "in_box": int(inspector.inside(positions).sum()),
        "leakage": inspector.leakage(positions),
        "idle_leakage": inspector.leakage(positions[idle]),
    }


def decoys(model: Model, rival: Model, inspector: Inspector, rng: np.random.Generator) -> Row:
    """With anchors scattered in the secret's box, until it has as many there as the rival."""
    own, wanted = (each.positions.cpu().numpy() for each in (model, rival))
    extra = max(0, inspector.inside(wanted).sum() - inspector.inside(own).sum())
    cloud = np.concatenate([own, inspector.scatter(extra, rng)])
    found = {"in_box": int(inspector.inside(cloud).sum()), "leakage": inspector.leakage(cloud)}
    return {"part": "decoys", "arm": DECOYS, "place": SUNK, **found}


def _keeping(model: Model, rows: Tensor) -> Model:
    return replace(model, anchors=rows_of(model.anchors, rows))


def as_bytes(image: Tensor) -> NDArray:
    return (255 * image.nan_to_num().clamp(0, 1)).round().byte().cpu().numpy()
