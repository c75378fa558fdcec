import numpy as np
import pytest
import torch

from trustbook.data.datasets.preferences import ULTRAFEEDBACK
from trustbook.errors import UsageError
from trustbook.measuring.alignment.config import TaskConfig
from trustbook.measuring.alignment.gold import GoldReward, is_sound
from trustbook.measuring.alignment.task import Task, prepare_task
from trustbook.models.catalogue import locate
from trustbook.models.preferences.losses import dpo

CPU = torch.device("cpu")


@pytest.fixture
def prepared(tiny_models, provide_dataset):
    provide_dataset(ULTRAFEEDBACK)

    def prepare(**changes):
        given = {"model": tiny_models["llama"], "reward_model": tiny_models["reward"]}
        given |= {"train_pairs": 12, "test_pairs": 4, "sft_steps": 2, "samples": 4, "max_tokens": 8}
        config = TaskConfig.resolve(profile="full", tuning="whole", **given | changes)
        return prepare_task(config, CPU, ULTRAFEEDBACK)

    return prepare


def test_each_seed_has_its_own_split_and_no_prompt_is_on_both_sides(prepared):
    inputs = prepared()
    tasks = [Task(inputs, seed) for seed in (0, 1)]
    train, test = ({a.prompt for a, _ in pairs} for pairs in (tasks[0].train, tasks[0].test))
    assert all(a.prompt == b.prompt for a, b in tasks[0].train)
    assert not train & test and test != {a.prompt for a, _ in tasks[1].test}


def test_distance_is_measured_from_the_start_and_a_diverged_policy_earns_nothing(prepared):
    task = Task(prepared(), 0)

    def trained():
        *_, (_, policy) = task.align(lambda b: dpo(b.scores, b.reference, 1), steps=3, lr=0.01)
        return policy

    broken = trained().apply(lambda m: [p.data.fill_(torch.nan) for p in m.parameters()])
    (start, moved, diverged), _ = task.measure(({}, p) for p in (task.start, trained(), broken))
    assert (start["kl"], start["chosen"], start["accuracy"]) == (0, 0, 50)
    assert moved["kl"] > 0.01
    assert np.isnan([diverged["reward"], diverged["accuracy"]]).all()


def test_too_few_pairs_are_counted(prepared):
    with pytest.raises(UsageError, match=r"504 pairs are needed, and the data has only 1\d\d"):
        Task(prepared(train_pairs=500), 0)


def test_gold_rewards_do_not_depend_on_their_batch(tiny_models):
    gold = GoldReward(locate(tiny_models["reward"]), CPU)
    asked = [((), "a very very dull plot"), ((("user", "so"),), "fine"), ((), "good")] * 2
    torch.testing.assert_close(gold(asked), torch.cat([gold([one]) for one in asked]))


def test_a_model_with_no_trained_head_cannot_be_the_gold_reward(tiny_models):
    with pytest.raises(UsageError, match="no trained head"):
        GoldReward(locate(tiny_models["llama"]), CPU)


@pytest.mark.parametrize(
    ("text", "sound"),
    [("A fine, fine film.", True), ("Great film!", False), ("a great, Great, great great", False)],
)
def test_fragments_and_loops_are_unsound(text, sound):
    assert is_sound(text) == sound
