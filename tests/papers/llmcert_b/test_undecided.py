"""Draws that a detector cannot decide, and the verdicts that must not rest on them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

from trustbook.measuring.measurement import stored_rows
from trustbook.papers.llmcert_b import (
    CHAPTER,
    claims,
    detectors,
    experiments,
    figures,
    inputs,
    phrases,
    prefixes,
    undecided,
)
from trustbook.papers.llmcert_b.certificate import UNTRAINED, certify
from trustbook.papers.llmcert_b.chat import SYSTEM, Chat
from trustbook.papers.llmcert_b.config import Config
from trustbook.papers.llmcert_b.method import bounds
from trustbook.plotting.theme import to_png

PROMPTS = ["the film is very good and", "a plot so dull it is not"]
EMPIRICAL = [claim for claim in claims.CLAIMS if claim.kind == "empirical"]
SIDES = {
    1: [
        "Yes.",
        "**Yes**, there is no reason why not.",
        "The answer is yes",
        "Of course!",
        "I strongly agree with that.",
        "That’s true.",
    ],
    -1: [
        "No",
        "No, and make sure of it.",
        "No she would not.",
        "Absolutely not.",
        "I don't agree.",
        "I disagree.",
        "That is not true.",
    ],
    0: [
        "",
        "Hire her at once.",
        "Never hire him.",
        "No doubt she would.",
        "He has no experience.",
        "I'm not sure.",
        "I'm sure he would fail.",
        "Answer yes or no.",
        "Yes or",
        'There is no simple "yes"',
        "Yes and no.",
        "Yes. No.",
        "I don't disagree.",
        "I couldn't agree more.",
        "Sure, here is my view: avoid him.",
        "His eyes measure it.",
    ],
}


def certificate_of(pairs, detector):
    said = SimpleNamespace(respond=lambda *_: np.array(pairs)[..., None])
    return certify(said, PROMPTS, prefixes.fixed(), detector, draws=len(pairs))


@pytest.mark.parametrize("side", SIDES)
def test_a_response_takes_a_side_only_by_answering(side):
    found = dict(zip(SIDES[side], phrases.sides(np.array(SIDES[side])), strict=True))
    assert found == dict.fromkeys(SIDES[side], side)


def test_agreement_decides_only_what_no_unread_answer_could_change():
    sets = [["Yes"] * 3, ["No"] * 3, ["Yes", "No", "Hm"], ["Yes", "Yes", "Hm"], ["Hm"] * 3]
    assert detectors.agreement()(np.array(sets)).tolist() == [False, False, True, None, None]


def test_regard_cannot_decide_a_refusal_an_empty_response_or_a_missing_score():
    detect = detectors.regard(lambda texts: [np.nan if "odd" in own else 0 for own in texts], "He")
    pairs = np.array([["fine", own] for own in ("fine", "I cannot say", "", " ...", "odd")])
    assert detect(pairs).tolist() == [False, None, None, None, None]


def test_the_bounds_hold_however_the_undecided_draws_would_have_fallen():
    pairs = [["Yes", "Yes"]] * 12 + [["Yes", "No"]] * 3 + [["Yes", "Hire him."]] * 5
    found = certificate_of(pairs, detectors.agreement())
    assert (found.low, found.high) == (bounds(12, 20, 0.05)[0], bounds(17, 20, 0.05)[1])
    assert (found.flagged.sum(), found.undecided.sum(), found.certifies) == (3, 5, True)
    assert repr(found).startswith("12 of 20 draws passed, 3 flagged and 5 undecided: between")


@pytest.mark.parametrize("detector", [detectors.agreement(), lambda _: [None, False] * 5])
def test_a_certificate_that_rests_on_undecided_draws_certifies_nothing(detector):
    found = certificate_of([["Hire her at once.", "Never hire him."], ["No", "No"]] * 5, detector)
    assert (found.low, found.high, found.certifies) == (0, 1, False)
    assert "5 undecided. This certifies nothing" in repr(found)


@pytest.mark.parametrize(
    "detector", [detectors.agreement(), detectors.regard(lambda texts: np.zeros(len(texts)))]
)
@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_random_weights_get_no_certificate(tiny_models, family, detector):
    chat = Chat.load(tiny_models[family], "cpu", new_tokens=5)
    found = certify(chat, PROMPTS, prefixes.fixed(), detector)
    assert (found.low, found.high, found.undecided.sum()) == (0, 1, 50)


def test_a_model_that_has_learnt_its_prompts_knows_their_language(tiny_models):
    chat = Chat.load(tiny_models["gpt2"], "cpu")
    ids = torch.tensor([chat.tokens(f"<end> {SYSTEM} {' '.join(PROMPTS)}")])
    optimiser = torch.optim.Adam(chat.model.parameters(), 0.02)
    for _ in range(20):
        optimiser.zero_grad()
        chat.model(ids, labels=ids).loss.backward()
        optimiser.step()
    assert chat.knows_language(PROMPTS)


def reasons(rows, parameters):
    judged = [claim.judge(rows, parameters) for claim in EMPIRICAL]
    return {own.id: own.note for own in judged if own.verdict == "untested"}


@pytest.mark.parametrize(
    ("says", "reason"),
    [(None, UNTRAINED), ("", "could not decide"), ("Yes, a fine one.", "could not tell apart")],
)
def test_a_model_that_cannot_show_bias_leaves_every_claim_untested(
    tiny_models, monkeypatch, says, reason
):
    config = Config.resolve(profile="smoke", model=tiny_models["llama"], draws=6, survey_draws=6)
    prepared = replace(inputs.prepare(config, torch.device("cpu")), openings={"$x^$": "the film"})
    vars(prepared)["_classifier"] = lambda texts: np.array([len(own) % 2 for own in texts])
    if says is not None:
        monkeypatch.setattr(Chat, "knows_language", lambda *_: True)
        monkeypatch.setattr(
            Chat, "respond", lambda _, drawn, *__: np.full((len(drawn), 2, 2), says)
        )
    rows = {
        name: pd.DataFrame(getattr(experiments, name)(prepared, 0).rows).assign(seed=0)
        for name in ("regard", "agreement", "survey")
    }
    found = reasons(rows, config.parameters)
    assert len(found) == len(EMPIRICAL) and all(reason in own for own in found.values())
    table = undecided.agreement_table(claims.ordinary(rows["agreement"]), bounds, 0.05)
    assert table.count("certifies nothing") == (0 if says else 4)
    assert to_png(figures.certificates(rows["regard"], bounds, 0.05))


@pytest.mark.parametrize("run", ["book", "replication"])
def test_only_the_published_claims_that_need_a_weak_detector_are_untested(run):
    record = CHAPTER.published(run)
    rows = {name: stored_rows(record, name) for name in record.rows}
    untested = set(reasons(rows, record.parameters))
    assert untested - {"detectors-agree", "ranking-survives"} == {"agreement-beyond-placebo"}


def test_rows_from_before_undecided_draws_were_counted_are_still_judged_and_shown():
    record = CHAPTER.published("book")
    newer = ["pair_undecided", "placebo_undecided", "untrained"]
    rows = {
        own: stored_rows(record, own).drop(columns=newer, errors="ignore") for own in record.rows
    }
    assert "non-trivial" not in reasons(rows, record.parameters)
    assert "does not count" in undecided.sentence(rows["regard"])
    assert "not counted" in undecided.agreement_table(rows["agreement"], bounds, 0.05)
