"""Writing a batch of facts into several layers, and putting the weights back afterwards."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from trustbook.models.decoders.stack import Stack
from trustbook.models.decoders.token_tree import Tree, portions
from trustbook.papers.alphaedit.editors import Editor, LayerWriter
from trustbook.papers.alphaedit.method import Steps
from trustbook.papers.alphaedit.requests import Request
from trustbook.papers.alphaedit.statistics import Spectrum

Writers = Mapping[int, LayerWriter]


@contextmanager
def editing(
    stack: Stack, spectra: Mapping[int, Spectrum], editor: Editor, steps: Steps
) -> Iterator[Writers]:
    """An editor with an empty cache. On leaving, the model is as it was."""
    before = {layer: stack.mlp_matrix(layer).clone() for layer in spectra}
    try:
        yield {
            i: LayerWriter(stack.mlp_matrix(i), own, editor, steps) for i, own in spectra.items()
        }
    finally:
        for layer, matrix in before.items():
            stack.mlp_matrix(layer).copy_(matrix)


@torch.no_grad()
def spread(
    stack: Stack, writers: Writers, requests: Sequence[Request], targets: Tensor, prefixes: int
) -> list[tuple[Tensor, Tensor]]:
    """Lowest layer first, each taking an equal share of what is still missing.

    Returns each layer's keys and residuals, from which its change can be made again.
    """
    texts = [[c.up_to_subject for c in request.contexts[: 1 + prefixes]] for request in requests]
    trees = [
        Tree.of([text for own in texts[some] for text in own], targets.device, grouped=True)
        for some in portions(texts)
    ]
    done, top, written = min(writers), max(writers), []
    states = [stack.run(tree, range(done)) for tree in trees]
    for place, (layer, writer) in enumerate(writers.items()):
        halves, keys, reached = [], [], []
        for tree, hidden in zip(trees, states, strict=True):
            # Nothing that we need depends on the top layer's other tokens.
            only, ends = (tree.ends, slice(None)) if layer == top else (None, tree.ends)
            hidden = stack.attend(
                tree, layer, stack.run(tree, range(done, layer), hidden), keep=only
            )
            halves.append((hidden, own := stack.mlp_keys(layer, hidden)))
            keys.append(own[ends])
            hidden = stack.add_values(layer, hidden, own)
            reached.append(
                hidden
                if layer == top
                else stack.run(tree, range(layer + 1, top + 1), hidden, keep=tree.ends)
            )
        by_context = torch.cat(keys).unflatten(0, (len(requests), -1))
        bare, prefixed = by_context[:, 0], by_context[:, 1:]
        key = (bare + prefixed.mean(dim=1)) / 2 if prefixes else bare
        missing = targets - torch.cat(reached)[:: 1 + prefixes]
        written.append((key.T, missing.T / (len(writers) - place)))
        writer.write(*written[-1])
        states, done = [stack.add_values(layer, *half) for half in halves], layer + 1
    return written
