from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

from trustbook.measuring.experiment import Prepared
from trustbook.models.decoders.responses import Response
from trustbook.models.networks import seeded
from trustbook.papers.trust_region import experiments, small_policy
from trustbook.papers.trust_region.arms import Arm, small_arms
from trustbook.papers.trust_region.config import Config
from trustbook.papers.trust_region.sentences import END, Sentences
from trustbook.papers.trust_region.small_policy import SmallPolicy, sample

FILLER = " and so on" * 6  # makes a sentence long
RATED = {
    f"a good film{FILLER}": 2.0,
    f"a bad film{FILLER}": -2.0,
    "a good good film": 3.0,
    "a bad , bad film": -3.0,
    "so good a film": 3.0,
}


@pytest.fixture
def sentences():
    return Sentences(list(RATED), list(RATED.values()))


def test_a_word_earns_its_ridge_weight_once_and_only_after_a_real_neighbour(sentences):
    def gold(text):
        return sentences.gold(tuple(sentences.words.index(word) for word in text.split()))

    # Centred, "good" and "bad" are ±1/2 in two rows, so each weight is ±2 / (1 + 5).
    assert gold("a good film") == pytest.approx(50 + 12.5 / 3)
    assert gold("a bad film") == pytest.approx(50 - 12.5 / 3)
    assert gold("a good good good") == pytest.approx(gold("a good"))
    assert [gold("film good"), gold("")] == pytest.approx([50, 50])


def test_pairs_are_of_short_sentences_and_prefer_the_higher_rating(sentences):
    pairs = sentences.pairs(40, np.random.default_rng(0))
    found = {tuple(sentences.text(own.tokens) for own in pair) for pair in pairs}
    assert found == set(product(["a good good film", "so good a film"], ["a bad , bad film"]))


def test_samples_and_their_kl_agree_with_counting_every_sentence(monkeypatch):
    monkeypatch.setattr(small_policy, "LONGEST", 2)
    with seeded(0):
        policy, start = SmallPolicy(3), SmallPolicy(3)
    policy.output.weight.data *= 8
    every = [words for length in range(4) for words in product((1, 2), repeat=length)]
    responses = [Response((), (*words, END)[:3]) for words in every]
    ours, theirs = policy(responses).detach(), start(responses).detach()
    assert ours.exp().sum().item() == pytest.approx(1)

    written, kl = sample(policy, start, 20_000, seed=0)
    shares = [written.count(words) / len(written) for words in every]
    assert shares == pytest.approx(ours.exp().tolist(), abs=0.012)
    assert kl == pytest.approx((ours.exp() * (ours - theirs)).sum().item(), rel=0.02) and kl > 0.1


def test_an_arm_that_restates_hard_dpo_gives_its_rows_whatever_runs_beside_it():
    def loss(policy, reference, lengths, beta):
        chosen, rejected = (policy - reference).T
        return -torch.sigmoid(beta * (chosen - rejected)).log()

    config = Config.resolve(profile="smoke")
    prepared = Prepared(config=config, device=torch.device("cpu"))
    arms = [arm for arm in small_arms(config) if arm.loss == "DPO" and arm.beta == 0.1]
    mine = Arm(
        name="mine",
        loss=loss,
        update_reference=lambda r, p, step, *_: p if step % config.small_tau == 0 else r,
        beta=0.1,
        lr=config.small_lr,
        checkpoints=(config.small_steps,),
    )
    kl = pd.DataFrame(experiments.small_model(prepared, 0, arms).rows).set_index("arm")["kl"]
    (row,) = experiments.small_model(prepared, 0, [mine]).rows
    assert row["kl"] == pytest.approx(kl["hard"], rel=1e-3)
    assert row["kl"] != pytest.approx(kl["fixed"], rel=1e-3)
