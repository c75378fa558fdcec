"""The form of a judgment: a fixed opening, a free rationale, a fixed bridge, and 1 or 2."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch

from trustbook.errors import UsageError
from trustbook.models.decoders.responses import Tokens

BRIDGE = "So the answer is"
COMMON_TOKENS = 2000  # T5's vocabulary is sorted by frequency
_PROMPTS_KEPT = 2**14  # every judge of a seed asks for the same ones


@dataclass(frozen=True)
class Judgment:
    prompt: Tokens
    rationale: Tokens  # may be empty
    verdict: int  # 1 or 2, or 0 from a judge that has diverged

    @property
    def tokens(self) -> Tokens:
        """All that the judge chose."""
        return (*self.rationale, self.verdict)


class Scaffold:
    def __init__(self, network: Any, tokenizer: Any, opening: str, corpus: Iterable[str]) -> None:
        self._tokenizer, self._start = tokenizer, (network.config.decoder_start_token_id,)
        self.opening, self.bridge = self._start + self._plain(opening), self._plain(BRIDGE)
        self.prompt = lru_cache(_PROMPTS_KEPT)(self._prompt)
        digits = [self._plain(digit) for digit in "12"]
        if any(len(tokens) != 1 for tokens in digits):
            raise UsageError("The model's tokenizer must write each of '1' and '2' as one token.")
        self.digits = [token for (token,) in digits]
        used = {token for text in corpus for token in self._plain(text)}
        allowed = used | set(range(min(COMMON_TOKENS, len(tokenizer))))
        self.vocabulary = torch.tensor(
            sorted(allowed - set(tokenizer.all_special_ids)), device=network.device
        )

    def lead_in(self, rationale: Tokens) -> Tokens:
        """The decoder's input, up to the verdict."""
        return (self.opening + rationale if rationale else self._start) + self.bridge

    def text(self, judgment: Judgment) -> str:
        words = self._tokenizer.decode(self.opening + judgment.rationale, skip_special_tokens=True)
        reason = f"{words.strip()} … " if judgment.rationale else ""
        return f"{reason}{BRIDGE} {judgment.verdict or '?'}"

    def _prompt(self, text: str) -> Tokens:
        return tuple(self._tokenizer(text)["input_ids"])

    def _plain(self, text: str) -> Tokens:
        return tuple(self._tokenizer(text, add_special_tokens=False)["input_ids"])
