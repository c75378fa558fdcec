"""One function for each section of the notebook."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from trustbook.data.datasets.photographs import square
from trustbook.measuring.arms import compares
from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.papers.securegs import measures, method
from trustbook.papers.securegs.arms import CLEAN, HIDER, OURS, SLOWING, STRONGER, Arm, main_arms
from trustbook.papers.securegs.bits import Message
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.fidelity import score
from trustbook.papers.securegs.hider import Hider, train_hider
from trustbook.papers.securegs.identities import against_all_pairs as against_all_pairs
from trustbook.papers.securegs.identities import public_file as public_file
from trustbook.papers.securegs.inputs import Inputs
from trustbook.papers.securegs.leakage import Inspector, idle
from trustbook.papers.securegs.measures import OWN, UNRELATED, as_bytes
from trustbook.papers.securegs.method import (
    Accumulate,
    HiddenCentres,
    SecretRegion,
    Steps,
    Thresholds,
)
from trustbook.papers.securegs.rasteriser import render
from trustbook.papers.securegs.scenes import IN_THE_OPEN, SUNK, SceneSetup, Views
from trustbook.papers.securegs.training import Model, Plan, train

FRAMES, IMAGE_WEIGHT, SHOWN_OPACITY = 24, 0.1, 0.15
FRESH = 2000  # clear of the seeds on which these claims have been judged before


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """One model at twice the usual resolution, and a turn round it."""
    usual = inputs.config
    finer = {"side": min(2 * usual.side, max(usual.side, 256)), "tau": usual.tau / 2}
    config = usual.model_copy(update=finer | {"steps": 3 * usual.steps // 2})
    setup = inputs.setup(seed, config)
    secret = setup.secrets[IN_THE_OPEN]
    model = train(setup.cover, Plan(secret.train, config.secret_weight), config, seed, Steps())
    ring = [
        Camera.on_ring(setup.facing + 2 * np.pi * i / FRAMES, config.side) for i in range(FRAMES)
    ]
    exhibits = {"anchors": setup.turned_back(model.positions).astype(np.float16)}
    for part, subject in {"cover": setup.cover, "secret": secret}.items():
        own = model.decoders[part](model.anchors, ring[0])
        shown = own.opacities > SHOWN_OPACITY
        exhibits[part] = np.stack([as_bytes(model.draw(part, camera)) for camera in ring])
        exhibits[f"true {part}"] = as_bytes(render(subject.gaussians, ring[0]))
        exhibits[f"{part} centres"] = setup.turned_back(own.centres[shown]).astype(np.float16)
        exhibits[f"{part} colours"] = as_bytes(own.colours[shown])
    row = {"anchors": len(model.positions), **measures.fidelity(model, setup, secret)}
    return Outcome([row], exhibits)


@seeds_shifted_by(FRESH)
def against_hider(
    inputs: Inputs,
    seed: int,
    *,
    hidden_centres: HiddenCentres = method.hidden_centres,
    accumulate: Accumulate = method.accumulate,
    secret_region: SecretRegion = method.secret_region,
    thresholds: Thresholds = method.thresholds,
) -> Outcome:
    """At the paper's scene level: the secret is the cover with the object in it."""
    config, setup = inputs.config, inputs.setup(seed)
    steps, secret = Steps(hidden_centres, accumulate, secret_region, thresholds), setup.both
    models: dict[str, Model | Hider] = {
        OURS: train(setup.cover, Plan(secret.train, config.secret_weight), config, seed, steps),
        HIDER: train_hider(setup.cover, secret.train, config, seed),
    }
    camera, inspector = Camera.on_ring(setup.facing, config.side), _inspector(setup, seed)
    without_object = {
        "blank": score(partial(render, setup.cover.gaussians), secret.test),
        "cover_leakage": inspector.leakage(setup.cover.gaussians.centres.cpu().numpy()),
    }
    rows = list[Row]()
    exhibits = {
        f"truth {part}": as_bytes(render(own.gaussians, camera))
        for part, own in {"cover": setup.cover, "secret": secret}.items()
    }
    for arm, model in models.items():
        leakage = inspector.leakage(model.positions.cpu().numpy())
        found = measures.fidelity(model, setup, secret) | measures.costs(model, camera)
        rows.append({"arm": arm, **found, "leakage": leakage, **without_object})
        exhibits |= {f"{arm} {part}": as_bytes(model.draw(part, camera)) for part in model.decoders}
    return Outcome(rows, exhibits)


@seeds_shifted_by(FRESH)
@compares(main_arms)
def hiding(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    hidden_centres: HiddenCentres = method.hidden_centres,
    accumulate: Accumulate = method.accumulate,
    secret_region: SecretRegion = method.secret_region,
    thresholds: Thresholds = method.thresholds,
) -> Outcome:
    """At the paper's object level: the secret is the object alone, on black."""
    setup, usual = inputs.setup(seed), Steps(hidden_centres, accumulate, secret_region, thresholds)
    rows, models = list[Row](), dict[tuple[str, str], Model]()
    exhibits = {k: _side_view(setup, own.gaussians.centres) for k, own in setup.secrets.items()}
    for arm in arms or main_arms(inputs.config):
        config, steps = arm.config(inputs.config), arm.steps(usual)
        clean = None if arm.hides else train(setup.cover, Plan(), config, seed, steps)
        for place in arm.places:
            plan = Plan(setup.secrets[place].train, config.secret_weight)
            model = models[arm.name, place] = clean or train(setup.cover, plan, config, seed, steps)
            unused = idle(model, setup.cover.train.cameras)
            found = measures.inspection(model, unused, setup, place, _inspector(setup, seed, place))
            rows.append(arm.label | {"part": "inspection", "place": place} | found)
            exhibits[f"{place}: {arm.name}"] = np.c_[_side_view(setup, model.positions), unused]
    if not arms:
        rows += _controls(
            {arm: own for (arm, at), own in models.items() if at == SUNK}, setup, seed
        )
    return Outcome(rows, exhibits)


def _controls(models: dict[str, Model], setup: SceneSetup, seed: int) -> list[Row]:
    """Those that are made from the trained models of the sunk secret."""
    rng, inspector = np.random.default_rng([seed, 3]), _inspector(setup, seed, SUNK)
    rows = measures.wrong_anchors(models[OURS], models[CLEAN], setup.secrets[SUNK].test, rng)[0]
    rows += measures.pruning(models[OURS], setup, rng)
    return rows + [
        measures.decoys(models[SLOWING], models[arm], inspector, rng) | {"matching": arm}
        for arm in (OURS, STRONGER)
    ]


def _inspector(setup: SceneSetup, seed: int, place: str = IN_THE_OPEN) -> Inspector:
    """With the same probes for every arm."""
    surface = setup.secrets[place].gaussians.centres.cpu().numpy()
    return Inspector(surface, np.random.default_rng([seed, 4]))


def _side_view(setup: SceneSetup, points: torch.Tensor) -> NDArray:
    return setup.turned_back(points)[:, ::2].astype(np.float16)


@seeds_shifted_by(FRESH)
def payloads(
    inputs: Inputs,
    seed: int,
    *,
    hidden_centres: HiddenCentres = method.hidden_centres,
    accumulate: Accumulate = method.accumulate,
    secret_region: SecretRegion = method.secret_region,
    thresholds: Thresholds = method.thresholds,
) -> Outcome:
    """One scene holds a photograph, seen from one private camera, and two messages."""
    config, setup, rng = inputs.config, inputs.setup(seed), np.random.default_rng([seed, 3])
    steps = Steps(hidden_centres, accumulate, secret_region, thresholds)
    photograph = torch.tensor(square(Image.fromarray(inputs.photograph), config.side) / 255)
    secret = Views(
        [Camera.on_ring(setup.facing, config.side, 1.3)], [photograph.float().to(inputs.device)]
    )
    messages = {
        "learnt reader": Message(seed, learn=True),
        "random key": Message(seed, learn=False),
    }
    plan = Plan(secret, IMAGE_WEIGHT, list(messages.values()))
    model = train(setup.cover, plan, config, seed, steps)
    other = train(setup.cover, Plan(), config, seed + 1, steps)
    rows, exhibits = measures.wrong_anchors(model, other, secret, rng)
    sources = {OWN: model.anchors["features"], UNRELATED: other.anchors["features"]}
    rows += [
        {"part": "bits", "reader": reader, "arm": arm, "accuracy": message.accuracy(features)}
        for reader, message in messages.items()
        for arm, features in (sources | {"zeros": 0 * sources[OWN]}).items()
    ]
    rows += [
        {
            "part": "fidelity",
            "arm": arm,
            "cover": score(partial(own.draw, "cover"), setup.cover.test),
        }
        for arm, own in {OURS: model, CLEAN: other}.items()
    ]
    return Outcome(rows, exhibits | {"the photograph": as_bytes(photograph)})
