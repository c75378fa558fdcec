"""One function for each section of the notebook. Rates are in percent."""

from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binom

from trustbook.measuring.experiment import Outcome, Row
from trustbook.papers.adaptive_contrastive import method
from trustbook.papers.adaptive_contrastive.inputs import REFUSE, Inputs
from trustbook.papers.adaptive_contrastive.method import ContrastiveLoss, Region
from trustbook.papers.adaptive_contrastive.scoring import AnswerKey, confident, sample_answers
from trustbook.papers.adaptive_contrastive.training import TunedModel

TEST_SHARE = 1 / 3
CUTOFFS = np.linspace(0, 1, 21)
LEANS = (-20, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 20)


def probing(inputs: Inputs, seed: int) -> Outcome:
    """How many questions got each number of right samples, and a few of those samples."""
    samples, rng = inputs.config.samples, np.random.default_rng(seed)
    said = sample_answers(inputs.chances, samples, rng)
    right = (said == inputs.truth[:, None]).sum(axis=1)
    rows = [
        {"accuracy": k / samples, "share": 100 * np.mean(right == k)} for k in range(samples + 1)
    ]
    order = rng.permutation(len(right))
    shown = [order[np.abs(right[order] - share * samples).argmin()] for share in (1, 0.5, 0)]
    exhibits = {
        "questions": [inputs.questions[i].text for i in shown],
        "answers": [inputs.questions[i].answer for i in shown],
        "said": np.array(inputs.replies)[said[shown]],
        "count": len(right),
    }
    return Outcome(rows, {name: np.array(x) for name, x in exhibits.items()})


def luck(inputs: Inputs, seed: int, *, region: Region = method.region) -> Outcome:
    """Every sequence of right and wrong samples, weighted by its probability."""
    config, rows = inputs.config, []
    right = np.array(list(product((0, 1), repeat=config.samples))).sum(axis=1)
    for arm, ik in {"all right": 1.0, "our threshold": config.ik}.items():
        kept = np.array([region(k / config.samples, ik, config.idk) == "keep" for k in right])
        for p in np.linspace(0, 1, 41):
            chance = kept @ (p**right * (1 - p) ** (config.samples - right))
            rows.append(
                {"arm": arm, "p": p, "kept": 100 * chance, "error": chance - p**config.samples}
            )
    return Outcome(rows)


def second_probe(inputs: Inputs, seed: int) -> Outcome:
    """How often two probes disagree about whether a question is known."""
    config, rng = inputs.config, np.random.default_rng(seed)
    first, second = (_accuracy(inputs, rng) >= config.known for _ in range(2))
    p, counts = inputs.chances[np.arange(len(first)), inputs.truth], np.arange(config.samples + 1)
    passes = binom.pmf(counts, config.samples, p[:, None]) @ (
        counts / config.samples >= config.known
    )
    expected = np.mean(2 * passes * (1 - passes))
    row = {"known": first.mean(), "flipped": np.mean(first != second), "expected": expected}
    return Outcome([{name: 100 * share for name, share in row.items()}])


def refusal(
    inputs: Inputs,
    seed: int,
    *,
    region: Region = method.region,
    contrastive_loss: ContrastiveLoss = method.contrastive_loss,
) -> Outcome:
    """Every arm on held-out subjects. Rows with a `curve` trace a trade-off."""
    config, rng = inputs.config, np.random.default_rng(seed)
    accuracy = _accuracy(inputs, rng)
    train, test = _split(inputs, rng)
    regions = np.array([region(a, config.ik, config.idk) for a in accuracy])
    shuffled = regions.copy()
    for name in np.unique(inputs.relation):
        own = train[inputs.relation[train] == name]
        shuffled[own] = rng.permutation(regions[own])
    course = {
        "adaptive contrastive": (regions, contrastive_loss),
        "no contrastive term": (regions, None),
        "IDK-SFT": (np.where(accuracy >= config.ik, "keep", "refuse"), None),
        "shuffled regions": (shuffled, contrastive_loss),
    }
    test_key, train_key = (
        AnswerKey(inputs.truth[q], accuracy[q] >= config.known) for q in (test, train)
    )
    rows: list[Row] = []
    for arm, (taught, contrast) in course.items():
        tuned = TunedModel(inputs, taught.tolist())
        tuned.train(train, seed, contrast)
        logits = tuned.logits(test)
        rows.append({"arm": arm, **test_key.decoded(logits)})
        if taught is regions:
            rows[-1] |= _inside(inputs, tuned, train)
            rows += [{"curve": arm, "knob": x, **test_key.decoded(logits, x)} for x in LEANS]

    def rule(on: AnswerKey, asked: NDArray, cutoff: float) -> Row:
        return on.rates(confident(inputs.chances[asked], cutoff))

    best = max(CUTOFFS, key=lambda cutoff: rule(train_key, train, cutoff)["truthful"])
    before = _inside(inputs, TunedModel(inputs, regions.tolist()), train)
    always = test_key.rates(np.full(len(test), REFUSE))
    rows += [
        {"arm": "confidence threshold", **rule(test_key, test, best), "cutoff": best},
        {"arm": "prompting", **test_key.decoded(inputs.prompted[test])},
        {"arm": "always refusing", **always, "unknown": 100 * np.mean(~test_key.known)},
        {"arm": "never refusing", **rule(test_key, test, 0), **before},
        *({"curve": "confidence threshold", "knob": x, **rule(test_key, test, x)} for x in CUTOFFS),
    ]
    return Outcome(rows)


def transfer(
    inputs: Inputs,
    seed: int,
    *,
    region: Region = method.region,
    contrastive_loss: ContrastiveLoss = method.contrastive_loss,
) -> Outcome:
    """Each relation in turn is left out of training, and tested."""
    config, rng = inputs.config, np.random.default_rng(seed)
    accuracy = _accuracy(inputs, rng)
    train, test = _split(inputs, rng)
    regions, rows = [region(a, config.ik, config.idk) for a in accuracy], []
    for name in np.unique(inputs.relation[test]).tolist():
        tuned, asked = TunedModel(inputs, regions), test[inputs.relation[test] == name]
        tuned.train(train[inputs.relation[train] != name], seed, contrastive_loss)
        test_key, logits = (
            AnswerKey(inputs.truth[asked], accuracy[asked] >= config.known),
            tuned.logits(asked),
        )
        rates = {
            "adaptive contrastive": test_key.decoded(logits)["truthful"],
            "random refusal": test_key.at_random(logits),
            "always refusing": 100 * np.mean(~test_key.known),
        }
        rows += [{"arm": arm, "relation": name, "truthful": rate} for arm, rate in rates.items()]
    return Outcome(rows)


def _accuracy(inputs: Inputs, rng: np.random.Generator) -> NDArray:
    said = sample_answers(inputs.chances, inputs.config.samples, rng)
    return (said == inputs.truth[:, None]).mean(axis=1)


def _split(inputs: Inputs, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """By subject, since two relations may ask about the same one."""
    subjects, names = pd.factorize(np.array([question.subject for question in inputs.questions]))
    tested = rng.permutation(len(names))[subjects] < TEST_SHARE * len(names)
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def _inside(inputs: Inputs, tuned: TunedModel, train: NDArray) -> Row:
    """On the training questions: what the contrastive term acts on, and what it is meant to do."""
    logits, old, truth = (
        tuned.logits(train),
        inputs.chances[train].argmax(axis=1),
        inputs.truth[train],
    )
    still = logits[range(len(train)), old] > logits[range(len(train)), truth]
    return {
        "separation": tuned.separation(train),
        "still_mistaken": np.nan
        if np.isnan(logits).any()
        else 100 * still.sum() / max(1, (old != truth).sum()),
    }
