"""Experiments that train a small model with each encoding."""

import numpy as np
from torch import Tensor

from trustbook.measuring.experiment import Outcome
from trustbook.measuring.same_code import same_code
from trustbook.papers.rope import method, scratch
from trustbook.papers.rope.inputs import Inputs
from trustbook.papers.rope.method import Frequencies, Rotate


def from_scratch(
    inputs: Inputs,
    seed: int,
    *,
    frequencies: Frequencies = method.frequencies,
    rotate: Rotate = method.rotate,
) -> Outcome:
    """p-RoPE and all of its baselines."""
    return _train_each(inputs, seed, scratch.encodings(inputs.config, frequencies), rotate)


def duel(
    inputs: Inputs,
    seed: int,
    *,
    frequencies: Frequencies = method.frequencies,
    rotate: Rotate = method.rotate,
) -> Outcome:
    """p-RoPE and RoPE alone, whose small difference needs more seeds."""
    encodings = scratch.encodings(inputs.config, frequencies)
    return _train_each(inputs, seed, {arm: encodings[arm] for arm in ("p-RoPE", "RoPE")}, rotate)


def _train_each(inputs: Inputs, seed: int, encodings: dict[str, Tensor], rotate: Rotate) -> Outcome:
    """Every encoding gets the same initial weights, batches and held-out addresses."""
    config, rng = inputs.config, np.random.default_rng(seed)
    order = rng.permutation(len(inputs.addresses))
    held_out, training = (
        scratch.characters(inputs.addresses[i] for i in part)
        for part in np.split(order, [len(order) // 10])
    )
    train, validation = (
        scratch.batches(text, count, config, rng).to(inputs.device)
        for text, count in ((training, config.steps), (held_out, scratch.VALIDATION_BATCHES))
    )
    # Two experiments share some models. Those from a reader's own rotation are not kept.
    known = inputs.losses if same_code(rotate, method.rotate) else {}
    rows = []
    for arm, g in encodings.items():
        key = (seed, *g.tolist())
        if key not in known:
            known[key] = scratch.validation_loss(g, rotate, train, validation, config, seed)
        rows.append({"arm": arm, "loss": known[key]})
    return Outcome(rows)
