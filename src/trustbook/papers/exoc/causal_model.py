"""A graph's coefficients and likelihood, fitted by variational inference."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trustbook.papers.exoc.graphs import AUXILIARY, CONTROL, OUTCOME, Graph, Node
from trustbook.papers.exoc.method import LogJoint, NegativeElbo, Objective
from trustbook.papers.exoc.people import People

FIRST_LOADING, FIRST_SCALE, NEWTON_STEPS, LONGEST_STEP, SETTLED = 0.05, 0.1, 12, 2, 1e-3
AUTHORS_FIRST_SPREAD = 0.32  # Pyro starts a latent at the median of 15 draws from its prior
_NORMALISER, _GAUSSIAN = math.log(2 * math.pi) / 2, ("normal", "unit normal")


class CausalModel(nn.Module):
    """Independent coefficients for each of `graphs`, which differ at most in their nodes' means.

    One masked product serves all the nodes. `as_authors` starts every coefficient at zero, and
    trains each deviation itself in place of its logarithm.
    """

    def __init__(self, graphs: Sequence[Graph], people: People, as_authors: bool = False) -> None:
        super().__init__()
        self._as_authors = as_authors
        self.graph = graph = graphs[0]
        widths = dict.fromkeys(graph.latents, 1) | {k: len(x) for k, x in people.variables.items()}
        sources = [name for name, width in widths.items() for _ in range(width)]
        by_graph = [[n for n in own.nodes for _ in range(widths[n.name])] for own in graphs]
        self._outputs = outputs = by_graph[0]
        free = [
            [[*(name in n.parents for name in sources), n.intercept] for n in own]
            for own in by_graph
        ]
        fixed = [[[*(_fixed(n, name) for name in sources), 0] for n in own] for own in by_graph]
        scaled = [[node.family == "normal"] for node in outputs]
        self._free, self._fixed, self._scaled = (
            torch.tensor(own).to(people.outcome) for own in (free, fixed, scaled)
        )

        start = torch.zeros_like(self._free)
        if not as_authors:
            start[..., : len(graph.background)] = FIRST_LOADING
            start[..., -1] = torch.cat([_first_intercept(node, people) for node in graph.nodes])
        self.coefficients = nn.Parameter(start)
        self.raw_scales = nn.Parameter(start.new_zeros(len(graphs), len(outputs), 1))

    def log_joint(self, people: People, hidden: Sequence[str] = ()) -> LogJoint:
        """Latents -> (models, people), without the terms of the `hidden` nodes."""
        graph = self.graph
        observed = torch.cat([*people.variables.values(), torch.ones_like(people.outcome)[None]])
        sources = [len(graph.latents), len(observed)]
        shown = [node for node in graph.nodes if node.name not in hidden]
        normals = [node for node in shown if node.family in _GAUSSIAN]
        others = [node for node in shown if node.family not in _GAUSSIAN]
        groups = [self._rows(normals), *(self._rows([node]) for node in others)]
        rows, widths = torch.cat(groups), [len(own) for own in groups]
        densities = [_log_density(node, people.variables[node.name]) for node in others]
        constant = (len(graph.background) + widths[0]) * _NORMALISER

        def of(latents: Tensor) -> Tensor:
            log_scales = (self.raw_scales * self._scaled).index_select(1, rows)
            if self._as_authors:
                log_scales = (1 + log_scales).abs().log()
            weights = self._fixed.addcmul(self.coefficients, self._free).index_select(1, rows)
            of_latents, of_observed = (weights / log_scales.exp()).split(sources, dim=2)
            linear = torch.baddbmm(of_observed @ observed, of_latents, latents)
            residuals, *parameters = linear.split(widths, dim=1)
            standard = torch.cat([latents[:, : len(graph.background)], residuals], dim=1)
            total = -0.5 * (standard * standard).sum(dim=1) - (log_scales.sum(dim=1) + constant)
            for density, own in zip(densities, parameters, strict=True):
                total = total + density(own).squeeze(1)
            return total

        return of

    def _rows(self, nodes: Sequence[Node]) -> Tensor:
        rows = [row for row, node in enumerate(self._outputs) if node in nodes]
        return torch.tensor(rows, dtype=torch.long, device=self._free.device)

    def infer(self, people: People) -> Tensor:
        """(models, people, background) without the outcome: the posterior's mode, by Newton."""
        log_joint = self.log_joint(people, hidden=(OUTCOME, CONTROL))
        latents = self.coefficients.new_zeros(
            len(self.coefficients), len(self.graph.latents), len(people)
        )
        known = len([name for name in self.graph.latents if name != CONTROL])
        for _ in range(NEWTON_STEPS):
            at = latents.clone().requires_grad_()
            (slope,) = torch.autograd.grad(log_joint(at).sum(), at, create_graph=True)
            # People are independent, so one pass gives a row of everybody's Hessian.
            rows = [
                torch.autograd.grad(slope[:, i].sum(), at, retain_graph=True)[0][:, :known]
                for i in range(known)
            ]
            curvature = -torch.stack(rows).permute(1, 3, 0, 2)
            step = torch.linalg.solve_ex(curvature, slope.detach()[:, :known].mT[..., None])[0]
            latents[:, :known] += step[..., 0].mT.clamp(-LONGEST_STEP, LONGEST_STEP)
            if step.abs().max() < SETTLED:
                break
        return latents[:, : len(self.graph.background)].mT


@dataclass(frozen=True)
class Fit:
    """With the background latents of the people whom it was fitted to, outcomes included."""

    model: CausalModel
    mean: Tensor  # (models, people, background)
    scale: Tensor


@dataclass(frozen=True)
class Schedule:
    """`as_authors` takes their code's start, and keeps the learning rates constant."""

    steps: int
    latent_lr: float
    coefficient_lr: float
    as_authors: bool = False


def fit(
    graphs: Sequence[Graph],
    people: People,
    gammas: Sequence[float],
    schedule: Schedule,
    seed: int,
    losses: tuple[NegativeElbo, Objective],
) -> Fit:
    """One model for each graph and its γ, from the same random numbers. Only S′ needs a γ."""
    model = CausalModel(graphs, people, schedule.as_authors)
    graph, generator = model.graph, torch.Generator().manual_seed(seed)
    shape = (len(gammas), len(graph.latents), len(people))
    mean = people.outcome.new_zeros(shape)
    if schedule.as_authors:
        mean += AUTHORS_FIRST_SPREAD * torch.randn(shape[1:], generator=generator).to(mean.device)
    log_scale = torch.full_like(mean, math.log(FIRST_SCALE), requires_grad=True)
    optimiser = torch.optim.Adam(model.parameters(), schedule.coefficient_lr, fused=True)
    posterior = [mean.requires_grad_(), log_scale]
    optimiser.add_param_group({"params": posterior, "lr": schedule.latent_lr})
    winding_down = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, schedule.steps)
    log_joint, weights = model.log_joint(people), mean.new_tensor(gammas)
    for _ in range(schedule.steps):
        noise = torch.randn(shape[1:], generator=generator).to(mean.device)
        loss, latents = losses[0](log_joint, mean, log_scale.exp(), noise)
        if AUXILIARY in graph.latents:
            *_, auxiliary, control = latents.unbind(dim=1)
            loss = losses[1](loss, auxiliary, control, weights)
        optimiser.zero_grad()
        loss.sum().backward()
        optimiser.step()
        if not schedule.as_authors:
            winding_down.step()
    centre, scale = (own.detach()[:, : len(graph.background)].mT for own in (mean, log_scale.exp()))
    return Fit(model, centre, scale)


def _fixed(node: Node, source: str) -> int:
    """A Gaussian node's row subtracts its own value, and so gives its residual."""
    return (source == node.plus) - (source == node.name and node.family in _GAUSSIAN)


def _log_density(node: Node, value: Tensor) -> Callable[[Tensor], Tensor]:
    """Of a discrete node, with its constants: the ELBO's own value scales the control term."""
    if node.family == "poisson":
        counts, log_factorials = value.floor(), (value.floor() + 1).lgamma()
        return lambda linear: counts * linear - linear.exp() - log_factorials
    if node.family == "bernoulli":
        return lambda linear: value * linear - F.softplus(linear)
    return lambda linear: (value * linear.log_softmax(dim=1)).sum(dim=1, keepdim=True)


def _first_intercept(node: Node, people: People) -> Tensor:
    if node.name not in people.variables:
        return people.outcome.new_zeros(1)
    mean = people.variables[node.name].mean(dim=1)
    if node.family in ("poisson", "categorical"):
        return (mean + 1e-3).log()
    return mean.logit(eps=1e-3) if node.family == "bernoulli" else mean
