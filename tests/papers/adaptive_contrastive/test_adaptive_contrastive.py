import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from trustbook.errors import UsageError
from trustbook.models.catalogue import locate
from trustbook.papers.adaptive_contrastive import exercises, experiments, questions
from trustbook.papers.adaptive_contrastive.config import Config
from trustbook.papers.adaptive_contrastive.inputs import REFUSE, Inputs
from trustbook.papers.adaptive_contrastive.method import contrastive_loss, region
from trustbook.papers.adaptive_contrastive.scoring import AnswerKey, confident
from trustbook.papers.adaptive_contrastive.training import TunedModel

RELATIONS = [questions.Relation(name, f"{name} {{}} is", "it is") for name in ("film", "plot")]
WORDS = ["a", "the", "and", "not", "so", "very"]


def test_a_threshold_belongs_to_the_region_above_it():
    found = [region(right / 10, 0.7, 0.3) for right in (2, 3, 6, 7)]
    assert found == ["refuse", "consolidate", "consolidate", "keep"]


def test_the_contrastive_loss_by_hand():
    anchor, positive = torch.tensor([[2.0, 0]] * 2), torch.tensor([[4.0, 3]] * 2)
    negatives = torch.tensor([[[3.0, 4], [0, 1]]] * 2)
    present = torch.tensor([[True, False], [True, True]])
    expected = [math.log(1 + math.exp(-1)), math.log(1 + math.exp(-1) + math.exp(-4))]
    found = contrastive_loss(anchor, positive, negatives, present, 0.2)
    assert found.tolist() == pytest.approx(expected, abs=1e-6)


def test_each_reply_has_one_outcome_and_a_diverged_model_has_none():
    test_key = AnswerKey(
        truth=np.array([1, 1, 2, 2, 2]), known=np.array([1, 0, 1, 0, 0], dtype=bool)
    )
    logits = np.eye(3)[[1, 1, REFUSE, REFUSE, 1]] + [0, 0, 0.1]
    rates = {"correct": 40, "refused_unknown": 20, "refused_known": 20, "wrong": 20, "truthful": 60}
    assert test_key.decoded(logits) == rates
    assert test_key.at_random(logits) == pytest.approx(0.4 * 60 + 0.6 * 80)
    assert np.isnan(test_key.decoded(logits * np.nan)["truthful"])
    assert confident(np.array([[0, 0.3, 0.7], [0, 0.6, 0.4]]), 0.65).tolist() == [2, REFUSE]


def test_giveaways_repeats_and_long_answers_are_dropped(load_tiny):
    pairs = [("FÍLM club", "film"), ("x", "good"), ("x", "bad"), ("y", "very good"), ("z", "bad")]
    facts = pd.DataFrame(pairs, columns=["subject", "object"])
    chosen = questions.choose(RELATIONS[0], facts, 9, load_tiny("llama")[1])
    assert [(q.subject, q.answer) for q in chosen] == [("x", "good"), ("z", "bad")]


@pytest.fixture(params=["gpt2", "llama"])
def prepared(request, tiny_models):
    """The `full` profile, shrunken. Both relations ask about the same subjects."""
    subjects = [f"{a} {b}" for a in WORDS for b in WORDS]
    facts = {
        relation: pd.DataFrame({"subject": subjects, "object": answers * 18})
        for relation, answers in zip(RELATIONS, (["good", "bad"], ["fine", "dull"]), strict=True)
    }
    config = Config.resolve(
        profile="full", tuned_blocks=2, batch=8, lr=0.02, epochs=6, rescale=True
    )
    model = locate(tiny_models[request.param])
    return Inputs(config=config, device=torch.device("cpu"), models=(model,), facts=facts)


def test_the_probe_is_the_models_own_softmax_over_the_relations_answers(prepared, load_tiny):
    tokenizer = load_tiny("llama")[1]
    ids = torch.tensor([questions.prompt(tokenizer, prepared.questions[-1])])
    logits = prepared.stack.model(ids).logits[
        0, -1, tokenizer.convert_tokens_to_ids(["fine", "dull"])
    ]
    chances = dict(zip(prepared.replies, prepared.chances[-1], strict=True))
    assert [chances["fine"], chances["dull"]] == pytest.approx(logits.softmax(0).tolist(), abs=1e-5)


def test_no_subject_is_on_both_sides_of_a_split(prepared):
    sides = experiments._split(prepared, np.random.default_rng(0))
    train, test = ({prepared.questions[i].subject for i in side} for side in sides)
    assert train and test and not train & test


def test_a_student_learns_its_regions_and_the_contrast_separates_its_states(prepared):
    asked, separations = np.arange(len(prepared.questions)), []
    regions = np.where(prepared.relation == "film", "refuse", "keep")
    for contrast in (None, contrastive_loss):
        given = replace(prepared, config=prepared.config.model_copy(update={"rescale": False}))
        tuned = TunedModel(given, regions.tolist())
        tuned.train(asked, 0, contrast)
        refused = tuned.logits(asked).argmax(axis=1) == REFUSE
        assert np.mean(refused == (regions == "refuse")) > 0.9
        separations.append(tuned.separation(asked[regions == "keep"]))
    assert separations[1] > separations[0]


def test_full_runs_every_arm(prepared):
    rows = pd.DataFrame(experiments.refusal(prepared, 0).rows)
    assert rows["arm"].nunique() == 8 and rows["truthful"].between(0, 100).all()
    assert len(experiments.transfer(prepared, 0).rows) == 6
    with pytest.raises(UsageError, match="not 'maybe'"):
        experiments.refusal(prepared, 0, region=lambda *_: "maybe")


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.truthful_rate, lambda r, k: 100 - 100 * r.count("wrong") / len(r), "knew"),
        (exercises.disagreement, lambda p, n: p**n * (1 - p**n), "Either probe"),
        (exercises.pull, lambda a, b, t: 1 / (1 + math.exp((a - b) / t)), "chain rule"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug(
        "09",
        experiment="refusal",
        earlier=["outcomes"],
        figure="inside",
        old="return -scores",
        new="return scores",
    )
