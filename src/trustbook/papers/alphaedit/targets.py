"""The state at the subject's last token that would make the model give the new answer."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.models.responses import Tokens
from trustbook.models.stack import Memory, Stack
from trustbook.models.token_tree import Tree, portions
from trustbook.papers.alphaedit.config import Config
from trustbook.papers.alphaedit.grouped_attention import grouped
from trustbook.papers.alphaedit.requests import Request

DECAY, RADIUS, GOOD_ENOUGH = 0.5, 0.75, 0.05
SMALL_REMAINDER = 1 / 3  # of the portion before it


def find_targets(stack: Stack, requests: Sequence[Request], config: Config) -> Tensor:
    """(requests, width). Facts do not interact, so many are optimised at once."""
    texts = [[text for text, _ in _texts(request, config)] for request in requests]
    parts = list(portions(texts))
    # A small remainder would cost nearly as much as a whole portion, in reading the weights.
    if len(parts) > 1 and len(texts[parts[-1]]) < SMALL_REMAINDER * len(texts[parts[-2]]):
        parts[-2:] = [slice(parts[-2].start, None)]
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
        tree = Tree.of([t[0] for t in texts], stack.model.device, [t[1:] for t in texts])
        each, contexts = len(texts) // len(requests), 1 + config.target_prefixes
        subjects = [path[at] for path, (_, at, _) in zip(tree.paths, texts, strict=True)]
        felt = tree.sees[:, subjects].any(dim=1)
        before, self._live, row = (~felt).nonzero()[:, 0], felt.nonzero()[:, 0], felt.cumsum(0) - 1

        self._stack, self._tree = stack, grouped(tree)
        self._above, self._memory = range(config.layers[-1] + 1, stack.depth), Memory()
        hidden = stack.run(self._tree, range(self._above.start))
        self.start, self._hidden = hidden[subjects[::each]], hidden[self._live]
        self._run(hidden[before], before, keep=before[:1] * 0)

        self._adds = hidden.new_zeros(len(self._live), len(requests))
        self._adds[row[subjects], [i for *_, i in texts]] = 1
        scored = [
            (node, token, i)
            for i, request in enumerate(requests)
            for path in tree.paths[i * each :][:contexts]
            for node, token in zip(path[-len(request.answer) :], request.answer, strict=True)
        ]
        nodes, self._answers, owners = tree.ids.new_tensor(scored).T
        belongs = F.one_hot(owners).T.to(hidden)
        self._means = belongs / belongs.sum(dim=1, keepdim=True)
        alone = subjects[each - 1 :: each] if config.essence_weight else []
        self._keep = torch.cat([row[nodes], row[alone]])

    def __call__(self, deltas: Tensor) -> tuple[Tensor, Tensor]:
        """Each answer's mean surprise, and the log-probabilities after each subject alone."""
        hidden = self._run(self._hidden + self._adds @ deltas, self._live, self._keep)
        logits, count = self._stack.logits(hidden), len(self._answers)
        surprise = F.cross_entropy(logits[:count], self._answers, reduction="none")
        return self._means @ surprise, logits[count:].log_softmax(dim=1)

    def _run(self, hidden: Tensor, live: Tensor, keep: Tensor) -> Tensor:
        return self._stack.run(
            self._tree, self._above, hidden, keep=keep, live=live, memory=self._memory
        )


def _optimise(probe: _Probe, config: Config) -> Tensor:
    deltas, sizes = torch.zeros_like(probe.start, requires_grad=True), probe.start.norm(dim=1)
    optimiser = torch.optim.Adam([deltas], config.target_lr)
    going = torch.ones_like(sizes, dtype=torch.bool)
    for step in range(config.target_steps):
        surprise, essence = probe(deltas)
        losses = surprise + DECAY * deltas.norm(dim=1) / sizes**2
        if step == 0:
            unedited = essence.detach()
        if config.essence_weight:
            losses = losses + config.essence_weight * (essence.exp() * (essence - unedited)).sum(1)
        going &= losses >= GOOD_ENOUGH
        if not going.any():
            break
        before = deltas.detach().clone()
        (deltas.grad,) = torch.autograd.grad(losses.sum(), deltas)
        optimiser.step()
        with torch.no_grad():
            clipped = deltas * (RADIUS * sizes / deltas.norm(dim=1)).clamp(max=1)[:, None]
            deltas.copy_(clipped.where(going[:, None], before))
    return probe.start + deltas.detach()
