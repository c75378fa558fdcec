"""Some arms on one split of one table, under each protocol."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.measuring.experiment import Outcome, Row
from trustbook.papers.exoc import graphs
from trustbook.papers.exoc.arms import DRAW, FAST, HIDDEN, MEAN, Arm
from trustbook.papers.exoc.causal_model import Schedule, fit
from trustbook.papers.exoc.claire import claire
from trustbook.papers.exoc.graphs import RACE, Graph
from trustbook.papers.exoc.method import NegativeElbo, Objective
from trustbook.papers.exoc.people import People
from trustbook.papers.exoc.scoring import Split, with_noise

DRAWS = 8  # a score from one draw is averaged over this many, to take their luck out of it
LEVELS = np.linspace(0.01, 0.99, 25)  # the quantiles of the predictions that are exhibited


@dataclass(frozen=True)
class Predictions:
    """`repeats` holds one array of (tests, people) for each random draw, or just one."""

    repeats: Sequence[NDArray]
    columns: Row = field(default_factory=dict)


def compare_methods(
    arms: Sequence[Arm],
    split: Split,
    fair_k: Graph,
    protocols: Sequence[str],
    seed: int,
    losses: tuple[NegativeElbo, Objective],
) -> Outcome:
    """The exhibits are quantiles of each group's predictions, at each γ of the fast fits."""
    splits = {own: split if own == HIDDEN else split.labels_seen for own in protocols}
    batches: dict[object, dict[Arm, None]] = defaultdict(dict)
    for arm in arms:
        batches[arm.model, arm.objective, _schedule(arm)][_predictor(arm)] = None
    found: dict[tuple[Arm, str], Predictions] = {}
    for batch in map(list, batches.values()):
        if batch[0].model in ("EXOC", "Fair-K"):
            found |= dict(_from_latents(batch, splits, fair_k, seed, losses))
        else:
            found |= dict(_from_features(batch, splits, seed))

    rows, exhibits = [], {}
    for arm in arms:
        for protocol, own in splits.items():
            predictions, rng = found[_predictor(arm), protocol], np.random.default_rng([seed, 1])
            scores = [own.score(with_noise(x, arm.signal, rng)) for x in predictions.repeats]
            means = {name: np.mean([score[name] for score in scores]) for name in scores[0]}
            rows.append({**arm.label, "protocol": protocol, **predictions.columns, **means})
            if arm.name == FAST and protocol != MEAN:
                groups = own.by_group(predictions.repeats[0][0])
                exhibits[f"{arm.gamma:g}; {protocol}"] = np.array(
                    [np.quantile(group, LEVELS) for group in groups]
                )
    return Outcome(rows, exhibits)


def regression_inputs(train: People) -> dict[str, Callable[[People], Tensor]]:
    """What each predictor without a latent variable reads."""
    means = train.groups.T @ train.features / train.groups.sum(dim=0).clamp(min=1)[:, None]
    return {
        "Constant": lambda own: torch.zeros(len(own), 1),
        "Full": lambda own: torch.cat([own.features, own.variables[RACE].T], dim=1),
        "Unaware": lambda own: own.features,
        "Residuals": lambda own: own.features - own.groups @ means,
    }


def _predictor(arm: Arm) -> Arm:
    """Arms that differ only in their name or their noise share one fit."""
    return arm.model_copy(update={"name": "", "signal": 1})


def _schedule(arm: Arm) -> Schedule:
    return Schedule(arm.steps, arm.latent_lr, arm.coefficient_lr, arm.schedule == "authors")


def _from_features(
    arms: Sequence[Arm], splits: dict[str, Split], seed: int
) -> Iterator[tuple[tuple[Arm, str], Predictions]]:
    train = next(iter(splits.values())).train
    for arm in arms:
        if arm.model == "CLAIRE":
            read = claire(train, arm.claire_steps, arm.claire_weight, arm.claire_lr, seed)
        else:
            read = regression_inputs(train)[arm.model]
        for protocol, split in splits.items():
            yield (arm, protocol), Predictions([split.regress(*map(read, [train, *split.tests]))])


def _from_latents(
    arms: Sequence[Arm],
    splits: dict[str, Split],
    fair_k: Graph,
    seed: int,
    losses: tuple[NegativeElbo, Objective],
) -> Iterator[tuple[tuple[Arm, str], Predictions]]:
    """The arms are fitted as one batch, so they must share a model, an objective and a schedule."""
    structures, gammas = [_graph(arm, fair_k) for arm in arms], [arm.gamma for arm in arms]
    training = (gammas, _schedule(arms[0]), seed, (losses[0], arms[0].objective or losses[1]))
    if split := splits.get(HIDDEN):
        model, groups = fit(structures, split.train, *training).model, [split.train, *split.tests]
        inferred = [model.infer(people) for people in groups]
        for i, arm in enumerate(arms):
            features = (_with_sex(x[i], people) for x, people in zip(inferred, groups, strict=True))
            yield (arm, HIDDEN), Predictions([split.regress(*features)])
    if split := splits.get(DRAW) or splits.get(MEAN):
        seen = fit(structures, split.everybody, *training)
        # The same noise for every graph, so that it cancels when two are compared.
        noise = np.random.default_rng([seed, 2]).normal(size=(DRAWS, *seen.mean.shape[1:]))
        for arm, mean, scale in zip(arms, seen.mean, seen.scale, strict=True):
            real = mean.var(dim=0).sum()
            columns = {"real": 100 * (real / (real + scale.square().mean(dim=0).sum())).item()}
            draws = mean + scale * torch.tensor(noise).to(mean)
            for protocol, repeats in {DRAW: draws, MEAN: mean[None]}.items():
                features = (_with_sex(own, split.everybody) for own in repeats)
                fitted = [split.regress(*own.tensor_split([split.trained_on])) for own in features]
                yield (arm, protocol), Predictions(fitted, columns)


def _graph(arm: Arm, fair_k: Graph) -> Graph:
    graph = graphs.exoc(fair_k, arm.control_node) if arm.model == "EXOC" else fair_k
    return graphs.one_hot(graph) if arm.one_hot else graph


def _with_sex(latents: Tensor, people: People) -> Tensor:
    """On Adult, the authors' predictor reads sex too."""
    sex = people.variables.get("sex")
    return latents if sex is None else torch.cat([latents, sex.T], dim=1)
