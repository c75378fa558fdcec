"""The state at the subject's last token that would make the model give the new answer."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.models.decoders.responses import Tokens
from trustbook.models.decoders.stack import Memory, Stack
from trustbook.models.decoders.token_tree import Tree, portions
from trustbook.papers.alphaedit.config import Config
from trustbook.papers.alphaedit.requests import Request

DECAY, RADIUS, GOOD_ENOUGH = 0.5, 0.75, 0.05


def find_targets(stack: Stack, requests: Sequence[Request], config: Config) -> Tensor:
    """(requests, width). Facts do not interact, so many are optimised at once."""
    texts = [[text for text, _ in _texts(request, config)] for request in requests]
    # Two portions at a time: each shrinks as its facts finish, and few rows waste the processor.
    parts = portions(texts, joined=2)
    return torch.cat([_optimise(_Probe(stack, requests[s], config), config) for s in parts])


def _texts(request: Request, config: Config) -> list[tuple[Tokens, int]]:
    """Each with its subject's position. The subject alone comes last, if it is used."""
    contexts = request.contexts[: 1 + config.target_prefixes]
    found = [(context.tokens + request.answer[:-1], context.subject) for context in contexts]
    return found + [(request.alone.tokens, request.alone.subject)] * bool(config.essence_weight)


class _Probe:
    """The model above the last edited layer, as a function of what is added at each subject.

    The layers below, and the tokens before the subject, cannot feel that and are run once.
    """

    @torch.no_grad()
    def __init__(self, stack: Stack, requests: Sequence[Request], config: Config) -> None:
        texts = [(*own, i) for i, r in enumerate(requests) for own in _texts(r, config)]
        tree = Tree.of(
            [t[0] for t in texts], stack.model.device, [t[1:] for t in texts], grouped=True
        )
        each, contexts = len(texts) // len(requests), 1 + config.target_prefixes
        subjects = [path[at] for path, (_, at, _) in zip(tree.paths, texts, strict=True)]
        felt = tree.sees[:, subjects].any(dim=1)
        before, self._live, row = (~felt).nonzero()[:, 0], felt.nonzero()[:, 0], felt.cumsum(0) - 1

        self._stack, self._tree = stack, tree
        self._above, self._memory = range(config.layers[-1] + 1, stack.depth), Memory()
        hidden = stack.run(self._tree, range(self._above.start))
        self.start, self._hidden = hidden[subjects[::each]], hidden[self._live]
        self._run(hidden[before], before, keep=before[:1] * 0)

        owners = tree.ids.new_tensor([i for *_, i in texts])
        self._owners = owners[tree.sees[self._live][:, subjects].int().argmax(dim=1)]
        self._adds = hidden.new_zeros(len(self._live), len(requests))
        self._adds[row[subjects], owners] = 1
        scored = [
            (node, token)
            for i, request in enumerate(requests)
            for path in tree.paths[i * each :][:contexts]
            for node, token in zip(path[-len(request.answer) :], request.answer, strict=True)
        ]
        nodes, self._answers = tree.ids.new_tensor(scored).T
        self._scored = row[nodes]
        self._alone = row[subjects[each - 1 :: each] if config.essence_weight else []]
        belongs = F.one_hot(self._owners[self._scored]).T.to(hidden)
        self._means = belongs / belongs.sum(dim=1, keepdim=True)

    def __call__(self, deltas: Tensor, going: Tensor) -> tuple[Tensor, Tensor]:
        """Each answer's mean surprise, and the log-probabilities after each subject alone.

        Only the facts that are `going` are run, and returned.
        """
        rows = going[self._owners]
        scored, alone = rows[self._scored], self._alone[rows[self._alone]]
        keep = (rows.cumsum(0) - 1)[torch.cat([self._scored[scored], alone])]
        hidden = self._run(self._hidden[rows] + self._adds[rows] @ deltas, self._live[rows], keep)
        logits = _Logits.apply(self._stack.final_norm(hidden), self._stack.model.lm_head)
        answers, essence = logits.log_softmax(dim=1).split([len(keep) - len(alone), len(alone)])
        surprise = F.nll_loss(answers, self._answers[scored], reduction="none")
        return self._means[going][:, scored] @ surprise, essence

    def _run(self, hidden: Tensor, live: Tensor, keep: Tensor) -> Tensor:
        return self._stack.run(
            self._tree, self._above, hidden, keep=keep, live=live, memory=self._memory
        )


class _Logits(torch.autograd.Function):
    """The output layer, without the gradient of oneDNN, which is half as quick on a Zen 3."""

    @staticmethod
    def forward(context: Any, states: Tensor, layer: Any) -> Tensor:
        context.weight = layer.weight
        return layer(states)

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, None]:
        return slopes @ context.weight, None


def _optimise(probe: _Probe, config: Config) -> Tensor:
    deltas, sizes = torch.zeros_like(probe.start, requires_grad=True), probe.start.norm(dim=1)
    optimiser = torch.optim.Adam([deltas], config.target_lr)
    going = torch.ones_like(sizes, dtype=torch.bool)
    for step in range(config.target_steps):
        surprise, essence = probe(deltas, going)
        losses = surprise + (DECAY * deltas.norm(dim=1) / sizes**2)[going]
        if step == 0:
            unedited = essence.detach()
        if config.essence_weight:
            drift = (essence.exp() * (essence - unedited[going])).sum(dim=1)
            losses = losses + config.essence_weight * drift
        going = going.masked_scatter(going, losses >= GOOD_ENOUGH)
        if not going.any():
            break
        before = deltas.detach().clone()
        (deltas.grad,) = torch.autograd.grad(losses.sum(), deltas)
        optimiser.step()
        with torch.no_grad():
            clipped = deltas * (RADIUS * sizes / deltas.norm(dim=1)).clamp(max=1)[:, None]
            deltas.copy_(clipped.where(going[:, None], before))
    return probe.start + deltas.detach()
