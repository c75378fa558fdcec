"""A judge that writes and two that score, on the same backbone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trustbook.models.copies import trainable_copy
from trustbook.models.decoders.responses import Tokens
from trustbook.models.decoders.sampling import gumbel_noise
from trustbook.models.preferences.training import Scorer, score_all
from trustbook.papers.con_j import t5
from trustbook.papers.con_j.backbone import Backbone
from trustbook.papers.con_j.questions import Question
from trustbook.papers.con_j.scaffold import Judgment
from trustbook.papers.con_j.value_head import ValueHead
from trustbook.papers.con_j.writing import Writing

TOP_K = 50
_PROMPT_TOKENS_AT_ONCE = 6000

Pair = tuple[Judgment, Judgment]


class Judge(nn.Module, ABC):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone, self.scaffold = backbone, backbone.scaffold
        self.network = trainable_copy(backbone.network)

    @abstractmethod
    def answer(self, questions: Sequence[Question]) -> list[Judgment]: ...

    def pairs(self, questions: Sequence[Question]) -> list[Pair]:
        """What it trains on if it writes nothing: the right verdict, and the wrong one."""
        return [
            (Judgment(prompt, (), question.truth), Judgment(prompt, (), 3 - question.truth))
            for prompt, question in zip(self._prompts(questions), questions, strict=True)
        ]

    def look_ahead(self, judgments: Sequence[Judgment]) -> None:
        self.backbone.look_ahead(self._texts(judgments))

    def score_all(self, scorer: Scorer, judgments: Sequence[Judgment]) -> Tensor:
        self.look_ahead(judgments)
        return score_all(scorer, judgments)

    def _prompts(self, questions: Sequence[Question]) -> list[Tokens]:
        return [self.scaffold.prompt(question.prompt()) for question in questions]

    def _states(self, judgments: Sequence[Judgment]) -> Tensor:
        """(judgments, tokens, width): the state from which each token was chosen."""
        first, count = len(self.scaffold.opening) - 1, len(judgments[0].rationale)
        keep = [*range(first, first + count), -1]
        return self.backbone.states(self.network, self._texts(judgments), keep)

    def _texts(self, judgments: Sequence[Judgment]) -> list[tuple[Tokens, Tokens]]:
        return [(j.prompt, self.scaffold.lead_in(j.rationale)) for j in judgments]


class PairwiseScalar(Judge):
    """A value head says how much better the first text is. It writes nothing."""

    def __init__(self, backbone: Backbone, questions: Sequence[Question], seed: int) -> None:
        super().__init__(backbone)
        seen = [judgment for pair in self.pairs(questions) for judgment in pair]
        self.head = ValueHead(self.score_all(self._last_states, seen), seed).to(self.network.device)

    def forward(self, judgments: Sequence[Judgment]) -> Tensor:
        """The reward of the text that each judgment favours, less the mean of the two."""
        values = self.head(self._last_states(judgments))
        return values * values.new_tensor([1.5 - j.verdict for j in judgments])

    def answer(self, questions: Sequence[Question]) -> list[Judgment]:
        prompts = self._prompts(questions)
        verdicts = _verdicts(self._rewards(questions)).tolist()
        return [Judgment(p, (), verdict) for p, verdict in zip(prompts, verdicts, strict=True)]

    def _rewards(self, questions: Sequence[Question]) -> Tensor:
        """(questions, 2), for the first text and the second."""
        first = self.score_all(self, [Judgment(p, (), 1) for p in self._prompts(questions)])
        return torch.stack([first, -first], dim=1)

    def _last_states(self, judgments: Sequence[Judgment]) -> Tensor:
        return self._states(judgments)[:, -1]


class PointwiseScalar(PairwiseScalar):
    """The usual reward model, which reads one text at a time and never sees its rival."""

    def pairs(self, questions: Sequence[Question]) -> list[Pair]:
        return [(self._alone(q, q.better), self._alone(q, q.worse)) for q in questions]

    def forward(self, judgments: Sequence[Judgment]) -> Tensor:
        return self.head(self._last_states(judgments))

    def _rewards(self, questions: Sequence[Question]) -> Tensor:
        texts = [self._alone(question, text) for question in questions for text in question.texts]
        return self.score_all(self, texts).view(-1, 2)

    def _alone(self, question: Question, text: str) -> Judgment:
        return Judgment(self.scaffold.prompt(question.prompt_about(text)), (), 1)


class WritingJudge(Judge):
    """With `length` = 0 it writes nothing, and only decides."""

    def __init__(self, backbone: Backbone, length: int) -> None:
        super().__init__(backbone)
        self.length = length
        self._frozen_words: Tensor | None = None

    def token_log_probs(self, judgments: Sequence[Judgment]) -> Tensor:
        """(judgments, tokens). The scaffold's own words are certain, and are left out."""
        states, vocabulary = self._states(judgments), self.scaffold.vocabulary
        tokens = vocabulary.new_tensor([j.tokens for j in judgments])
        found = [_log_probs(self._verdict_logits(states[:, -1:]), tokens[:, -1:] - 1)]
        if self.length:
            columns = torch.searchsorted(vocabulary, tokens[:, :-1].contiguous())
            found.insert(0, _log_probs(self._word_logits(states[:, :-1], self._words()), columns))
        return torch.cat(found, dim=1)

    def forward(self, judgments: Sequence[Judgment]) -> Tensor:
        return self.token_log_probs(judgments).sum(dim=1)

    def answer(self, questions: Sequence[Question]) -> list[Judgment]:
        return self.decide(self._prompts(questions))

    def decide(self, prompts: Sequence[Tokens]) -> list[Judgment]:
        """Greedily."""
        if not self.length:
            return self.conclude([Judgment(prompt, (), 1) for prompt in prompts])
        return [own[0] for own in self.write(prompts)]

    def conclude(self, judgments: Sequence[Judgment]) -> list[Judgment]:
        """Each rationale as it is given, with the verdict that this judge draws after it."""
        logits = self.score_all(lambda js: self._verdict_logits(self._states(js)[:, -1]), judgments)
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
        scores: dict[Judgment, Tensor] | None = None,
    ) -> list[list[Judgment]]:
        """`count` judgments for each prompt.

        Args:
            keep: Whether the prompts will come up again.
            scores: Receives the `token_log_probs` of each judgment, which come almost free.
        """
        room = _PROMPT_TOKENS_AT_ONCE * (1 if count > 1 else 2)  # few rows waste the processor
        size = max(1, room // max(map(len, prompts)))
        written: list[Judgment] = []
        for start in range(0, len(prompts), size):
            some = prompts[start : start + size]
            writing = Writing(self.backbone, self.network, some, count, keep)
            tokens, noted = self._decode(writing, temperature, generator, scores is not None)
            rows = tokens.tolist()
            own = [Judgment(some[i // count], tuple(r), v) for i, (*r, v) in enumerate(rows)]
            if keep:
                self.backbone.remember(self._texts(own), writing.trunk_states())
            if scores is not None:
                scores.update(zip(own, torch.cat(noted, dim=1).cpu(), strict=True))
            written += own
        return [written[start : start + count] for start in range(0, len(written), count)]

    def _decode(
        self, writing: Writing, temperature: float, generator: torch.Generator | None, scored: bool
    ) -> tuple[Tensor, list[Tensor]]:
        """(rows, tokens), with the verdict last, and if `scored` each step's log-probabilities."""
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
            columns = choose(logits := self._word_logits(writing.state, words))
            chosen.append(vocabulary[columns])
            if scored:
                scores.append(_log_probs(logits[:, None], columns))
            if place < self.length:
                writing.add(chosen[-1])
        bridge = vocabulary.new_tensor(self.scaffold.bridge).expand(len(writing.state), -1)
        writing.add(torch.cat([chosen[-1], bridge], dim=1))
        chosen.append(_verdicts(noisy(logits := self._verdict_logits(writing.state)))[:, None])
        if scored:
            scores.append(_log_probs(logits[:, None], (chosen[-1] - 1).clamp(min=0)))
        return torch.cat(chosen, dim=1), scores

    def _words(self) -> Tensor:
        """The vocabulary's output weights."""
        weight, words = self.network.lm_head.weight, self._frozen_words
        if words is None:
            words = weight[self.scaffold.vocabulary]
            self._frozen_words = None if weight.requires_grad else words
        return words

    def _word_logits(self, states: Tensor, words: Tensor) -> Tensor:
        with t5.in_its_precision(self.network):
            # A slice would be multiplied one judgment at a time.
            return F.linear(states.contiguous(), words).float()

    def _verdict_logits(self, states: Tensor) -> Tensor:
        return states @ self.network.lm_head.weight[self.scaffold.digits].float().T


def _verdicts(logits: Tensor) -> Tensor:
    return (1 + logits.argmax(dim=1)) * logits.isfinite().all(dim=1)


def _log_probs(logits: Tensor, columns: Tensor) -> Tensor:
    losses = F.cross_entropy(logits.flatten(0, 1), columns.flatten(), reduction="none")
    return -losses.view_as(columns)
