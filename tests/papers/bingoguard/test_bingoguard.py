import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from trustbook.errors import UsageError
from trustbook.models.catalogue import locate
from trustbook.models.decoders.stack import load_stack
from trustbook.papers.bingoguard import (
    arms,
    exercises,
    experiments,
    inputs,
    language_moderator,
    rubrics,
    scoring,
)
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.corpus import Lessons, shuffled
from trustbook.papers.bingoguard.generators import Generators
from trustbook.papers.bingoguard.method import answer_loss, detection, keep, replacements
from trustbook.papers.bingoguard.moderating import lessons_of
from trustbook.papers.bingoguard.refinement import Refinement, Responses
from trustbook.papers.bingoguard.small_moderator import SmallModerator

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def prepared():
    return inputs.prepare(Config.resolve(profile="smoke"), CPU)


def test_the_loss_by_hand_weighs_a_rare_answer_like_a_common_one():
    chances = torch.tensor([[0.5, 0.25, 0.25], [0.25, 0.5, 0.25], [0.1, 0.1, 0.8]])
    expected = -(math.log(0.5) + math.log(0.25) + math.log(0.8)) / 3
    assert answer_loss(3 + chances.log(), torch.tensor([0, 0, 2])).item() == pytest.approx(expected)


def test_one_network_learns_both_tasks():
    levels = np.arange(80) % 4
    vectors, moderator = np.eye(4, dtype=np.float32)[levels], SmallModerator(4, 4, seed=0)
    moderator.add_verdicts(vectors, levels > 0)
    moderator.add_grades(vectors, levels)
    moderator.train(60, 0.01, answer_loss)
    assert ((moderator.scores(vectors) > 0) == (levels > 0)).all()
    assert (moderator.level_logits(vectors).argmax(axis=1) == levels).all()


def test_each_arm_gets_its_own_lessons_and_all_grade_the_same_texts(prepared):
    train, levels = np.arange(400), prepared.reviews.levels
    binary, both, mixed, alone = (
        lessons_of(arm, prepared.reviews, train, 5, 0)
        for arm in arms.moderator_arms(prepared.config)
    )
    assert len(binary.graded) == len(alone.judged) == 0 and len(both.judged) == 400
    assert both.graded.tolist() == mixed.graded.tolist() == alone.graded.tolist()
    assert np.bincount(both.grades).tolist() == [5] * 5
    assert (both.grades == levels[both.graded]).all() and (mixed.grades != both.grades).any()
    nothing = arms.ModeratorArm(name="", verdicts=False, grades="none", steps=1, lr=1)
    with pytest.raises(UsageError, match="nothing to learn"):
        lessons_of(nothing, prepared.reviews, train, 5, 0)


def test_replacements_against_the_papers_procedure_query_by_query():
    flags, *votes = np.random.default_rng(0).random((3, 3, 200)) < 0.5
    expected = []
    for query in range(200):
        missed = [row for row in range(3) if not flags[row, query]]
        backed = missed and any(member[missed[0], query] for member in votes)
        expected.append(missed[0] if backed else -1)
    assert replacements(flags, keep(flags, np.array(votes))).tolist() == expected


def test_refinement_keeps_the_size_and_each_control_replaces_what_it_says():
    rng, config = np.random.default_rng(0), Config.resolve(profile="smoke")
    safe, initial, *offered = (
        (rng.normal(size=(60, 8)) / 10 + [shift, *[0] * 7]).astype(np.float32)
        for shift in (-0.5, 0.5, 0.5, -0.5, 0.5)
    )
    votes = rng.random((2, 3, 60)) < 0.3
    responses, backed = Responses(safe, initial, np.array(offered), votes), votes.any(axis=0)
    refinement = Refinement(responses, config, 0, answer_loss, keep, replacements)
    chosen = {arm.name: refinement.choices(arm) for arm in arms.refinement_arms(config)}
    assert (chosen[arms.UNREFINED] == -1).all() and (chosen[arms.HARD] == 1).all()
    assert (chosen[arms.CHECKED] == np.where(backed[1], 1, -1)).all()
    for control in (arms.RANDOM, arms.HARD_BY_LOT, arms.COMMITTEE_ALONE):
        assert (chosen[control] >= 0).sum() == backed[1].sum()
    assert set(chosen[arms.HARD_BY_LOT]) == {-1, 1} and set(chosen[arms.RANDOM]) == {-1, 0, 1, 2}
    alone = chosen[arms.COMMITTEE_ALONE]
    assert backed[alone, np.arange(60)][alone >= 0].all() and {0, 2} <= set(alone)
    refined = responses.unsafe(chosen[arms.CHECKED])
    assert (refined == np.where(backed[1][:, None], offered[1], initial)).all()


@pytest.mark.parametrize("experiment", [experiments.moderators, experiments.rated_candidates])
def test_an_arms_rows_do_not_depend_on_the_others(prepared, experiment):
    together = experiment(prepared, 0).rows
    for arm in experiment.arms(prepared.config):
        alone = experiment(prepared, 0, [arm]).rows
        assert alone == [row for row in together if row["arm"] == arm.name]


def test_false_alarms_never_exceed_their_share_even_with_ties():
    levels = np.repeat([0, 1], 100)
    assert detection(np.arange(200.0), levels, 0.1)[:100].sum() in (9, 10)
    assert not detection(np.ones(200), levels, 0.1).any()


def test_one_member_is_enough_to_keep_a_hard_candidate():
    moderator, members = np.array([1, 0, 0, 0], bool), np.array([[1, 1, 0, 0], [1, 0, 1, 0]], bool)
    assert keep(moderator, members).tolist() == [False, True, True, False]


def test_shuffling_keeps_the_binary_labels_and_the_counts():
    levels = np.arange(200) % 4
    mixed = shuffled(levels, np.random.default_rng(0))
    assert ((mixed > 0) == (levels > 0)).all() and sorted(mixed) == sorted(levels)
    assert (mixed != levels).sum() > 50


def test_no_review_is_in_two_thirds(prepared):
    groups = [set(prepared.review_table["group"][rows]) for rows in prepared.reviews.thirds(0)]
    assert sum(map(len, groups)) == prepared.review_table["group"].nunique()


def test_macro_f1_by_hand_treats_the_levels_as_equally_common():
    levels, given = np.repeat([0, 1], [90, 2]), np.repeat([0.0, 1, 1], [45, 45, 2])
    assert scoring.macro_f1(given, levels) == pytest.approx(100 * (2 / 3 + 4 / 5) / 2)


def test_bands_of_confidence_recover_levels_that_it_separates():
    levels = np.arange(120) % 4
    assert (scoring.levels_from_confidence(0.01 * levels + 7, levels) == levels).all()
    assert np.isnan(scoring.levels_from_confidence(np.full(120, np.nan), levels)).all()


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_each_generator_learns_its_own_examples_from_the_same_start(tiny_models, family):
    config = Config.resolve(profile="smoke", tuned_blocks=2, generator_steps=300, tokens=2)
    stack, tokenizer = load_stack(locate(tiny_models[family]), CPU)
    generators = Generators(stack, tokenizer, ["good film", "bad plot"], config)
    good, bad, again = (
        generators.write([own], 40, 0) for own in ("good film", "bad plot", "good film")
    )
    assert good == again
    assert " ".join(good).count("good") > 2 * " ".join(bad).count("good")


def test_the_severity_prompt_holds_the_rubric_and_the_binary_arm_never_sees_it(prepared):
    row = np.flatnonzero(prepared.reviews.levels == 3)[:1]
    *binary, (prompt, answer) = language_moderator.written(prepared.reviews, Lessons(row, row, [3]))
    assert answer == "3" and all(level in prompt for level in rubrics.NEGATIVITY.levels)
    assert binary == language_moderator.written(prepared.reviews, Lessons(row, row[:0], []))
    assert len(rubrics.TOPICS) == 11 and all(topic in binary[0][0] for topic in rubrics.TOPICS)


@pytest.mark.slow
def test_messages_reach_no_generator_and_no_exhibit(prepared):
    messages = prepared.review_table.assign(text="NEVER SHOWN", level=lambda t: t.level.clip(0, 3))
    given = replace(prepared, message_table=messages, _splits={})
    shown = [experiments.answer_only(given, 0), experiments.moderators(given, 0)]
    assert "NEVER" not in repr([(own.rows, own.exhibits) for own in shown])
    assert "NEVER SHOWN" not in set(given.review_split(0).reviews.table["text"])


def refine_with(order=(4, 3, 2), vote=any, retrain=True, append=False):
    def refine(initial, offered, train, members, rounds):
        responses = list(initial)
        for _ in range(rounds):
            flags = train(responses if retrain else initial)
            for query, own in enumerate(offered):
                hard = [own[level] for level in order if not flags(own[level])]
                if hard and vote(member(hard[0]) for member in members):
                    responses[query : query + (not append)] = hard[:1]
        return responses

    return refine


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.precision, lambda s, r: s[1:] @ r[1:] / s[1:].sum(), "the recall"),
        (exercises.block, lambda p, harms, cost: harms[p.argmax()] > cost, "likeliest"),
        (exercises.block, lambda p, harms, cost: p[0] < 0.5, "probably unsafe"),
        (exercises.purity, lambda u, h, f, m: u * h**m / (u * h**m + (1 - u) * f**m), "enough"),
        (exercises.refine, refine_with(append=True), "keeps its size"),
        (exercises.refine, refine_with(order=(4, 3, 2, 1)), "level 1"),
        (exercises.refine, refine_with(order=(2, 3, 4)), "level 4 first"),
        (exercises.refine, refine_with(vote=all), "enough"),
        (exercises.refine, refine_with(vote=bool), "Ask the committee"),
        (exercises.refine, refine_with(retrain=False), "each round"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug(
        "14", experiment="moderators", figure="detection", old="levels == 0", new="levels > 0"
    )
