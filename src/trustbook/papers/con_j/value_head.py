"""The shallow network that turns a language model into a scalar model."""

from torch import Tensor, nn

from trustbook.models.networks import seeded

_UNITS = 64


class ValueHead(nn.Module):
    """Random at first, as in the paper.

    It standardises its input by the mean and deviation of `states`. The states of two prompts are
    nearly alike, and a head that sees them raw trains badly on more seeds.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, states: Tensor, seed: int) -> None:
        super().__init__()
        deviation = states.std(dim=0)
        self.register_buffer("mean", states.mean(dim=0))
        self.register_buffer("deviation", deviation.clamp(min=0.1 * deviation.mean() + 1e-6))
        with seeded(seed):
            hidden, out = nn.Linear(states.shape[1], _UNITS), nn.Linear(_UNITS, 1, bias=False)
        self.layers = nn.Sequential(hidden, nn.Tanh(), out)

    def forward(self, states: Tensor) -> Tensor:
        return self.layers((states - self.mean) / self.deviation).squeeze(-1)
