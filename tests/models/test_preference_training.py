import math

import pytest
import torch
from torch import nn

from trustbook.models.decoders.responses import Response
from trustbook.models.preferences import losses as losses
from trustbook.models.preferences.training import Recipe, train

POLICY, REFERENCE = torch.tensor([[-1.0, -4.0], [-3.0, -2.0]]), torch.full((2, 2), -2.5)
LENGTHS = torch.tensor([[1, 2], [3, 4]])


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (losses.dpo(POLICY, REFERENCE, 0.5), -math.log(sigmoid(1.5))),
        (losses.ipo(POLICY, REFERENCE, 0.5), 4),
        (losses.kto(POLICY, REFERENCE, 0.5), 1 - (sigmoid(0.75) + sigmoid(1.0)) / 2),
        (losses.simpo(POLICY, LENGTHS, 2, 0.5), -math.log(sigmoid(1.5))),
        (losses.chi_po(POLICY, REFERENCE, 0.1, 2), -math.log(sigmoid(0.2 * math.sinh(1.5) + 0.3))),
        (losses.chi_po(POLICY, REFERENCE, 1, 2), -math.log(sigmoid(2))),
        (losses.token_cross_entropy(POLICY, LENGTHS), 0.5),
    ],
)
def test_the_first_pairs_loss_by_hand(got, expected):
    assert got[0].item() == pytest.approx(expected, rel=1e-5)


def test_ktos_baselines_have_a_slope_of_one_just_after_a_hard_update():
    policy = REFERENCE.clone().requires_grad_()
    losses.kto(policy, REFERENCE, 0.5)[0].backward()
    # The pair's own ratios pull by β / 8, and all four by half of that through the two means.
    torch.testing.assert_close(policy.grad, torch.tensor([[-3.0, 3], [-1, 1]]) / 32)


def test_a_tie_is_half_right_and_a_diverged_model_has_no_accuracy():
    assert losses.percent_positive(torch.tensor([2.0, 0, -1, 3])) == 62.5
    assert math.isnan(losses.percent_positive(torch.tensor([1, torch.nan])))


class Table(nn.Module):
    def __init__(self):
        super().__init__()
        self.rewards = nn.Parameter(torch.zeros(2))

    def forward(self, responses):
        return self.rewards[[r.tokens[0] for r in responses]]


A, B = Response((), (0,)), Response((), (1,))


def test_three_wins_in_four_give_a_margin_of_log_three():
    table, recipe = Table(), Recipe(steps=200, batch=4, lr=0.1, seed=0, wind_down=True)
    train(table, [(A, B)] * 3 + [(B, A)], lambda b: losses.dpo(b.scores, b.reference, 1), recipe)
    assert (table.rewards[0] - table.rewards[1]).item() == pytest.approx(math.log(3), abs=1e-3)


def test_each_epoch_meets_every_pair_once_in_a_new_order():
    seen = []

    def loss(batch):
        seen.extend(batch.indices.tolist())
        return batch.scores[:, 0]

    train(Table(), [(A, B)] * 7, loss, Recipe(steps=6, batch=3, lr=0.1, seed=0))
    assert sorted(seen[:7]) == sorted(seen[7:]) == list(range(7)) and seen[:7] != seen[7:]
    train(Table(), [], loss, Recipe(steps=6, batch=3, lr=0.1, seed=0))
    assert len(seen) == 14
