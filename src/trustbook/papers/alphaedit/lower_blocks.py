"""No edit reaches the blocks below the edited ones, so all the editors can share their work."""

from typing import Any, cast

from torch import Tensor

from trustbook.models.decoders.stack import Stack
from trustbook.models.decoders.token_tree import Tree


def sharing_lower_blocks(stack: Stack, first_edited: int) -> Stack:
    """The same model, which remembers what enters that block for each tree that it has run."""
    return cast(Stack, _Remembering(stack, first_edited))


class _Remembering:
    def __init__(self, stack: Stack, first_edited: int) -> None:
        self._stack, self._lower = stack, range(first_edited)
        self._states: dict[tuple[Any, ...], Tensor] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stack, name)

    def run(self, tree: Tree, blocks: range, hidden: Tensor | None = None, **more: Any) -> Tensor:
        if hidden is None and blocks.stop >= self._lower.stop:
            if (key := (*tree.ids.tolist(), *map(tuple, tree.paths))) not in self._states:
                self._states[key] = self._stack.run(tree, self._lower).cpu()
            hidden, blocks = self._states[key].to(tree.ids.device), blocks[self._lower.stop :]
        return self._stack.run(tree, blocks, hidden, **more)
