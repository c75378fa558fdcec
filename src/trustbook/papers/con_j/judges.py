"""A judge that writes and a judge that scores, on the same backbone."""

from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trustbook.models.copies import trainable_copy
from trustbook.models.preference_training import score_all
from trustbook.models.responses import Tokens
from trustbook.models.sampling import gumbel_noise
from trustbook.papers.con_j.backbone import Backbone
from trustbook.papers.con_j.scaffold import Judgment
from trustbook.papers.con_j.writing import Writing

TOP_K = 50
_PROMPT_TOKENS_AT_ONCE = 6000


class Judge(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone, self.scaffold = backbone, backbone.scaffold
        self.network = trainable_copy(backbone.network)

    def _states(self, judgments: Sequence[Judgment]) -> Tensor:
        """(judgments, tokens, width): the state from which each token was chosen."""
        texts = [(j.prompt, self.scaffold.lead_in(j.rationale)) for j in judgments]
        first, count = len(self.scaffold.opening) - 1, len(judgments[0].rationale)
        return self.backbone.states(self.network, texts, [*range(first, first + count), -1])


class ScalarJudge(Judge):
    """A value head says how much better the first text is. It writes nothing.

    Args:
        gain: Under Adam, how many times faster the head learns than the blocks.
    """

    def __init__(self, backbone: Backbone, head: Tensor, gain: float = 1) -> None:
        super().__init__(backbone)
        self.head, self.gain = nn.Parameter(head.to(self.network.device)), gain

    def forward(self, judgments: Sequence[Judgment]) -> Tensor:
        """The reward of the text that each judgment favours, less the mean of the two."""
        values = self.gain * self._states(judgments)[:, -1] @ self.head
        return values * values.new_tensor([1.5 - j.verdict for j in judgments])

    def decide(self, prompts: Sequence[Tokens]) -> list[Judgment]:
        values = score_all(self, [Judgment(prompt, (), 1) for prompt in prompts])
        logits = torch.stack([values, -values], dim=1)
        return [
            Judgment(prompt, (), verdict)
            for prompt, verdict in zip(prompts, _verdicts(logits).tolist(), strict=True)
        ]


class WritingJudge(Judge):
    """With `length` = 0 it writes nothing, and only decides."""

    def __init__(self, backbone: Backbone, length: int) -> None:
        super().__init__(backbone)
        self.length = length
        self._frozen_words: Tensor | None = None
        self.written_scores: dict[Judgment, Tensor] = {}  # `token_log_probs` at the time

    def token_log_probs(self, judgments: Sequence[Judgment]) -> Tensor:
        """(judgments, tokens). The scaffold's own words are certain, and are left out."""
        states, vocabulary = self._states(judgments), self.scaffold.vocabulary
        tokens = vocabulary.new_tensor([j.tokens for j in judgments])
        found = [_log_probs(self._verdict_logits(states[:, -1:]), tokens[:, -1:] - 1)]
        if self.length:
            columns = torch.searchsorted(vocabulary, tokens[:, :-1].contiguous())
            # A slice would be multiplied one judgment at a time.
            found.insert(0, _log_probs(states[:, :-1].contiguous() @ self._words().T, columns))
        return torch.cat(found, dim=1)

    def forward(self, judgments: Sequence[Judgment]) -> Tensor:
        return self.token_log_probs(judgments).sum(dim=1)

    def decide(self, prompts: Sequence[Tokens]) -> list[Judgment]:
        """Greedily."""
        if not self.length:
            return self.conclude([Judgment(prompt, (), 1) for prompt in prompts])
        return [own[0] for own in self.write(prompts)]

    def conclude(self, judgments: Sequence[Judgment]) -> list[Judgment]:
        """Each rationale as it is given, with the verdict that this judge draws after it."""
        logits = score_all(lambda some: self._verdict_logits(self._states(some)[:, -1]), judgments)
        verdicts = _verdicts(logits).tolist()
        return [replace(j, verdict=v) for j, v in zip(judgments, verdicts, strict=True)]

    @torch.no_grad()
    def write(
        self,
        prompts: Sequence[Tokens],
        count: int = 1,
        temperature: float = 0,
        generator: torch.Generator | None = None,
        keep: bool = True,
    ) -> list[list[Judgment]]:
        """`count` judgments for each prompt. `keep` says that the prompts will come up again."""
        # Greedy writing has one row for each prompt, and few rows waste the processor.
        room = _PROMPT_TOKENS_AT_ONCE * (1 if generator else 2)
        size = max(1, room // max(map(len, prompts)))
        written: list[Judgment] = []
        for start in range(0, len(prompts), size):
            some = prompts[start : start + size]
            writing = Writing(self.backbone, self.network, some, count, keep)
            tokens, scores = self._decode(writing, temperature, generator)
            rows = tokens.tolist()
            own = [Judgment(some[i // count], tuple(r), v) for i, (*r, v) in enumerate(rows)]
            if keep:
                texts = [(j.prompt, self.scaffold.lead_in(j.rationale)) for j in own]
                self.backbone.remember(texts, writing.trunk_states())
                self.written_scores.update(zip(own, scores.cpu(), strict=True))
            written += own
        return [written[start : start + count] for start in range(0, len(written), count)]

    def _decode(
        self, writing: Writing, temperature: float, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        """(rows, tokens), with the verdict last, and the log-probability of each."""
        vocabulary, words = self.scaffold.vocabulary, self._words()

        def noisy(logits: Tensor) -> Tensor:
            if generator is None:
                return logits
            return logits + temperature * gumbel_noise(logits.shape, generator).to(logits)

        def choose(logits: Tensor) -> Tensor:
            best, columns = logits.topk(min(TOP_K, logits.shape[1]))
            return columns.gather(1, noisy(best).argmax(dim=1, keepdim=True))

        chosen, scores = [], []
        for place in range(1, self.length + 1):
            columns = choose(logits := writing.state @ words.T)
            chosen.append(vocabulary[columns])
            scores.append(_log_probs(logits[:, None], columns))
            bridge = vocabulary.new_tensor(self.scaffold.bridge if place == self.length else ())
            writing.add(torch.cat([chosen[-1], bridge.expand(len(writing.state), -1)], dim=1))
        chosen.append(_verdicts(noisy(logits := self._verdict_logits(writing.state)))[:, None])
        scores.append(_log_probs(logits[:, None], (chosen[-1] - 1).clamp(min=0)))
        return torch.cat(chosen, dim=1), torch.cat(scores, dim=1)

    def _words(self) -> Tensor:
        weight = self.network.lm_head.weight
        if weight.requires_grad:
            return weight[self.scaffold.vocabulary]
        if self._frozen_words is None:
            self._frozen_words = weight[self.scaffold.vocabulary]
        return self._frozen_words

    def _verdict_logits(self, states: Tensor) -> Tensor:
        return states @ self.network.lm_head.weight[self.scaffold.digits].T


def _verdicts(logits: Tensor) -> Tensor:
    return (1 + logits.argmax(dim=1)) * logits.isfinite().all(dim=1)


def _log_probs(logits: Tensor, columns: Tensor) -> Tensor:
    losses = F.cross_entropy(logits.flatten(0, 1), columns.flatten(), reduction="none")
    return -losses.view_as(columns)
