"""The second moment of a layer's keys over a corpus, which stands for all that is to be kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from trustbook.errors import UsageError
from trustbook.models.decoders.responses import Tokens
from trustbook.models.decoders.stack import Stack
from trustbook.models.decoders.token_tree import Tree, portions
from trustbook.papers.alphaedit.method import NullSpace

_SMALLEST = 1e-6  # of the largest eigenvalue: below it, float32 holds only rounding


@dataclass(frozen=True)
class Spectrum:
    """Of C, the mean of k kᵀ. The eigenvalues rise."""

    values: Tensor
    vectors: Tensor
    _latest: dict[tuple[float, NullSpace], Tensor] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, moment: Tensor) -> "Spectrum":
        values, vectors = torch.linalg.eigh(moment)
        return cls(values.clamp(min=_SMALLEST * values[-1].item()), vectors)

    def projector(self, tau: float, null_space: NullSpace) -> Tensor:
        low, high = self.values[0].item(), self.values[-1].item()
        if not low < tau <= high:
            fault = "empty, so nothing can be edited" if tau <= low else "total, so nothing is kept"
            raise UsageError(
                f"With tau={tau:g} the null space is {fault}. This layer's eigenvalues run from "
                f"{low:.2g} to {high:.2g}, and their median is {self.values.median():.2g}."
            )
        if (tau, null_space) not in self._latest:
            self._latest.clear()
            self._latest[tau, null_space] = null_space(self.values, self.vectors, tau)
        return self._latest[tau, null_space]

    @cached_property
    def inverse(self) -> Tensor:
        return (self.vectors / self.values) @ self.vectors.T


@torch.no_grad()
def stream_keys(
    stack: Stack, layers: Sequence[int], texts: Sequence[Tokens]
) -> Iterator[tuple[int, Tensor]]:
    """(layer, one row for each token), a few texts at a time."""
    for some in portions([[text] for text in texts]):
        tree = Tree.of(texts[some], stack.model.device)
        tokens, hidden = [node for path in tree.paths for node in path], stack.embed(tree)
        for block in range(layers[-1] + 1):
            hidden = stack.attend(tree, block, hidden)
            keys = stack.mlp_keys(block, hidden)
            if block in layers:
                yield block, keys[tokens]
            if block < layers[-1]:
                hidden = stack.add_values(block, hidden, keys)


def second_moments(
    stack: Stack, layers: Sequence[int], texts: Sequence[Tokens]
) -> dict[int, Tensor]:
    """A mean and not a sum, so that the threshold does not depend on the corpus's size."""
    matrix, count = stack.mlp_matrix(layers[0]), sum(map(len, texts))
    moments = {layer: matrix.new_zeros(matrix.shape[1], matrix.shape[1]) for layer in layers}
    for layer, keys in stream_keys(stack, layers, texts):
        moments[layer].addmm_(keys.T, keys, alpha=1 / count)
    return moments
