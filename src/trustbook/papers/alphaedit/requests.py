"""A fact as tokens, in each of the contexts in which it is edited."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trustbook.data.datasets.counterfact import Fact
from trustbook.errors import UsageError
from trustbook.models.decoders.responses import Tokens


@dataclass(frozen=True)
class Context:
    tokens: Tokens
    subject: int  # the position of the subject's last token

    @property
    def up_to_subject(self) -> Tokens:
        return self.tokens[: self.subject + 1]


@dataclass(frozen=True)
class Request:
    contexts: list[Context]  # the bare prompt, and then the prompt after each prefix
    alone: Context  # the subject with nothing before it
    answer: Tokens


def answer_tokens(tokenizer: Any, answer: str) -> Tokens:
    return tuple(tokenizer(f" {answer.strip()}", add_special_tokens=False)["input_ids"])


def locate_subject(tokenizer: Any, fact: Fact, prefix: str = "") -> Context:
    if not fact.subject.strip() or fact.subject not in fact.prompt:
        raise UsageError(f"The subject {fact.subject!r} is not in the prompt {fact.prompt!r}.")
    end = len(prefix) + fact.prompt.index(fact.subject) + len(fact.subject)
    encoded = tokenizer(prefix + fact.prompt, return_offsets_mapping=True)
    before = [i for i, (a, b) in enumerate(encoded["offset_mapping"]) if a < end and b > 0]
    return Context(tuple(encoded["input_ids"]), before[-1])


def request(tokenizer: Any, fact: Fact, prefixes: Sequence[str]) -> Request:
    contexts = [locate_subject(tokenizer, fact, prefix) for prefix in ("", *prefixes)]
    if not fact.new.strip():
        raise UsageError(f"There is no new answer for {fact.prompt!r}.")
    if contexts[0].subject == 0:
        raise UsageError(
            f"The subject {fact.subject!r} ends at the prompt's first token, whose activations are "
            "unlike all others. Put a word or two in front of it."
        )
    alone = locate_subject(tokenizer, Fact(fact.subject, fact.subject, fact.new))
    return Request(contexts, alone, answer_tokens(tokenizer, fact.new))
