"""CLAIRE (Ma et al., 2023): a predictor that is penalised on counterfactuals from a VAE."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from trustbook.models.networks import seeded
from trustbook.papers.exoc.people import People

LATENTS, VAE_WIDTH, WIDTH, VAE_LR = 2, 16, 5, 0.002
VAE_LONGER, GROUP_GAP, INVARIANCE, INVARIANCE_LATER = 1.4, 0.1, 0.1, 1e-4


def claire(
    train: People, steps: int, weight: float, lr: float, seed: int
) -> Callable[[People], Tensor]:
    """People -> (people, 1). It never sees race or the outcome when it predicts."""
    centre, spread = train.features.mean(dim=0), train.features.std(dim=0).clamp(min=0.1)
    x, y = (train.features - centre) / spread, train.outcome
    worlds = torch.cat([x[None], _counterfactuals(x, train, round(VAE_LONGER * steps), seed)])
    network, means = _network(x.shape[1], WIDTH, 1, seed).to(x.device), _group_means(train)

    def loss(step: int) -> Tensor:
        actual, *others = network(worlds)[..., 0]
        changes = (torch.stack(others) - actual).square().mean()
        # Each group's derivative of its error with respect to a scale on the prediction.
        slopes = means @ (2 * (actual - y) * actual)
        invariance = INVARIANCE if step < steps / 10 else INVARIANCE_LATER
        penalties = weight * changes + invariance * slopes.square().mean()
        return (actual - y).square().mean() + penalties

    _minimise(loss, network.parameters(), steps, lr)
    return lambda people: network((people.features - centre) / spread).detach()


def _counterfactuals(x: Tensor, train: People, steps: int, seed: int) -> Tensor:
    """(races, people, features): everybody, decoded under each race."""
    y, groups, means = train.outcome, train.groups, _group_means(train)
    both = torch.cat([x, ((y - y.mean()) / y.std())[:, None]], dim=1)
    encoder = _network(both.shape[1], VAE_WIDTH, 2 * LATENTS, seed + 1).to(x.device)
    decoder = _network(LATENTS + groups.shape[1], VAE_WIDTH, both.shape[1], seed + 2).to(x.device)
    generator = torch.Generator().manual_seed(seed + 3)

    def loss(step: int) -> Tensor:
        mean, log_variance = encoder(both).chunk(2, dim=1)
        noise = torch.randn(mean.shape, generator=generator).to(mean)
        decoded = decoder(torch.cat([mean + (log_variance / 2).exp() * noise, groups], dim=1))
        kl = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1).mean() / 2
        centres = means @ mean
        gaps = (centres[:, None] - centres).square().sum() / 2
        return (decoded - both).square().sum(dim=1).mean() + kl + GROUP_GAP * gaps

    weights = [*encoder.parameters(), *decoder.parameters()]
    _minimise(loss, weights, steps, VAE_LR)
    mean = encoder(both)[:, :LATENTS]
    worlds = [
        decoder(torch.cat([mean, race.expand(len(x), -1)], dim=1))[:, :-1]
        for race in torch.eye(groups.shape[1]).to(x)
    ]
    return torch.stack(worlds).detach()


def _group_means(people: People) -> Tensor:
    return (people.groups / people.groups.sum(dim=0).clamp(min=1)).T


def _network(inputs: int, hidden: int, outputs: int, seed: int) -> nn.Module:
    with seeded(seed):
        return nn.Sequential(nn.Linear(inputs, hidden), nn.LeakyReLU(), nn.Linear(hidden, outputs))


def _minimise(
    loss: Callable[[int], Tensor], weights: Iterable[Tensor], steps: int, lr: float
) -> None:
    optimiser = torch.optim.Adam(weights, lr, fused=True)
    for step in range(steps):
        optimiser.zero_grad()
        loss(step).backward()
        optimiser.step()
