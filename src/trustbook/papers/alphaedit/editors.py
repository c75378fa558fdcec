"""The editors: how each turns a layer's keys and residuals into a change of its weights."""

from collections.abc import Callable
from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor

from trustbook.measuring.arms import Arm, Example
from trustbook.papers.alphaedit.config import Config
from trustbook.papers.alphaedit.method import Steps
from trustbook.papers.alphaedit.statistics import Spectrum

Freedom = Callable[[Tensor, Tensor], Tensor]  # from the eigenvalues and eigenvectors of C
CROWDED_TAU = 0.3


class Editor(Arm):
    """Attributes:
    freedom: P, C⁻¹, I, or what a function returns. The editor starts with it over `stiffness`.
    stiffness: α or λ.
    cache: Protect each batch's keys from later batches.
    """

    freedom: Literal["null space", "covariance", "identity"] | Freedom
    stiffness: PositiveFloat
    tau: PositiveFloat = 0.02
    cache: bool = True

    @property
    def unused(self) -> set[str]:
        return set() if self.freedom == "null space" else {"tau"}

    def examples(self, device: torch.device) -> dict[str, Example]:
        values = torch.tensor([0.001, 0.01, 1.0], device=device)
        spectrum = {"eigenvalues": values, "eigenvectors": torch.eye(3, device=device)}
        return {"freedom": Example(spectrum, (3, 3), "a square matrix")}

    def but(self, **changes: object) -> "Editor":
        return Editor.model_validate(dict(self) | changes)


def editors(config: Config) -> dict[str, Editor]:
    """For whole matrices."""
    alpha_edit = Editor(
        name="AlphaEdit", freedom="null space", stiffness=config.alpha, tau=config.tau
    )
    memit = Editor(name="MEMIT", freedom="covariance", stiffness=config.memit_weight, cache=False)
    listed = (
        alpha_edit,
        memit,
        memit.but(name="cached MEMIT", stiffness=config.cached_weight, cache=True),
        alpha_edit.but(name="no projection", freedom="identity"),
    )
    return {own.name: own for own in listed}


def long_editors(config: Config) -> list[Editor]:
    return [editors(config)[name] for name in ("AlphaEdit", "MEMIT", "cached MEMIT")]


def crowded_editors(config: Config) -> list[Editor]:
    """Tuned on 192 of distilgpt2's neurons and 300 edits, for efficacy plus top-1 accuracy.

    AlphaEdit and both MEMITs had six settings each, on seeds 1 and 2. τ and α are in the unit of
    `Spectrum.rescaled`. This τ forbids one or two directions, and twice it can forbid none.
    """
    alpha_edit = Editor(name="AlphaEdit", freedom="null space", stiffness=1.5, tau=CROWDED_TAU)
    memit = Editor(name="MEMIT", freedom="covariance", stiffness=220, cache=False)
    return [
        alpha_edit,
        memit.but(name="one-batch MEMIT", stiffness=40),  # the best of six after the first batch
        memit,
        memit.but(name="cached MEMIT", stiffness=130, cache=True),
    ]


class LayerWriter:
    """One editor at work on one matrix, which it changes in place at the spectrum's neurons."""

    def __init__(self, matrix: Tensor, spectrum: Spectrum, editor: Editor, steps: Steps) -> None:
        self._matrix, self._editor, self._steps = matrix, editor, steps
        self._neurons = spectrum.neurons
        self._freedom = _first_freedom(spectrum, editor, steps) / editor.stiffness

    def write(self, keys: Tensor, residuals: Tensor) -> Tensor:
        """Returns the change."""
        keys, change = keys[self._neurons], torch.zeros_like(self._matrix)
        change[:, self._neurons] = self._steps.update(self._freedom, keys, residuals)
        self._matrix += change
        if self._editor.cache:
            self._freedom = self._steps.remember(self._freedom, keys)
        return change


def _first_freedom(spectrum: Spectrum, editor: Editor, steps: Steps) -> Tensor:
    """C⁻¹ has the keys' own scale, so only P and I need the spectrum's unit."""
    if callable(editor.freedom):
        return editor.freedom(spectrum.values, spectrum.vectors)
    if editor.freedom == "covariance":
        return spectrum.inverse
    if editor.freedom == "null space":
        return spectrum.projector(editor.tau, steps.null_space) / spectrum.unit
    return torch.eye(len(spectrum.values), device=spectrum.values.device) / spectrum.unit
