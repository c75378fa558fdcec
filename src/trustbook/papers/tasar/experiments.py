"""One function for each section of the notebook. Success is in percent."""

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.measuring.experiment import Outcome, Row
from trustbook.papers.tasar import identities as checks
from trustbook.papers.tasar import method
from trustbook.papers.tasar.attack_setup import GRAPH, ROBUST, USUAL, AttackSetup
from trustbook.papers.tasar.attacks import (
    BASELINES,
    BAYESIAN,
    OURS,
    STOPPED,
    Attacker,
    bone_lengths,
)
from trustbook.papers.tasar.heads import slope
from trustbook.papers.tasar.inputs import Inputs
from trustbook.papers.tasar.method import Append, MotionGradient, Steps

HEAD_CONTROLS = ("softened logits", "unsampled heads")
DYNAMICS_CONTROLS = ("others' dynamics", "constant dynamics")
COMPARED_ATTACKS = (
    "random signs",
    STOPPED,
    *BASELINES,
    *HEAD_CONTROLS,
    BAYESIAN,
    *DYNAMICS_CONTROLS,
    OURS,
)
WITH_HEADS, DISTANCES, BUDGETS, SLICE = "ST-GCN with heads", (0.1, 0.3, 1), (0.5, 1, 2, 4), 81


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """Of the slower clips attacked through the ST-GCN, the one that fools the most networks."""
    setup, names = inputs.setup(seed), inputs.clips.names
    moved = Attacker(setup, GRAPH, inputs.config, Steps()).attack(OURS)
    before, after = (
        torch.stack([setup.networks[name](own).argmax(dim=1) for name in USUAL])
        for own in (setup.clips, moved)
    )
    fooled = ((before == setup.labels) & (after != setup.labels)).sum(dim=0)
    shown = int(fooled[: len(fooled) // 2].argmax())
    rows = [
        {"network": name, "before": names[a], "after": names[b], "accuracy": setup.accuracy[name]}
        for name, a, b in zip(USUAL, before[:, shown], after[:, shown], strict=True)
    ]
    exhibits = {
        "clean": setup.clips[shown],
        "attacked": moved[shown],
        "parents": torch.tensor(setup.parents),
    }
    return Outcome(rows, {name: own.cpu().numpy() for name, own in exhibits.items()})


def anatomy(
    inputs: Inputs,
    seed: int,
    *,
    append: Append = method.append,
    motion_gradient: MotionGradient = method.motion_gradient,
) -> Outcome:
    """For one clip: the weight on each class's gradient, and one coordinate's two gradients."""
    setup = inputs.setup(seed)
    attacker = Attacker(setup, GRAPH, inputs.config, Steps(append, motion_gradient))
    logits, (q,), (a, b) = (
        attacker.network(setup.clips),
        attacker.plain(setup.clips),
        setup.dynamics,
    )
    weights = {
        "plain": slope(lambda own: F.cross_entropy(own, setup.labels), logits)[0],
        "heads": slope(attacker.sampled_loss, logits)[0],
    }
    rivals = logits[0].argsort(descending=True)
    rivals = rivals[rivals != setup.labels[0]]
    exhibits = {name: 100 * own[rivals] / own[rivals].abs().sum() for name, own in weights.items()}
    busiest = int(setup.clips[0].flatten(1).std(dim=0).argmax())
    series = {"position": setup.clips, "a": a, "b": b, "q": q, "D": motion_gradient(q, a, b)}
    exhibits |= {name: own[0].flatten(1)[:, busiest] for name, own in series.items()}
    rows = [
        {
            "arm": name,
            "jitter": (own.diff(dim=1).flatten(1).norm(dim=1) / own.flatten(1).norm(dim=1))
            .mean()
            .item(),
        }
        for name, own in series.items()
        if name in ("q", "D")
    ]
    return Outcome(rows, {name: own.cpu().numpy() for name, own in exhibits.items()})


def identities(
    inputs: Inputs,
    seed: int,
    *,
    append: Append = method.append,
    motion_gradient: MotionGradient = method.motion_gradient,
) -> Outcome:
    setup, config = inputs.setup(seed), inputs.config
    rows = checks.one_pass(setup, append, config.head_samples, config.head_spread)
    return Outcome(
        rows + checks.chain_rule(setup, motion_gradient) + checks.flattening(setup, append)
    )


def smoothness(inputs: Inputs, seed: int, *, append: Append = method.append) -> Outcome:
    """How fast each surrogate's gradient turns, and the loss along one line."""
    setup, config = inputs.setup(seed), inputs.config
    attackers = {name: Attacker(setup, name, config, Steps(append)) for name in USUAL}
    ways = {name: (own, own.plain) for name, own in attackers.items()}
    ways[WITH_HEADS] = attackers[GRAPH], attackers[GRAPH].bayesian
    rows = [
        {
            "arm": arm,
            "distance": share,
            "turn": own.gradient_turn(gradients, share * config.epsilon),
        }
        for arm, (own, gradients) in ways.items()
        for share in DISTANCES
    ]
    shares = torch.linspace(-1, 1, SLICE).to(setup.clips)
    line = setup.clips[0] + config.epsilon * shares.view(-1, 1, 1, 1) * setup.signs[0]
    logits = {name: setup.networks[name](line)[None] for name in (GRAPH, "MLP")}
    logits[WITH_HEADS] = append(logits[GRAPH][0], attackers[GRAPH].posterior.mean)
    exhibits = {name: _log_loss(own, setup.labels[0]) for name, own in logits.items()}
    return Outcome(
        rows, {k: own.cpu().numpy() for k, own in (exhibits | {"shares": shares}).items()}
    )


def transfer(
    inputs: Inputs,
    seed: int,
    *,
    append: Append = method.append,
    motion_gradient: MotionGradient = method.motion_gradient,
) -> Outcome:
    """Every attack through the ST-GCN, and two of them through each of the other networks."""
    setup, config, rows = inputs.setup(seed), inputs.config, list[Row]()
    for surrogate in USUAL:
        attacker = Attacker(setup, surrogate, config, Steps(append, motion_gradient))
        turn = attacker.gradient_turn(attacker.plain, config.epsilon)
        for arm in COMPARED_ATTACKS if surrogate == GRAPH else ("MI-FGSM", OURS):
            moved = attacker.attack(arm)
            row = {
                "surrogate": surrogate,
                "arm": arm,
                "turn": turn,
                "bones": _stretch(setup, moved),
            }
            rows += [row | {"victim": own, "success": setup.success(own, moved)} for own in USUAL]
    return Outcome(rows)


def defence(
    inputs: Inputs,
    seed: int,
    *,
    append: Append = method.append,
    motion_gradient: MotionGradient = method.motion_gradient,
) -> Outcome:
    """Attacks of several sizes through the MLP, on the CNN and on its twin that TRADES trained."""
    setup, rows = inputs.setup(seed), list[Row]()
    for budget in BUDGETS:
        config = inputs.config.model_copy(update={"epsilon": budget * inputs.config.epsilon})
        attacker = Attacker(setup, "MLP", config, Steps(append, motion_gradient))
        for arm in (OURS, "MI-FGSM", "random signs"):
            moved, row = (
                attacker.attack(arm),
                {"arm": arm, "budget": budget, "cm": 100 * config.epsilon},
            )
            rows += [
                row
                | {
                    "victim": own,
                    "success": setup.success(own, moved),
                    "accuracy": setup.accuracy[own],
                }
                for own in ("CNN", ROBUST)
            ]
    return Outcome(rows)


def _log_loss(logits: Tensor, label: Tensor) -> Tensor:
    """From (heads, clips, classes). A tiny loss needs float64's digits."""
    losses = -logits.cpu().double().log_softmax(dim=2)[..., int(label)]
    return losses.mean(dim=0).log()


def _stretch(setup: AttackSetup, moved: Tensor) -> float:
    """The mean change in a bone's length, in millimetres."""
    before, after = (bone_lengths(own, setup.parents) for own in (setup.clips, moved))
    return 1000 * (after - before).abs().mean().item()
