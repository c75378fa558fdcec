"""One function for each section of the notebook. Scores are in percent, and KL is in nats."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from trustbook.measuring.arms import compares
from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.papers.alphaedit import method
from trustbook.papers.alphaedit.editors import Editor, crowded_editors, editors, long_editors
from trustbook.papers.alphaedit.inputs import Inputs
from trustbook.papers.alphaedit.method import NullSpace, Remember, Steps, Update
from trustbook.papers.alphaedit.sequence import Trial
from trustbook.papers.alphaedit.statistics import stream_keys

FREE_PERCENTS = (20, 40, 60, 80, 95, 99, 100)
TAU_FACTORS, ALPHA_FACTORS, LAMBDA_FACTORS = (0.5, 1, 2), (0.1, 1, 10), (0.25, 1, 4)
NEURONS, EDITS = 128, 12


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """One batch of edits, and each held-out token's log-probability before and after."""
    trial = Trial(inputs, seed, inputs.config.batch, Steps())
    rows, exhibits = [], {"unedited": trial.log_probabilities()}
    for arm in ("no projection", "AlphaEdit"):
        with trial.after_one_batch(editors(inputs.config)[arm]):
            rows.append({"arm": arm, **trial.glance()})
            exhibits[arm] = trial.log_probabilities()
    return Outcome(rows, exhibits)


def two_neurons(
    inputs: Inputs,
    seed: int,
    *,
    null_space: NullSpace = method.null_space,
    update: Update = method.update,
) -> Outcome:
    """Generated keys that lie close to a line, and one new key that does not."""
    along, across = np.random.default_rng(seed).normal(size=(2, 60)) * [[1], [0.06]]
    kept, key = (
        torch.tensor(np.stack([along + across, along - across])),
        torch.tensor([[2.0], [0.0]]).double(),
    )
    (values, vectors), rows = torch.linalg.eigh(kept @ kept.T / kept.shape[1]), []
    freedoms = {
        "no projection": torch.eye(2).double(),
        "AlphaEdit": null_space(values, vectors, 0.1),
    }
    for arm, freedom in freedoms.items():
        change = update(1e3 * freedom, key, torch.ones(1, 1).double())
        leak = (change @ kept).square().mean().sqrt().item()
        rows.append(
            {"arm": arm, "first": change[0, 0].item(), "second": change[0, 1].item(), "leak": leak}
        )
    return Outcome(rows, {"kept": kept.numpy(), "key": key[:, 0].numpy()})


def spectrum(inputs: Inputs, seed: int) -> Outcome:
    """Each layer's eigenvalues, and how much of two kinds of key lies in its null space."""
    config, rng, rows = inputs.config, np.random.default_rng(seed), []
    subjects = [
        r.contexts[0].up_to_subject for r in inputs.requests(inputs.draw(config.batch, rng))
    ]
    for layer, own in inputs.spectra.items():
        quiet = own.values < config.tau * own.unit
        keys = {
            "subjects": _keys(inputs, layer, subjects)[np.cumsum([len(s) for s in subjects]) - 1]
        }
        keys["held_out"] = _keys(inputs, layer, inputs.held_out(rng))
        inside = {k: ((x @ own.vectors[:, quiet]).norm() / x.norm()) ** 2 for k, x in keys.items()}
        inside |= {
            "directions": quiet.float().mean(),
            "corpus": own.values[quiet].sum() / own.values.sum(),
        }
        rows.append(
            {"layer": layer, **{name: 100 * share.item() for name, share in inside.items()}}
        )
    values = np.stack([own.values.cpu().numpy() / own.unit for own in inputs.spectra.values()])
    return Outcome(rows, {"values": values})


def identities(
    inputs: Inputs,
    seed: int,
    *,
    null_space: NullSpace = method.null_space,
    update: Update = method.update,
    remember: Remember = method.remember,
) -> Outcome:
    """On real keys, cut to their first neurons so that float64 is quick. Errors are relative."""
    rng, alpha = np.random.default_rng(seed), inputs.config.alpha
    texts = [inputs.corpus[i] for i in rng.permutation(len(inputs.corpus))[:16]]
    real = _keys(inputs, inputs.config.layers[0], texts)[:, :NEURONS].cpu().double().unique(dim=0)
    real = real[rng.permutation(len(real))].T
    new, many, eye = real[:, :EDITS], real[:, EDITS:], torch.eye(len(real)).double()
    wanted, few = torch.tensor(rng.normal(size=(4, EDITS))), many[:, : len(real) // 2]
    errors = {}

    values, vectors = torch.linalg.eigh(few @ few.T / few.shape[1])
    exact = null_space(values, vectors, 1e-12 * values[-1].item())
    for arm, freedom in {"true null space": exact, "no projection": eye}.items():
        change = update(freedom / alpha, new, wanted)
        errors[arm] = (change @ few).norm() / (change @ new).norm()

    values, vectors = torch.linalg.eigh(many @ many.T / many.shape[1])
    tau, turned = (
        # Neurons that never fire would leave it among the rounding errors.
        values[len(values) // 4 :][:2].mean().clamp(min=1e-9 * values[-1]).item(),
        torch.linalg.qr(torch.tensor(rng.normal(size=eye.shape)))[0],
    )
    projector = null_space(values, vectors, tau)
    for arm, freedom in {
        "threshold": projector,
        "random projector": turned @ projector @ turned.T,
    }.items():
        change = update(freedom / alpha, new, wanted)
        leak = (change @ many).square().sum() / many.shape[1]
        errors[arm] = (leak / (tau * change.square().sum()) - 1).clamp(min=0)

    # The paper's equation 14, for all the edits at once.
    at_once = wanted @ new.T @ projector @ torch.linalg.inv(new @ new.T @ projector + alpha * eye)
    for arm, cache in {"cache": True, "no cache": False}.items():
        total, freedom = torch.zeros_like(at_once), projector / alpha
        for keys, values in zip(new.chunk(3, dim=1), wanted.chunk(3, dim=1), strict=True):
            total += update(freedom, keys, values - total @ keys)
            freedom = remember(freedom, keys) if cache else freedom
        errors[arm] = (total - at_once).norm() / at_once.norm()
    return Outcome([{"arm": arm, "error": error.item()} for arm, error in errors.items()])


def thresholds(
    inputs: Inputs,
    seed: int,
    *,
    null_space: NullSpace = method.null_space,
    update: Update = method.update,
) -> Outcome:
    """One batch of edits, with τ set in each layer so that a given share of directions is free."""
    trial = Trial(inputs, seed, inputs.config.batch, Steps(null_space, update))
    alpha = inputs.config.alpha * inputs.spectra[inputs.config.layers[0]].unit

    def projector(values: Tensor, vectors: Tensor, percent: float) -> Tensor:
        kept = round(len(values) * percent / 100)
        return null_space(values, vectors, values[kept].item() if kept < len(values) else np.inf)

    rows, answers = [], [trial.answer_log_probabilities()]
    text = [trial.log_probabilities()]
    for percent in FREE_PERCENTS:
        freedom = partial(projector, percent=percent)
        with trial.after_one_batch(Editor(name="AlphaEdit", freedom=freedom, stiffness=alpha)):
            rows.append({"free": percent})
            answers.append(trial.answer_log_probabilities())
            text.append(trial.log_probabilities())
    return Outcome(rows, {"answers": np.stack(answers), "text": np.stack(text)})


@seeds_shifted_by(2000)
def frontier(
    inputs: Inputs,
    seed: int,
    *,
    null_space: NullSpace = method.null_space,
    update: Update = method.update,
) -> Outcome:
    """One batch of edits, with each editor held back more and less than usual."""
    usual = editors(inputs.config)
    trial = Trial(inputs, seed, inputs.config.batch, Steps(null_space, update))
    sweeps = {
        "AlphaEdit": ("tau", TAU_FACTORS),
        "no projection": ("stiffness", ALPHA_FACTORS),
        "MEMIT": ("stiffness", LAMBDA_FACTORS),
    }
    rows = []
    for arm, (knob, factors) in sweeps.items():
        for factor in factors:
            editor = usual[arm].but(**{knob: factor * getattr(usual[arm], knob)})
            with trial.after_one_batch(editor):
                rows.append({"arm": arm, "factor": factor, **trial.glance()})
    return Outcome(rows)


@seeds_shifted_by(2000)
@compares(long_editors)
def sequence(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Editor] | None = None,
    *,
    null_space: NullSpace = method.null_space,
    update: Update = method.update,
    remember: Remember = method.remember,
) -> Outcome:
    """Every editor on the same facts in the same order, each from the unedited model."""
    config = inputs.config
    trial = Trial(inputs, seed, config.checkpoints[-1], Steps(null_space, update, remember))
    rows: list[Row] = [] if arms else [{"arm": "unedited", **trial.unedited()}]
    for editor in arms or long_editors(config):
        rows += [editor.label | row for row in trial.edit(editor, config.checkpoints)]
    return Outcome(rows)


@seeds_shifted_by(2200)
@compares(crowded_editors)
def crowded(
    inputs: Inputs,
    seed: int,
    arms: Sequence[Editor] | None = None,
    *,
    null_space: NullSpace = method.null_space,
    update: Update = method.update,
    remember: Remember = method.remember,
) -> Outcome:
    """The same through a few neurons, so that there are more edits than directions."""
    edits, steps = inputs.config.short_edits, Steps(null_space, update, remember)
    trial = Trial(inputs, seed, edits, steps, crowded=True)
    stops = {trial.batch, edits // 2 // trial.batch * trial.batch}
    compared = arms or crowded_editors(inputs.config)
    return Outcome([own.label | row for own in compared for row in trial.edit(own, stops)])


def _keys(inputs: Inputs, layer: int, texts: list[tuple[int, ...]]) -> Tensor:
    return torch.cat([keys for _, keys in stream_keys(inputs.stack, [layer], texts)])
