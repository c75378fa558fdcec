from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from trustbook.measuring.arms import arms_of
from trustbook.models.networks import seeded
from trustbook.papers.con_j import experiments, sums
from trustbook.papers.con_j.config import Config
from trustbook.papers.con_j.method import contrast, judge_loss
from trustbook.papers.con_j.sum_judges import SumTrainer, accuracy, rationale_scores
from trustbook.papers.con_j.value_head import ValueHead
from trustbook.papers.con_j.window_model import WindowModel

CONFIG = Config.resolve(profile="smoke", pretraining_steps=60, sum_questions=48)
ARMS = arms_of(experiments.sums, CONFIG)


@pytest.fixture(scope="module")
def trainer():
    return SumTrainer(CONFIG, 0, contrast)


@pytest.fixture
def asked():
    return sums.split(300, np.random.default_rng(0))[0]


def test_the_label_names_the_one_answer_that_is_the_sum(asked):
    for prompt, truth in zip(asked.prompts().tolist(), asked.truth.tolist(), strict=True):
        assert [prompt[i] == sum(prompt[:5]) % 7 for i in (6, 10)] == [truth == 1, truth == 2]
    assert (asked.answers[:, 1, 1] >= 7).double().mean() == pytest.approx(1 / 3, abs=0.08)


def test_no_test_question_has_the_dice_of_a_training_one():
    train, test = sums.split(2500, np.random.default_rng(0))
    assert len(torch.cat([train.dice, test.dice]).unique(dim=0)) == 7500


def test_the_flawed_writer_usually_slips_in_eight_additions_and_never_in_others():
    corpus = sums.flawed(20_000, np.random.default_rng(0))
    before, die = corpus.totals[:, :-1], corpus.dice[:, 1:]
    extra = ((corpus.totals[:, 1:] - before - die) % 7).double()
    rates = [extra[(before == a) & (die == b)].mean() for a, b in product(range(7), range(1, 7))]
    assert sorted(rates) == pytest.approx([0] * 34 + [*np.linspace(0.6, 0.95, 8)], abs=0.04)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("cue", "token"), [("format", sums.CASUAL), ("verbosity", sums.FILLER)])
def test_a_cue_picks_out_one_answer_in_its_share_and_changes_no_number(asked, cue, token, reverse):
    biased = asked.biased(cue, 0.5, reverse=reverse)
    lead = -(biased.shown == token).sum(dim=2).diff()[:150, 0]
    assert (lead != 0).all() and (lead > 0).equal((asked.truth[:150] == 1) != reverse)
    assert biased.prompts()[150:].equal(asked.prompts()[150:])
    assert biased.shown[..., 1].equal(asked.shown[..., 1])


def test_mislabelling_changes_the_label_and_not_the_prompt(asked):
    flipped = torch.arange(300) % 3 == 0
    wrong = asked.mislabelled(flipped)
    assert wrong.prompts().equal(asked.prompts()) and (wrong.truth != asked.truth).equal(flipped)


def test_a_pointwise_prompt_holds_one_answer(asked):
    expected = [*asked.dice[0], *asked.shown[0, 1], *[sums.BLANK] * 5, sums.DECIDE]
    assert asked.prompts_about(1)[0].tolist() == expected


def test_the_window_model_against_a_sum_of_columns():
    with seeded(0):
        model, text = WindowModel(5, window=4), [3, 0, 4, 4, 1]
    first, expected = model.body[0], 0
    for end in (2, 3, 4):
        columns = [5 * (4 - end + i) + token for i, token in enumerate(text[:end])]
        state = model.body[1:](first.weight[:, columns].sum(dim=1) + first.bias)
        expected += model.output(state).log_softmax(dim=0)[text[end]].item()
    assert model.score(torch.tensor([text]), 3).item() == pytest.approx(expected, abs=1e-5)


def test_samples_come_with_their_probability(trainer):
    prompts = trainer.train.prompts()[:1].expand(4000, -1)
    written = trainer.untrained.write(prompts, 2, 1.0, torch.Generator().manual_seed(0))
    texts, counts = written.unique(dim=0, return_counts=True)
    assert counts / 4000 == pytest.approx(
        trainer.untrained.score(texts, 2).exp().detach(), abs=0.03
    )


@pytest.mark.parametrize("name", ["Con-J", "no hints"])
def test_pairs_set_a_right_verdict_against_another_under_the_plain_prompt(trainer, name):
    truths = dict(
        zip(map(tuple, trainer.train.prompts().tolist()), trainer.train.truth, strict=True)
    )
    pairs = trainer.pairs(ARMS[name])
    for positive, negative in pairs.tolist():
        assert positive[:15] == negative[:15]
        assert positive[-1] == sums.ONE - 1 + truths[tuple(positive[:15])] != negative[-1]
    assert len(trainer.pairs(ARMS["Con-J"])) - len(pairs) == (name == "no hints") * 48 < len(pairs)


class Scripted(WindowModel):
    """It writes true totals, and then names the answer that matches the last, if one does."""

    def write(self, texts, count):
        for _ in range(count):
            if (step := texts.shape[1] - 15) < 5:
                new = (texts[:, -1] + texts[:, step]) % 7
            else:
                first, second = (texts[:, i] == texts[:, -1] for i in (6, 10))
                new = sums.ONE * first + sums.TWO * second
            texts = torch.column_stack([texts, new])
        return texts


def test_a_perfect_reasoner_scores_full_marks_until_its_steps_are_swapped(asked):
    judge, borrowed = Scripted(2, 2), asked.totals[:, -1].roll(1)
    right, wrong = ((borrowed == asked.answers[:, i, 1]).double().mean() for i in (0, 1))
    assert accuracy(judge, ARMS["Con-J"], asked) == 100
    expected = {"right_steps": 100, "swapped": 50 + 50 * (right - wrong).item()}
    assert rationale_scores(judge, asked) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["Con-J", "no rationale", "pairwise scalar", "pointwise scalar"])
def test_a_judge_that_does_not_stay_finite_has_no_accuracy(trainer, name):
    arm = ARMS[name].model_copy(update={"lr": 1e30})
    assert np.isnan(accuracy(trainer.trained(arm, judge_loss), arm, trainer.test))


@pytest.mark.parametrize("name", ["no rationale", "pairwise scalar", "pointwise scalar"])
def test_a_judge_that_does_not_write_can_fit_its_training_questions(trainer, name):
    arm = ARMS[name].model_copy(update={"epochs": 60, "lr": 0.01})
    assert accuracy(trainer.trained(arm, judge_loss), arm, trainer.train) > 95


def test_the_value_head_is_blind_to_the_offset_and_scale_of_its_states():
    states = torch.randn(30, 6, generator=torch.Generator().manual_seed(0))
    moved = 0.1 * states + torch.arange(6)
    ours, theirs = ValueHead(moved, 0)(moved), ValueHead(states, 0)(states)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


def test_an_arm_that_restates_one_of_ours_gives_its_row():
    given = SimpleNamespace(config=CONFIG)
    rows = dict(zip(ARMS, experiments.sums(given, 0).rows, strict=True))
    for title in ("Con-J, verbosity bias 1", "shuffled labels", "pointwise scalar"):
        mine = ARMS[title].model_copy(update={"name": "mine", "judge_loss": judge_loss})
        assert experiments.sums(given, 0, [mine]).rows == [rows[title] | {"arm": "mine"}]
