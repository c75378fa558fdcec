"""Training the top of a causal model, on states that the rest has computed once."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from trustbook.errors import UsageError
from trustbook.models.copies import trainable_copy
from trustbook.models.decoders.responses import Tokens
from trustbook.models.decoders.stack import Stack, stack_of
from trustbook.models.decoders.token_tree import Tree, portions


@dataclass(frozen=True, eq=False)
class Encoded:
    """A text, and the states with which it enters the top blocks: `table[rows]`."""

    tokens: Tokens
    table: Tensor
    rows: list[int]


@torch.no_grad()
def encode(stack: Stack, groups: Sequence[Sequence[Tokens]], tuned: int) -> list[list[Encoded]]:
    """Put texts that begin alike in one group, and they share that work."""
    if tuned > stack.depth:
        raise UsageError(f"tuned_blocks can be at most {stack.depth} for this model.")
    found = []
    for some in portions(groups):
        tree = Tree.of([text for own in groups[some] for text in own], stack.model.device)
        table, paths = stack.run(tree, range(stack.depth - tuned)), iter(tree.paths)
        found += [[Encoded(text, table, next(paths)) for text in own] for own in groups[some]]
    return found


class TopBlocks(nn.Module):
    """Its own copy of the last `tuned` blocks. The other weights stay shared and frozen."""

    def __init__(self, stack: Stack, tuned: int) -> None:
        super().__init__()
        stack.blocks[-tuned:].requires_grad_(True)
        self.model = trainable_copy(stack.model)
        stack.model.requires_grad_(False)
        self.stack, self._tuned = stack_of(self.model), range(stack.depth - tuned, stack.depth)

    def forward(self, texts: Sequence[Encoded]) -> Tensor:
        """(texts, width): what the output layer sees at each text's last token."""
        tree = Tree.of([text.tokens for text in texts], self.model.device)
        hidden = texts[0].table.new_empty(len(tree.ids), texts[0].table.shape[1])
        for text, path in zip(texts, tree.paths, strict=True):
            hidden[path] = text.table[text.rows]
        return self.stack.final_norm(self.stack.run(tree, self._tuned, hidden, keep=tree.ends))
