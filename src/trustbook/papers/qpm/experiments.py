"""One function for each section of the notebook. Accuracies and metrics are in percent."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.measuring.arms import compares
from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.measuring.resume import experiment_checkpoints
from trustbook.papers.qpm import method
from trustbook.papers.qpm.arms import DENSE, USUAL, Arm, benchmark_arms, usual_qpm
from trustbook.papers.qpm.classifier import maps_in_turn, maps_of
from trustbook.papers.qpm.constants import Candidates
from trustbook.papers.qpm.explanations import explanations, sharing
from trustbook.papers.qpm.inputs import Inputs
from trustbook.papers.qpm.interpretability import interpretability
from trustbook.papers.qpm.method import (
    Affinities,
    DiversityLoss,
    Localities,
    Sid,
    Similarities,
    Steps,
)
from trustbook.papers.qpm.pipeline import Pipeline
from trustbook.papers.qpm.program import Problem, best_by_enumeration, heuristic, solve

SHIFT = 500
FEW_CLASSES, FEW_FEATURES, FEW_PER_CLASS, SHORTLIST, GAP = 10, 12, 3, 64, 1e-3


@seeds_shifted_by(SHIFT)
def first_look(inputs: Inputs, seed: int) -> Outcome:
    """One QPM for each size of pool, and the images on which the usual one is explained."""
    config, rows = inputs.config, list[Row]()
    pipeline = Pipeline(inputs, seed, config.beta, method.diversity_loss)
    small, usual, shown = config.small_pool, config.features, dict[str, NDArray]()
    larger = (min(times * usual, 200, len(pipeline.candidates.alive)) for times in (2, 4))
    for pool in sorted({small, (small + usual) // 2, usual, *larger}):
        model, before = pipeline.sparse(usual_qpm(config).but(features=pool), Steps())
        rows.append({"features": pool, "untuned": before, "accuracy": pipeline.accuracy(model)})
        counts = sharing(model, inputs.photographs)
        shown |= {f"{name} {pool}": own for name, own in counts.items()}
        if pool == usual:
            shown |= explanations(model, pipeline.test, inputs.photographs)
    return Outcome(rows, shown)


@seeds_shifted_by(SHIFT)
def enumeration(inputs: Inputs, seed: int) -> Outcome:
    """A random tiny problem, with two classes that want the same features."""
    rng = np.random.default_rng(seed)
    affinity, halves = (
        rng.uniform(-1, 1, (6, 3)),
        np.triu(rng.uniform(-100, 100, (6, 6)), 1).clip(min=0),
    )
    affinity[:, 1] = affinity[:, 0] + rng.normal(0, 0.01, 6)
    problem = Problem(affinity, halves + halves.T, rng.uniform(-30, 30, 6), 4, 2)
    best = best_by_enumeration(problem)
    found = {"HiGHS": solve(problem), "without uniqueness": solve(problem, unique=False)}
    return Outcome([{"arm": arm, "error": own.value / best - 1} for arm, own in found.items()])


@seeds_shifted_by(SHIFT)
def solvers(inputs: Inputs, seed: int, *, affinities: Affinities = method.affinities) -> Outcome:
    """Ten classes and the pretrained features with the best affinities, which HiGHS can finish."""
    train, rng = inputs.split(seed)[0], np.random.default_rng(seed)
    classes = np.sort(rng.permutation(len(inputs.photographs.names))[:FEW_CLASSES])
    rows = train[torch.tensor(np.isin(inputs.photographs.labels[train], classes))]
    labels = inputs.labels[rows].unique(return_inverse=True)[1]
    problem = Candidates.of(maps_in_turn(inputs.backbone, rows), labels).problem(
        FEW_FEATURES, FEW_PER_CLASS, Steps(affinities), inputs.config.locality_weight
    )
    problem = problem.among(np.argsort(-problem.affinity.max(axis=1))[:SHORTLIST])
    exact = solve(problem, nodes=inputs.config.nodes, gap=GAP)
    found = {"HiGHS": exact, "heuristic": replace(heuristic(problem), bound=exact.bound)}
    return Outcome(
        [{"arm": arm, "value": own.value, "gap": 100 * own.gap} for arm, own in found.items()]
    )


@seeds_shifted_by(SHIFT)
def rescaling(inputs: Inputs, seed: int, *, sid: Sid = method.sid) -> Outcome:
    """Real maps, each multiplied by its own factor. The error includes leaving the range."""

    def unscaled(maps: Tensor) -> Tensor:
        return maps.softmax(dim=2).amax(dim=1).sum(dim=1) / maps.shape[1]

    rng, count = np.random.default_rng(seed), inputs.config.per_class
    maps = maps_of(inputs.backbone, inputs.split(seed)[1][:20]).cpu().double()
    maps = maps.take_along_dim(maps.mean(dim=2).topk(count).indices[..., None], dim=1)
    factors, rows = torch.tensor(rng.uniform(0.1, 10, (len(maps), count, 1))), []
    for arm, measure in {"SID": sid, "plain softmax": unscaled}.items():
        own = measure(maps)
        errors = [own - measure(factors * maps), own - own.clamp(1 / count, 1)]
        rows += [{"arm": arm, "error": error.abs().max().item()} for error in errors]
    return Outcome(rows)


@seeds_shifted_by(SHIFT)
@compares(benchmark_arms)
def benchmark(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    diversity_loss: DiversityLoss = method.diversity_loss,
    affinities: Affinities = method.affinities,
    localities: Localities = method.localities,
    similarities: Similarities = method.similarities,
    sid: Sid = method.sid,
) -> Outcome:
    """A row for each classifier, which is also a checkpoint for resuming."""
    trained = cache(partial(Pipeline, inputs, seed))

    def measure(arm: Arm) -> Outcome:
        pipeline = trained(arm.beta, arm.diversity_loss or diversity_loss)
        row = arm.label | {"features": arm.features, "per_class": arm.per_class}
        if arm.kind == DENSE:
            model = pipeline.dense
        else:
            steps = Steps(arm.affinities or affinities, arm.localities or localities, similarities)
            model, row["untuned"] = pipeline.sparse(arm, steps)
        row["accuracy"] = pipeline.accuracy(model)
        if arm.size == USUAL and np.isfinite(row["accuracy"]):
            row |= interpretability(model, arm, inputs, seed, sid)
        return Outcome([row])

    kept, compared = experiment_checkpoints(), arms or benchmark_arms(inputs.config)
    parts = (kept.keep(f"seed-{seed}/{arm.title}", partial(measure, arm)) for arm in compared)
    return Outcome([row for part in parts for row in part.rows])
