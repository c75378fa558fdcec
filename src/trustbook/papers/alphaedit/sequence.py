"""One order of edits, put through any editor batch by batch, and measured along the way."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from trustbook.data.datasets.counterfact import Fact
from trustbook.measuring.experiment import Outcome, Row
from trustbook.measuring.resume import experiment_checkpoints
from trustbook.papers.alphaedit import metrics
from trustbook.papers.alphaedit.editing import editing, spread
from trustbook.papers.alphaedit.editors import CROWDED_TAU, Editor
from trustbook.papers.alphaedit.inputs import Inputs
from trustbook.papers.alphaedit.method import Steps
from trustbook.papers.alphaedit.requests import prompt_text
from trustbook.papers.alphaedit.statistics import Spectrum
from trustbook.papers.alphaedit.targets import find_targets

GLANCE = 5  # a checkpoint on the way tests this many times fewer facts than the last


class Trial:
    """What all the editors of one seed share.

    Args:
        crowded: Edit through only `neurons` of each matrix's neurons, in batches of half the size.
            Nothing is then written, since a model that collapses into noise scores as fluent.
    """

    def __init__(
        self, inputs: Inputs, seed: int, edits: int, steps: Steps, *, crowded: bool = False
    ) -> None:
        self._inputs, self._seed, self._steps, self._crowded = inputs, seed, steps, crowded
        # No edit reaches the blocks below the edited ones, so all the editors share their work.
        self._stack = inputs.stack.remembering(inputs.config.layers[0])
        rng = np.random.default_rng(seed)
        self.facts, self._held_out = inputs.draw(edits, rng), inputs.held_out(rng)
        self.requests = inputs.requests(self.facts)
        self._spectra = _crowded_spectra(inputs, rng) if crowded else inputs.spectra
        self.batch = max(1, inputs.config.batch // 2) if crowded else inputs.config.batch
        self._predicted = metrics.predictions(self._stack, self._held_out)
        # No editor has touched the weights when the first batch's targets are found.
        self.first_targets = find_targets(self._stack, self.requests[: self.batch], inputs.config)

    @contextmanager
    def after_one_batch(self, editor: Editor) -> Iterator[None]:
        requests, prefixes = self.requests[: self.batch], self._inputs.config.key_prefixes
        with editing(self._stack, self._spectra, editor.but(cache=False), self._steps) as writers:
            spread(self._stack, writers, requests, self.first_targets, prefixes)
            yield

    def unedited(self) -> Row:
        """Its measurements too are kept, being slow."""

        def measure() -> Outcome:
            edits = len(self.facts)
            return Outcome([self._checkpoint(edits, GLANCE) | self._side_effects() | {"edits": 0}])

        return experiment_checkpoints().keep(f"seed-{self._seed}/unedited", measure).rows[0]

    def edit(self, editor: Editor, checkpoints: Collection[int]) -> Iterator[Row]:
        """The measurements at each checkpoint on the way, and all of them after the last fact."""
        inputs, config, total = self._inputs, self._inputs.config, len(self.facts)
        kept = experiment_checkpoints()
        with editing(self._stack, self._spectra, editor, self._steps) as writers:
            for start in range(0, total, self.batch):
                done = min(start + self.batch, total)
                # Replaying a batch's keys and residuals rebuilds the weights and the cache, which
                # would be about sixty times larger to keep.
                batch = f"seed-{self._seed}/{editor.name} {done}"
                if entry := kept.load(batch):
                    for layer, writer in writers.items():
                        saved = (
                            entry.exhibits[f"{kind} {layer}"] for kind in ("keys", "residuals")
                        )
                        writer.write(*(torch.as_tensor(x).to(inputs.device) for x in saved))
                else:
                    requests = self.requests[start:done]
                    targets = (
                        find_targets(self._stack, requests, config) if start else self.first_targets
                    )
                    written = spread(self._stack, writers, requests, targets, config.key_prefixes)
                    arrays = {
                        f"{kind} {layer}": x.cpu().numpy()
                        for layer, both in zip(writers, written, strict=True)
                        for kind, x in zip(("keys", "residuals"), both, strict=True)
                    }
                    if done == total:
                        rows = [self._checkpoint(done, 1) | self._side_effects()]
                    else:
                        rows = [self._checkpoint(done, GLANCE)] if done in checkpoints else []
                    kept.save(batch, entry := Outcome(rows, arrays))
                yield from entry.rows

    def glance(self) -> Row:
        """Whether all the facts have taken hold, and what that did to other text."""
        uptake = metrics.uptake(self._stack, self._inputs.tokenizer, self.facts)
        return {**uptake, "kl": self._drift()}

    def answer_log_probabilities(self) -> NDArray:
        """Of each fact's new answer, as a mean over its tokens."""
        questions = [(own.contexts[0].tokens, [own.answer]) for own in self.requests]
        return metrics.answer_scores(self._stack, questions)[0][:, 0].numpy()

    def log_probabilities(self) -> NDArray:
        """Of each held-out token but a sentence's first."""
        tokens = np.concatenate(self._held_out)
        rows = np.setdiff1d(range(len(tokens)), np.cumsum([len(t) for t in self._held_out]) - 1)
        scores = metrics.predictions(self._stack, self._held_out)
        return scores[torch.as_tensor(rows), torch.as_tensor(tokens[rows + 1])].cpu().numpy()

    def _checkpoint(self, edits: int, fewer: int) -> Row:
        """The present model, on facts evenly spaced among the first `edits`."""
        facts = self._spaced(edits, max(1, self._inputs.config.test_facts // fewer))
        uptake = metrics.uptake(self._stack, self._inputs.tokenizer, facts)
        return {"edits": edits, **uptake, "kl": self._drift()}

    def _side_effects(self) -> Row:
        config, model = self._inputs.config, (self._stack, self._inputs.tokenizer)
        reworded, written = (
            self._spaced(len(self.facts), count)
            for count in (config.reworded_facts, config.written_facts)
        )
        return {
            "generalisation": metrics.new_wins(*model, reworded, "paraphrases"),
            "specificity": 100 - metrics.new_wins(*model, reworded, "neighbours"),
            **({} if self._crowded else self._writing(written)),
        }

    def _drift(self) -> float:
        edited = metrics.predictions(self._stack, self._held_out)
        return metrics.divergence(self._predicted, edited)

    def _spaced(self, edits: int, count: int) -> list[Fact]:
        return [self.facts[i] for i in np.linspace(0, edits - 1, min(count, edits), dtype=int)]

    def _writing(self, facts: Sequence[Fact]) -> Row:
        inputs, prompts = self._inputs, [fact.openings or (prompt_text(fact),) for fact in facts]
        flat, length = [p for own in prompts for p in own], inputs.config.written_tokens
        written = iter(metrics.write(self._stack, inputs.tokenizer, flat, length, self._seed))
        texts = [[next(written) for _ in own] for own in prompts]
        row = {"fluency": np.mean([np.mean(list(map(metrics.fluency, own))) for own in texts])}
        cosines = [
            metrics.consistency(inputs.vectoriser, own, fact.references)
            for fact, own in zip(facts, texts, strict=True)
            if fact.references
        ]
        return row | ({"consistency": np.mean(cosines)} if cosines else {})


def _crowded_spectra(inputs: Inputs, rng: np.random.Generator) -> dict[int, Spectrum]:
    """Rescaled, so that a threshold frees the same share of directions whichever are drawn.

    Some models' spectra are flat. Their unit is lowered until the tuned τ forbids a direction.
    """
    spectra = {}
    for layer, own in inputs.spectra.items():
        neurons = rng.permutation(len(own.values))[: inputs.config.neurons]
        few = own.among(torch.as_tensor(neurons, device=inputs.device)).rescaled()
        largest_unit = 0.99 * few.values[-1].item() / CROWDED_TAU
        spectra[layer] = replace(few, unit=min(few.unit, largest_unit))
    return spectra
