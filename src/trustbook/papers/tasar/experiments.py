"""One function for each section of the notebook. Success is in percent."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from trustbook.measuring.arms import compares
from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.papers.tasar import identities as checks
from trustbook.papers.tasar import method
from trustbook.papers.tasar.arms import (
    BAYESIAN,
    NEITHER,
    OURS,
    RANDOM,
    UNSAMPLED,
    Arm,
    graph_arms,
    transfer_arms,
)
from trustbook.papers.tasar.attack_setup import GRAPH, ROBUST, USUAL, AttackSetup
from trustbook.papers.tasar.attacks import Attacker, attack, bone_lengths
from trustbook.papers.tasar.inputs import Inputs
from trustbook.papers.tasar.method import Append, MotionGradient, Steps
from trustbook.papers.tasar.smoothness import gradient_turn, loss_rise

SHIFT = 500  # the same for every experiment, so that they share each seed's networks
MOTION_SHARES, BUDGETS = (0, 0.25, 0.5, 0.75, 1), (0.5, 1, 2, 4)


@seeds_shifted_by(SHIFT)
def first_look(inputs: Inputs, seed: int) -> Outcome:
    """Of the slower clips attacked through the ST-GCN, the one that fools the most networks."""
    setup, names = inputs.setup(seed), inputs.clips.names
    moved = attack(setup, graph_arms(inputs.config)[OURS], inputs.config, Steps())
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


@seeds_shifted_by(SHIFT)
def mixtures(
    inputs: Inputs,
    seed: int,
    *,
    append: Append = method.append,
    motion_gradient: MotionGradient = method.motion_gradient,
) -> Outcome:
    """TASAR with more and more weight on the two motion gradients, which get half of it each."""
    setup, config, steps = inputs.setup(seed), inputs.config, Steps(append, motion_gradient)
    busiest, rows, gradients = int(setup.clips[0].flatten(1).std(dim=0).argmax()), [], []
    for share in MOTION_SHARES:
        arm = graph_arms(config)[OURS].but(motion_weights=(1 - share, share / 2, share / 2))
        way = Attacker(setup, arm, config, steps).direction(setup.clips)
        moved = attack(setup, arm, config, steps)
        success = np.mean([setup.success(own, moved) for own in USUAL[1:]])
        rows.append({"share": share, "success": float(success), "flips": _flips(way)})
        gradients.append(way[0].flatten(1)[:, busiest])
    return Outcome(rows, {"gradients": torch.stack(gradients).cpu().numpy()})


@seeds_shifted_by(SHIFT)
def identities(
    inputs: Inputs,
    seed: int,
    *,
    append: Append = method.append,
    motion_gradient: MotionGradient = method.motion_gradient,
) -> Outcome:
    setup, config = inputs.setup(seed), inputs.config
    rows = checks.one_pass(setup, append, config) + checks.flattening(setup, append, config)
    return Outcome(rows + checks.chain_rule(setup, motion_gradient, config))


@seeds_shifted_by(SHIFT)
def smoothness(inputs: Inputs, seed: int, *, append: Append = method.append) -> Outcome:
    """How rough the ST-GCN's loss is alone, and with the heads of each stage."""
    setup, config = inputs.setup(seed), inputs.config
    arms, trained = graph_arms(config), setup.heads(GRAPH, append, config.head_radius)
    rows = [
        {
            "arm": name,
            "rise": loss_rise(setup, GRAPH, append, heads),
            "turn": gradient_turn(setup, arms[name], config, Steps(append)),
        }
        for name, heads in {NEITHER: None, UNSAMPLED: trained.plain, BAYESIAN: trained.flat}.items()
    ]
    return Outcome(rows)


@seeds_shifted_by(SHIFT)
@compares(transfer_arms)
def transfer(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Arm] | None = None,
    *,
    append: Append = method.append,
    motion_gradient: MotionGradient = method.motion_gradient,
) -> Outcome:
    """A row for each attack and victim. `rise` and `turn` describe the bare surrogate."""
    setup, config, steps = inputs.setup(seed), inputs.config, Steps(append, motion_gradient)
    roughness, rows = dict[str, Row](), list[Row]()
    for arm in arms or transfer_arms(config):
        if arm.surrogate not in roughness:
            bare = graph_arms(config)[NEITHER].but(surrogate=arm.surrogate)
            roughness[arm.surrogate] = {
                "rise": loss_rise(setup, arm.surrogate, append),
                "turn": gradient_turn(setup, bare, config, steps),
            }
        moved = attack(setup, arm, config, steps)
        row = arm.label | roughness[arm.surrogate] | {"bones": _stretch(setup, moved)}
        rows += [
            row | _against(setup, victim, moved) | {"unseen": victim != arm.surrogate}
            for victim in USUAL
        ]
    return Outcome(rows)


@seeds_shifted_by(SHIFT)
def defence(
    inputs: Inputs,
    seed: int,
    *,
    append: Append = method.append,
    motion_gradient: MotionGradient = method.motion_gradient,
) -> Outcome:
    """Attacks of several sizes through the MLP, on the CNN and on its twin that TRADES trained."""
    setup, steps, rows = inputs.setup(seed), Steps(append, motion_gradient), list[Row]()
    for budget in BUDGETS:
        config = inputs.config.model_copy(update={"epsilon": budget * inputs.config.epsilon})
        for name in (OURS, "MI-FGSM", RANDOM):
            moved = attack(setup, graph_arms(config)[name].but(surrogate="MLP"), config, steps)
            row: Row = {"arm": name, "budget": budget, "cm": 100 * config.epsilon}
            rows += [row | _against(setup, victim, moved) for victim in ("CNN", ROBUST)]
    return Outcome(rows)


def _against(setup: AttackSetup, victim: str, moved: Tensor) -> Row:
    success = setup.success(victim, moved)
    return {"victim": victim, "success": success, "accuracy": setup.accuracy[victim]}


def _flips(gradient: Tensor) -> float:
    """How often a coordinate's sign differs from one frame to the next, in percent."""
    return 100 * (gradient.sign().diff(dim=1) != 0).float().mean().item()


def _stretch(setup: AttackSetup, moved: Tensor) -> float:
    """The mean change in a bone's length, in millimetres."""
    before, after = (bone_lengths(own, setup.parents) for own in (setup.clips, moved))
    return 1000 * (after - before).abs().mean().item()
