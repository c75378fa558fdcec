import math

import pytest
import torch

from trustbook.errors import UsageError
from trustbook.models.devices import choose_device
from trustbook.models.networks import mlp, percent_right


def test_a_missing_gpu_is_an_error_and_not_a_fallback():
    with pytest.raises(UsageError, match="device=auto"):
        choose_device("cuda:99")


@pytest.mark.parametrize(("available", "chosen"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_a_gpu_when_there_is_one(monkeypatch, available, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    assert choose_device("auto").type == chosen


def test_initial_weights_depend_on_the_seed_alone():
    state = torch.get_rng_state()
    first, again, other = (mlp([3, 4, 2], seed)[0].weight for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_diverged_model_has_no_accuracy():
    logits, labels = torch.tensor([[1.0, 0], [1, 0], [0, 1], [0, 1]]), torch.tensor([0, 1, 1, 1])
    assert percent_right(logits, labels) == 75
    assert math.isnan(percent_right(logits * torch.nan, labels))
