"""One seed's pairs and supervised small model, and the measurements of policies trained from it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from trustbook.measuring.experiment import Row
from trustbook.models.copies import trainable_copy
from trustbook.models.decoders.responses import Response
from trustbook.models.networks import seeded
from trustbook.models.preferences.losses import percent_positive, token_cross_entropy
from trustbook.models.preferences.training import (
    Batch,
    Recipe,
    Scorer,
    score_all,
    train,
    training_steps,
)
from trustbook.papers.trust_region.config import Config
from trustbook.papers.trust_region.sentences import Sentences
from trustbook.papers.trust_region.small_policy import SmallPolicy, sample

BATCH = 16  # pairs
SFT_PASSES, SFT_LR = 3, 0.02


class SmallTask:
    """It has just enough pairs for one pass, and stays on the CPU, where tiny steps are quickest.

    Attributes:
        start: The model after supervised training on the chosen sentences.
        agreement: In what percentage of the pairs the gold reward prefers the chosen sentence.
    """

    def __init__(self, sentences: Sentences, config: Config, seed: int) -> None:
        self._sentences, self._samples, self._seed = sentences, config.small_samples, seed
        self._pairs = sentences.pairs(BATCH * config.small_steps, np.random.default_rng(seed))
        leads = [sentences.gold(a.tokens) - sentences.gold(b.tokens) for a, b in self._pairs]
        self.agreement = percent_positive(torch.tensor(leads))
        with seeded(seed):
            self.start = SmallPolicy(len(sentences.words))
        steps = SFT_PASSES * config.small_steps // 2
        train(
            self.start,
            [(chosen,) for chosen, _ in self._pairs],
            lambda batch: token_cross_entropy(batch.scores, batch.lengths),
            Recipe(steps=steps, batch=2 * BATCH, lr=SFT_LR, seed=seed, wind_down=True),
        )
        used = list(dict.fromkeys(response for pair in self._pairs for response in pair))
        self._start_scores = dict(zip(used, score_all(self.start, used), strict=True))

    def fixed_reference(self, responses: Sequence[Response]) -> Tensor:
        return torch.stack([self._start_scores[response] for response in responses])

    def align(
        self, loss: Callable[[Batch], Tensor], *, steps: int, lr: float, reference: Scorer
    ) -> Iterator[tuple[int, SmallPolicy]]:
        """Train a copy of `start`. Every call meets the pairs in the same order."""
        policy = trainable_copy(self.start)
        recipe = Recipe(steps=steps, batch=BATCH, lr=lr, seed=self._seed)
        for step in training_steps(policy, self._pairs, loss, recipe, reference):
            yield step, policy

    def measure(self, policy: SmallPolicy) -> tuple[Row, list[str]]:
        """Its row, and its samples. `spread` is the standard deviation of their rewards."""
        written, kl = sample(policy, self.start, self._samples, self._seed)
        # A model that has diverged has no KL, and its samples mean nothing.
        rewards = np.array(
            [self._sentences.gold(own) if np.isfinite(kl) else np.nan for own in written]
        )
        row = {"reward": float(rewards.mean()), "spread": float(rewards.std(ddof=1)), "kl": kl}
        return row, [self._sentences.text(own) for own in written]
