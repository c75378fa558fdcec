"""One function for each section of the notebook. Accuracies and shares are in percent."""

import math
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.papers.unlearnable_examples import method, poisons, probing
from trustbook.papers.unlearnable_examples.benchmark import (
    SURROGATE,
    at_equal_loss,
    poisoned,
    versions,
    watch,
)
from trustbook.papers.unlearnable_examples.inputs import CLASSES, Examples, Inputs
from trustbook.papers.unlearnable_examples.learner import BATCH, Learner
from trustbook.papers.unlearnable_examples.method import Distance, Learnability, Threshold

EQUAL_LOSS, MATCHED = "clean, equal loss", "LSP"
LOW_LOSS = 0.01
SHOWN, PLANE, TINY = (0, 1, 9), 25, 1e-7


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """A few images from each version of the data, and what a network learns from it."""
    config, (train, test) = inputs.config, inputs.split(seed)

    def trained(data: Examples, start: int) -> Learner:
        learner = Learner(config, data, start)
        learner.learn(data, config.epochs)
        return learner

    made = {"clean": train, **poisoned(inputs, trained(train, seed + SURROGATE), seed)}
    rows = [
        {"arm": arm, "accuracy": trained(own, seed).accuracy(test)} for arm, own in made.items()
    ]
    shown = [int((train.y == label).int().argmax()) for label in SHOWN]
    return Outcome(rows, {arm: own.x[shown, 0].cpu().numpy() for arm, own in made.items()})


def benchmark(
    inputs: Inputs,
    seed: int,
    *,
    learnability: Learnability = method.learnability,
    threshold: Threshold = method.threshold,
    distance: Distance = method.distance,
) -> Outcome:
    """One row for each version of the data. The victims all start from the same weights."""
    config, (train, test) = inputs.config, inputs.split(seed)
    starts = {"clean": seed, "clean again": seed + SURROGATE}
    traces = {
        k: watch(Learner(config, train, own), train, config, learnability)
        for k, own in starts.items()
    }
    for arm, data in versions(inputs, traces["clean again"].learner, seed):
        traces[arm] = watch(Learner(config, data, seed), data, config, learnability)
    goals = traces[MATCHED].losses
    traces[EQUAL_LOSS] = at_equal_loss(
        Learner(config, train, seed), train, goals, config, learnability
    )
    clean, rows = traces["clean"].sal, []
    beta = threshold(clean)
    # The control runs out of patience before the lowest losses, so compare it on the others.
    falling = np.argsort(-goals)
    reached = traces[EQUAL_LOSS].losses <= goals[falling]
    shared = {EQUAL_LOSS: np.flatnonzero(reached), MATCHED: falling[reached]}
    for arm, trace in traces.items():
        finite = np.isfinite(trace.losses).all()
        logs = {"loss": np.log10(trace.losses), "sal": np.log10(trace.sal.clip(min=1e-12))}
        rows.append(
            {
                "arm": arm,
                "accuracy": trace.learner.accuracy(test),
                "ud": distance(trace.sal, clean, beta) if finite else np.nan,
                **{f"log_{name}": own.mean() for name, own in logs.items()},
            }
        )
        if arm in shared:
            for name, own in logs.items():
                rows[-1][f"shared_{name}"] = own[shared[arm]].mean() if reached.any() else np.nan
    return Outcome(rows, {arm: own.sal for arm, own in traces.items()} | {"beta": np.array(beta)})


@seeds_shifted_by(500)
def one_loss(
    inputs: Inputs, seed: int, *, learnability: Learnability = method.learnability
) -> Outcome:
    """On other seeds: SAL where a clean run's loss gets low, and LSP's at exactly that loss."""
    config = inputs.config.model_copy(update={"probe_every": 1})
    train, _ = inputs.split(seed)
    data = poisons.separable(train, config.pattern_size / 255, seed)
    ours = watch(Learner(config, data, seed), data, config, learnability)
    goal = np.array([LOW_LOSS])
    clean = at_equal_loss(Learner(config, train, seed), train, goal, config, learnability)
    rising, loss = np.argsort(ours.losses), np.log10(clean.losses[0])
    curve = np.log10(ours.losses[rising]), np.log10(ours.sal[rising].clip(min=1e-12)).mean(axis=1)
    found = {
        MATCHED: np.interp(loss, *curve, left=np.nan, right=np.nan),
        EQUAL_LOSS: np.log10(clean.sal).mean(),
    }
    return Outcome([{"arm": arm, "log_loss": loss, "log_sal": own} for arm, own in found.items()])


def identities(
    inputs: Inputs,
    seed: int,
    *,
    learnability: Learnability = method.learnability,
    threshold: Threshold = method.threshold,
    distance: Distance = method.distance,
) -> Outcome:
    """SAL against what calculus says of it, in float64, on a briefly trained small network."""
    config, train = inputs.config, inputs.split(seed)[0]
    learner = Learner(config, train, seed, "small")
    learner.learn(train, 2)
    some, model = train[: config.probe_images], learner.model.cpu().double()
    data, rows, found = Examples(some.x.cpu().double(), some.y.cpu()), [], []
    for loss, weight in probing.layer_losses(model, data):
        slope = torch.autograd.grad(loss(weight.requires_grad_()), weight)[0].norm()
        weight = weight.detach()
        for arm, epsilon in {"tiny radius": TINY, "usual radius": config.epsilon}.items():
            value = learnability(loss, weight, epsilon, config.ascent_steps)
            rows.append(
                {"arm": arm, "error": (value / (epsilon * weight.norm() * slope)).item() - 1}
            )
        found.append(value)
        official = probing.by_plain_steps(loss, weight, config.epsilon)
        rows.append({"arm": "estimators", "ours": value, "official": official})
    rows += _loss_bound(model(data.x).detach(), data.y, np.random.default_rng(seed))
    own = np.array([found])
    rows.append({"arm": "itself", "error": distance(own, own, threshold(own)) - 1})
    return Outcome(rows)


def paths(inputs: Inputs, seed: int) -> Outcome:
    """A linear classifier's weights, step by step, on clean data and on three other versions."""
    config, train = inputs.config, inputs.split(seed)[0]

    def walk(data: Examples) -> Tensor:
        learner = Learner(config, data, seed, "linear")
        (weight,) = learner.model.parameters()
        places = [weight.detach().flatten().clone()]
        for batch in learner.batches(config.epochs * math.ceil(len(data) / BATCH)):
            learner.step(data[batch])
            places.append(weight.detach().flatten().clone())
        return torch.stack(places)

    clean, marked, rows = walk(train), poisons.one_pixel(train), []
    others = {
        "OPS": walk(marked),
        "LSP": walk(poisons.separable(train, config.pattern_size / 255, seed)),
        "random noise": walk(poisons.random_noise(train, config.bound / 255, seed)),
    }
    for arm, own in others.items():
        apart = (own - clean).square().mean(dim=0).sort(descending=True).values
        carried = 100 * apart.cumsum(dim=0) / apart.sum()
        shares = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)
        rows += [
            {"arm": arm, "weights": 100 * s, "carried": carried[round(s * len(apart)) - 1].item()}
            for s in shares
        ]
    return Outcome(rows, _plane({"clean": clean, "OPS": others["OPS"]}, marked))


def cross_task(inputs: Inputs, seed: int) -> Outcome:
    """One network names each garment and draws its silhouette, from the same pixels."""
    config, (train, test) = inputs.config, (own.with_silhouettes() for own in inputs.split(seed))
    assert train.masks is not None and test.masks is not None
    truth = test.masks.bool()

    def overlap(drawn: Tensor) -> float:
        return 100 * ((drawn & truth).sum() / (drawn | truth).sum()).item()

    made = {
        "clean": train,
        "EM": poisons.error_minimising(train, config, seed + SURROGATE),
        "LSP": poisons.separable(train, config.pattern_size / 255, seed),
        "OPS": poisons.one_pixel(train),
    }
    average = train.masks.mean(dim=0) > 0.5
    rows: list[Row] = [
        {"arm": "no learning", "accuracy": 100 / CLASSES, "overlap": overlap(average)}
    ]
    for arm, data in made.items():
        learner = Learner(config, data, seed)
        learner.learn(data, config.epochs)
        drawn = learner.outputs(test)[:, CLASSES:] > 0
        rows.append({"arm": arm, "accuracy": learner.accuracy(test), "overlap": overlap(drawn)})
    return Outcome(rows)


def _loss_bound(logits: Tensor, labels: Tensor, rng: np.random.Generator) -> list[Row]:
    """For each image: how far its change of loss exceeds the bound, and half that bound."""
    worst, before = (
        1 - 2 * F.one_hot(labels, CLASSES),
        F.cross_entropy(logits, labels, reduction="none"),
    )
    rows = []
    for c, move in product(
        (0.1, 1, 3), (worst, -worst, torch.tensor(rng.uniform(-1, 1, logits.shape)))
    ):
        change = (F.cross_entropy(logits + c * move, labels, reduction="none") - before).abs()
        for arm, exponent in {"bound": 2 * c, "half the exponent": c}.items():
            rows.append(
                {"arm": arm, "error": max(0, (change - math.expm1(exponent) * before).max().item())}
            )
    return rows


def _plane(walks: dict[str, Tensor], data: Examples) -> dict[str, np.ndarray]:
    """The walks, and the loss on `data`, in the plane through their start and their two ends."""
    start = walks["clean"][0]
    axes, lengths = torch.linalg.qr(torch.stack([own[-1] - start for own in walks.values()], dim=1))
    axes = axes * lengths.diagonal().sign()
    found = {name: (own - start) @ axes for name, own in walks.items()}
    size = torch.cat(list(found.values())).amax(dim=0)
    across, up = (torch.linspace(-0.15, 1.2, PLANE).to(size) * own for own in size)
    base, right, above = (data.x.flatten(1) @ w.view(CLASSES, -1).T for w in (start, *axes.T))
    losses = torch.stack([data.loss(base + a * right + b * above) for b in up for a in across])
    found |= {"across": across, "up": up, "losses": losses.view(PLANE, PLANE)}
    return {name: own.cpu().numpy() for name, own in found.items()}
