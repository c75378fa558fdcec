import numpy as np
import pytest
import torch
from torch import nn

from trustbook import api


def normalised():
    network = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    network.register_buffer("mask", torch.tensor([0, -torch.inf]))
    return network


@pytest.mark.parametrize(("step", "alpha", "share"), [(4, 1, 1), (4, 0.25, 0.25), (3, 1, 0)])
def test_a_reference_follows_the_running_statistics_too(step, alpha, share):
    reference, policy = normalised(), normalised()
    policy(torch.arange(8.0).view(4, 2))
    expected = reference[0].weight.lerp(policy[0].weight, share)
    api.follow(reference, policy, step, alpha, tau=4)
    torch.testing.assert_close(reference[0].weight, expected)
    torch.testing.assert_close(reference[1].running_mean, share * policy[1].running_mean)
    assert reference.mask.tolist() == [0, -torch.inf]


def test_a_policy_of_another_shape_is_not_broadcast_into_the_reference():
    with pytest.raises(api.UsageError, match="same shapes"):
        api.follow(nn.Linear(3, 1), nn.Linear(1, 1), 1, 1, 1)


@pytest.mark.parametrize("offset", [-100, 0, 26, 100])
def test_learnability_does_not_depend_on_where_the_loss_has_its_zero(offset):
    found = api.learnability(lambda w: offset - w.square().sum(), torch.tensor([3.0, 4.0]), 0.1, 3)
    assert found == pytest.approx(5.5**2 - 25, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"similarity": np.tri(4, k=-1)}, "symmetric"),
        ({"similarity": np.eye(4) - 1}, "not negative"),
        ({"similarity": np.eye(4)}, "zero diagonal"),
        ({"bias": np.zeros(1)}, "candidates"),
        ({"affinity": np.full((4, 2), np.nan)}, "finite"),
        ({"per_class": 3}, "its own set"),
    ],
)
def test_a_problem_that_would_be_misread_is_refused(changes, cause):
    usual = {"affinity": np.ones((4, 2)), "similarity": np.zeros((4, 4)), "bias": np.zeros(4)}
    with pytest.raises(api.UsageError, match=cause):
        api.Problem(**usual | {"features": 3, "per_class": 2} | changes)
