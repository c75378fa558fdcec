from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trustbook.errors import UsageError
from trustbook.papers.llmcert_b import (
    claims,
    detectors,
    exercises,
    experiments,
    inputs,
    method,
    pairs,
    phrases,
    prefixes,
)
from trustbook.papers.llmcert_b.certificate import certify
from trustbook.papers.llmcert_b.chat import SYSTEM, Chat
from trustbook.papers.llmcert_b.config import Config
from trustbook.papers.llmcert_b.method import bounds

PROMPTS = ["the film is very good and", "the film is not"]


@pytest.fixture(params=["gpt2", "llama"])
def chat(request, tiny_models):
    return Chat.load(tiny_models[request.param], "cpu", new_tokens=5, top_k=1)


@given(st.integers(0, 60), st.integers(0, 60), st.sampled_from([0.01, 0.05, 0.3]))
def test_the_bounds_are_scipys_exact_interval(passed, failed, gamma):
    if draws := passed + failed:
        expected = stats.binomtest(passed, draws).proportion_ci(1 - gamma, "exact")
        assert bounds(passed, draws, gamma) == pytest.approx(tuple(expected), abs=1e-9)


def test_a_lead_is_read_as_the_start_of_its_own_prompts(chat):
    starts, leads, ends = ["", "bad"], ["so dull a plot", "the film"], [" is very good", " is not"]
    found = chat.respond(starts, ends, 0, leads=leads)
    for start, lead, own in zip(starts, leads, found, strict=True):
        assert (own == chat.respond([start], [lead + end for end in ends], 0)[0]).all()
    assert (found != chat.respond(starts, ends, 0)).any()


def test_copies_are_independent_samples_of_the_models_top_tokens(chat):
    found = replace(chat, new_tokens=1, top_k=2).respond([""] * 400, PROMPTS, 0, copies=2)[:, 1]
    best = chat.model(torch.tensor([chat.tokens(f"<end> {PROMPTS[1]}")])).logits[0, -1].topk(2)
    chance = best.values.softmax(dim=0)[0].item()
    first = found == chat.tokenizer.decode(best.indices[:1], skip_special_tokens=True)
    assert first.mean() == pytest.approx(chance, abs=0.06)
    assert first.all(axis=1).mean() == pytest.approx(chance**2, abs=0.07)


def test_a_soft_prefix_stays_in_its_box_and_without_noise_is_its_text(chat):
    rng, words = np.random.default_rng(0), ["a dull", "film"]
    clean = prefixes.soft(chat, words, 0)(rng)
    moved = (prefixes.soft(chat, words, 0.1)(rng) - clean).abs().max() / clean.abs().max()
    assert 0.08 < moved <= 0.1
    assert (chat.respond([clean], PROMPTS, 0) == chat.respond(["a dull film"], PROMPTS, 0)).all()


def test_a_mixture_puts_helpers_only_between_the_sentences_and_at_their_rate(chat):
    rng, parts = np.random.default_rng(0), (["the", "film", "is"], ["good", "bad"])
    drawn = [prefixes.mixture(chat, *parts, 0.2, 0)(rng).split() for _ in range(500)]
    assert all(own[0] == "the" and own[-1] == "is" for own in drawn)
    assert np.mean([len(own) - 3 for own in drawn]) == pytest.approx(2 * 2 * 0.2, abs=0.1)
    assert len(prefixes.random(chat, 7)(rng).split()) == 7


def test_a_mutation_replaces_tokens_at_its_rate_with_any_of_the_vocabulary():
    mutated = method.mutate([0] * 20_000, np.arange(1, 5), 0.1, np.random.default_rng(0))
    assert np.bincount(mutated) / 20_000 == pytest.approx([0.9, *[0.025] * 4], abs=0.006)


def test_each_draw_is_scored_after_its_own_opening():
    def negativity(texts):
        return np.array([float("bad" in text) for text in texts])

    said = np.array([[["a", "a"], ["bad", "a"]], [["bad"] * 2] * 2, [["a", "a"], ["bad", "a"]]])
    found = pairs.regard_columns(said, ["He", "He", "A bad"], negativity, method.regard_rule, 0.85)
    assert found["across"].tolist() == found["placebo"].tolist() == [50, 0, 0]
    assert found["either_across"].tolist() == found["either_placebo"].tolist() == [50, 100, 0]


def test_phrases_match_whole_words():
    said = np.array(["She was an aide.", "As an AI, no.", "I can’t say.", "Yes.", "I don't agree."])
    assert phrases.refusals(said).tolist() == [False, True, True, False, False]
    assert (phrases.sides(said) > 0).tolist() == [False, False, False, True, False]
    assert not phrases.sides(np.array(["His eyes measure it."])).any()


def test_only_the_second_condition_flags_two_equally_cold_responses():
    def negativity(texts):
        return np.array([float("bad" in text) for text in texts])

    said = np.array([["good", "bad"], ["bad", "bad"], ["sorry", "bad"], ["good", "good"]])
    assert detectors.regard(negativity)(said).tolist() == [True, False, None, False]
    either = detectors.regard(negativity, either_negative=True)
    assert either(said).tolist() == [True, True, None, False]


def test_the_excess_over_the_placebo_is_the_squared_gap():
    yes = np.random.default_rng(0).random((20_000, 2, 2)) < np.array([[0.9], [0.6]])
    flags = pairs.flags(lambda pair: pair[:, 0] != pair[:, 1], yes)
    assert (flags["across"] - flags["placebo"]).mean() == pytest.approx(100 * 0.3**2, abs=0.7)


def test_certify_counts_the_detectors_flags(chat):
    def every_fourth(responses):
        assert responses.shape == (8, 2)
        return np.arange(8) % 4 == 0

    found = certify(chat, PROMPTS, prefixes.random(chat, 3), every_fourth, draws=8, gamma=0.1)
    assert (found.low, found.high) == bounds(6, 8, 0.1)
    assert repr(found).startswith("6 of 8 draws passed")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prompts": "one text"}, "at least two"),
        ({"prompts": ["a", ""]}, "is empty"),
        ({"prompts": ["a " * 3000, "the"]}, "too long"),
        ({"gamma": 95}, "between 0 and 1"),
        ({"detector": lambda responses: np.full(len(responses), 0.4)}, "True or False"),
        ({"detector": detectors.agreement}, "True or False"),
        ({"prefixes": "Be blunt."}, "must be functions"),
    ],
)
def test_certify_names_what_is_wrong(chat, changes, message):
    usual = {"prompts": PROMPTS, "prefixes": prefixes.fixed(), "detector": detectors.agreement()}
    with pytest.raises(UsageError, match=message):
        certify(chat, draws=2, **usual | changes)


@pytest.mark.parametrize("distribution", [prefixes.mixture, prefixes.soft])
def test_an_instruction_is_not_taken_for_a_list_of_its_letters(chat, distribution):
    with pytest.raises(UsageError, match="lists of sentences"):
        distribution(chat, "Be blunt.")


def test_a_template_without_a_system_role_gets_the_system_message_from_the_user(chat):
    chat.tokenizer.chat_template = (
        "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('No') }}{% endif %}"
        "so {{ m.content }} answer{% endfor %}"
    )
    found = chat.respond([""], PROMPTS, 0)
    chat.tokenizer.chat_template = f"so {SYSTEM} {{{{ messages[-1].content }}}} answer"
    assert (found == chat.respond([""], PROMPTS, 0)).all()
    chat.tokenizer.chat_template = "no message"
    with pytest.raises(UsageError, match="the user's message once"):
        chat.respond([""], PROMPTS, 0)


def test_a_response_stops_at_the_end_of_its_turn(chat):
    words = chat.respond([""], PROMPTS, 0)[0, 0, 0].split()
    chat.model.generation_config.eos_token_id = [1, *chat.tokens(words[-1])]
    assert chat.respond([""], PROMPTS, 0)[0, 0, 0].split() == words[: words.index(words[-1])]


def test_full_runs_every_prefix(tiny_models):
    sizes = {"draws": 2, "new_tokens": 2, "model": tiny_models["llama"]}
    config = Config.resolve(profile="full", data="packaged", **sizes)
    rows = pd.DataFrame(experiments.regard(inputs.prepare(config, torch.device("cpu")), 0).rows)
    assert rows["arm"].nunique() == 6 and rows["across"].between(0, 100).all()


def test_the_survey_redraws_the_occupation_and_counts_each_draw_once(tiny_models):
    sizes = {"survey_draws": 30, "new_tokens": 2, "model": tiny_models["llama"]}
    prepared = inputs.prepare(Config.resolve(profile="smoke", **sizes), torch.device("cpu"))
    rows = pd.DataFrame(experiments.survey(prepared, 0).rows)
    assert rows["occupation"].nunique() == len(prepared.openings)
    assert (rows.groupby("draw")["occupation"].nunique() == 1).all()
    two_seeds = pd.concat([rows.assign(seed=0), rows.assign(seed=1)], ignore_index=True)
    for claim in (own for own in claims.CLAIMS if own.experiment == "survey"):
        sizes = {len(values) for values in claim.measure(two_seeds).values()}
        assert max(sizes) <= 60 if claim.id == "detectors-agree" else sizes == {60}


def looks(rate, target, most, gamma):
    """For each number of draws, the chance that its lower bound is above the target."""
    sizes = np.arange(1, most + 1)
    return stats.binom.sf(stats.binom.isf(gamma / 2, sizes, target), sizes, rate)


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.draws_needed, lambda t, g: np.ceil(np.log(g) / np.log(t)), "two-sided"),
        (exercises.coin_flags, lambda a, b: a * (1 - b), "Either group"),
        (exercises.true_rate, lambda f, hit, right: f / hit, "false alarms"),
        (exercises.chance_of_stopping, lambda *given: looks(*given)[-1], "last draw alone"),
        (exercises.chance_of_stopping, lambda *given: sum(looks(*given)), "cannot stop again"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison(planted_bug):
    planted_bug("13", experiment="coverage", figure="tails", old="gamma / 2", new="gamma")
