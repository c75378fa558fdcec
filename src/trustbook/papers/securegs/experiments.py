"""One function for each section of the notebook."""

from functools import partial

import numpy as np
import torch
from PIL import Image

from trustbook.data.datasets.photographs import square
from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.papers.securegs import measures, method
from trustbook.papers.securegs.bits import Message
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.fidelity import score
from trustbook.papers.securegs.hider import Hider, train_hider
from trustbook.papers.securegs.identities import against_all_pairs as against_all_pairs
from trustbook.papers.securegs.identities import public_file as public_file
from trustbook.papers.securegs.inputs import Inputs
from trustbook.papers.securegs.measures import CLEAN, HIDER, NO_RDO, OURS, OWN, UNRELATED
from trustbook.papers.securegs.method import HiddenCentres, SecretRegion, Steps, Thresholds
from trustbook.papers.securegs.rasteriser import render
from trustbook.papers.securegs.scenes import SUNK, Views
from trustbook.papers.securegs.training import Model, Plan, train

FRAMES, IMAGE_WEIGHT = 24, 0.1


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """One model at twice the usual resolution, and a turn round it."""
    usual = inputs.config
    finer = {"side": min(2 * usual.side, max(usual.side, 256)), "tau": usual.tau / 3}
    finer["secret_tau"] = usual.secret_tau / 3
    config = usual.model_copy(update=finer | {"steps": 7 * usual.steps // 4})
    setup = inputs.setup(seed, config)
    secret = setup.secrets[SUNK]
    model = train(setup.cover, Plan(secret.train, config.secret_weight), config, seed, Steps())
    ring = [
        Camera.on_ring(setup.facing + 2 * np.pi * i / FRAMES, config.side) for i in range(FRAMES)
    ]
    exhibits = {"anchors": setup.from_the_side(model.anchors["positions"])}
    for part, subject in {"cover": setup.cover, "secret": secret}.items():
        own = model.decoders[part](model.anchors, ring[0])
        exhibits[part] = np.stack([measures.as_bytes(model.draw(part, camera)) for camera in ring])
        exhibits[f"true {part}"] = measures.as_bytes(render(subject.gaussians, ring[0]))
        exhibits[f"{part} centres"] = setup.from_the_side(own.centres)
        exhibits[f"{part} colours"] = (
            torch.cat([own.colours, own.opacities[:, None].relu()], 1).cpu().numpy()
        )
    return Outcome(
        [{"anchors": len(exhibits["anchors"]), **measures.fidelity(model, setup, secret)}], exhibits
    )


def hiding(
    inputs: Inputs,
    seed: int,
    *,
    hidden_centres: HiddenCentres = method.hidden_centres,
    secret_region: SecretRegion = method.secret_region,
    thresholds: Thresholds = method.thresholds,
) -> Outcome:
    """The secret in both places, with and without RDO. The rivals have the sunk one."""
    config, setup, rng = inputs.config, inputs.setup(seed), np.random.default_rng([seed, 3])
    trained = partial(
        train,
        setup.cover,
        config=config,
        seed=seed,
        steps=Steps(hidden_centres, secret_region, thresholds),
    )
    models = {
        place: {
            arm: trained(Plan(secret.train, config.secret_weight, region_aware=arm == OURS))
            for arm in (OURS, NO_RDO)
        }
        for place, secret in setup.secrets.items()
    }
    ours, secret = models[SUNK][OURS], setup.secrets[SUNK]
    clean = trained(Plan(counts=ours.counts))
    counts = [config.offsets * count for count in (ours.counts[0], *ours.counts)]
    hider = train_hider(setup.cover, secret.train, counts, config, seed)

    rows, camera = list[Row](), Camera.on_ring(setup.facing, config.side)
    exhibits = {
        f"truth {k}": measures.as_bytes(render(own.gaussians, camera))
        for k, own in {"cover": setup.cover, "secret": secret}.items()
    }
    rivals: dict[str, Model | Hider] = {CLEAN: clean, **models[SUNK], HIDER: hider}
    for arm, model in rivals.items():
        rows.append(
            {
                "part": "fidelity",
                "arm": arm,
                **measures.fidelity(model, setup, secret),
                **measures.costs(model, camera),
            }
        )
        exhibits |= {
            f"{arm} {part}": measures.as_bytes(model.draw(part, camera)) for part in model.decoders
        }
    rows += measures.wrong_anchors(ours, clean, secret.test, rng)[0]
    rows += measures.pruning({OURS: ours, HIDER: hider}, setup, rng)
    for place, pair in models.items():
        found, clouds = measures.inspection({CLEAN: clean, **pair}, setup, place, rng)
        rows, exhibits = rows + found, exhibits | clouds
    return Outcome(rows, exhibits)


@seeds_shifted_by(500)
def rematch(
    inputs: Inputs,
    seed: int,
    *,
    hidden_centres: HiddenCentres = method.hidden_centres,
    secret_region: SecretRegion = method.secret_region,
    thresholds: Thresholds = method.thresholds,
) -> Outcome:
    """The sunk secret on other seeds, with RDO at its tuned strength."""
    steps = Steps(hidden_centres, secret_region, thresholds)
    config = inputs.config.model_copy(update={"r_down": inputs.config.tuned_r_down})
    setup = inputs.setup(seed)
    trained = partial(train, setup.cover, config=config, seed=seed, steps=steps)
    secret = setup.secrets[SUNK]
    models = {
        arm: trained(Plan(secret.train, config.secret_weight, region_aware=arm == OURS))
        for arm in (OURS, NO_RDO)
    }
    models[CLEAN] = trained(Plan(counts=models[OURS].counts))
    rows = [
        {"part": "fidelity", "arm": arm, "anchors": own.counts[-1], "blank": measures.blank(secret)}
        | measures.fidelity(own, setup, secret)
        for arm, own in models.items()
    ]
    return Outcome(rows + measures.inspection(models, setup, SUNK, np.random.default_rng(seed))[0])


def payloads(
    inputs: Inputs, seed: int, *, hidden_centres: HiddenCentres = method.hidden_centres
) -> Outcome:
    """One scene holds a photograph, seen from one private camera, and two messages."""
    config, setup, rng = inputs.config, inputs.setup(seed), np.random.default_rng([seed, 3])
    photograph = torch.tensor(square(Image.fromarray(inputs.photograph), config.side) / 255)
    secret = Views(
        [Camera.on_ring(setup.facing, config.side, 1.3)], [photograph.float().to(inputs.device)]
    )
    messages = {
        "learnt reader": Message(seed, learn=True),
        "random key": Message(seed, learn=False),
    }
    plan = Plan(secret, IMAGE_WEIGHT, list(messages.values()))
    model = train(setup.cover, plan, config, seed, Steps(hidden_centres))
    other = train(setup.cover, Plan(counts=model.counts), config, seed + 1, Steps())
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
    return Outcome(rows, exhibits | {"the photograph": measures.as_bytes(photograph)})
