"""Preference pairs in TRL's four layouts: plain or conversational, with or without a prompt."""

import ast
import json
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from trustbook.data.datasets.preferences import _SPEAKERS, Preference, Turn, _from_transcript
from trustbook.data.formats.columns import Columns
from trustbook.data.formats.reading import Reading, counted, excerpt, left_out, record_of
from trustbook.errors import UsageError

NO_PROMPT = "Text:"  # a model needs a token to begin from
_MESSAGES_AS_TEXT = re.compile(r"""\[\s*\{\s*(["'])(role|content)\1""")


@dataclass(frozen=True)
class Pair(Preference):
    """Attributes:
    plain: Whether the answers continue the prompt, with no speakers named.
    rival: Whether it was judged by a second objective, which only chapter 7 uses.
    """

    plain: bool = False
    rival: bool = False

    @property
    def prompt(self) -> str:
        return self.turns[0][1] if self.plain else super().prompt


def read_preferences(path: Path) -> Reading[list[Pair]]:
    table = Columns(path, ["chosen", "rejected"], ["prompt", "objective"])
    objectives = table.text("objective", optional=True).str.casefold()
    table.refuse(~objectives.isin(["", "target", "rival"]), "'objective' must be target or rival")
    every = []
    for row, *cells in table.cells[["prompt", "chosen", "rejected"]].itertuples():
        try:
            prompt, chosen, rejected = map(_as_messages, cells)
            every.append(_pair(prompt, chosen, rejected, objectives[row] == "rival"))
        except ValueError as error:
            raise UsageError(f"{path}, row {row}: {error}.") from None
    comparing = [pair for pair in every if pair.chosen != pair.rejected]
    pairs, first = list(dict.fromkeys(comparing)), every[0]
    summary = [
        f"{counted(len(pairs), 'preference pair')}, {sum(not p.plain for p in pairs):,} of them "
        f"conversations, with {len({p.turns for p in pairs}):,} distinct prompts.",
        f"First: prompt {excerpt(first.turns[-1][1])}, chosen {excerpt(first.chosen)}, "
        f"rejected {excerpt(first.rejected)}.",
        *left_out(len(every) - len(comparing), "with two equal answers"),
        *left_out(len(comparing) - len(pairs), "that repeat an earlier pair"),
    ]
    return Reading(pairs, record_of(path), summary)


def _as_messages(cell: Any) -> str | list[Turn]:
    """A CSV file holds a conversation as text: in JSON, or as Python prints it."""
    if isinstance(cell, str) and cell.startswith("Human:") and _SPEAKERS["assistant"] in cell:
        return _from_transcript(f"\n\n{cell}")
    try:
        if isinstance(cell, str):
            if not (opening := _MESSAGES_AS_TEXT.match(cell)):
                return cell
            cell = json.loads(cell) if opening[1] == '"' else ast.literal_eval(cell)
        turns = [(own["role"].strip().lower(), own["content"].strip()) for own in cell]
    except (AttributeError, KeyError, SyntaxError, TypeError, ValueError):
        raise ValueError("each message needs a 'role' and a 'content', both text") from None
    if unknown := [role for role, _ in turns if role not in _SPEAKERS]:
        raise ValueError(f"the role {unknown[0]!r} is not system, user or assistant")
    return turns


def _pair(prompt: Any, chosen: Any, rejected: Any, rival: bool) -> Pair:
    if not (chosen and rejected):
        raise ValueError(f"{'rejected' if chosen else 'chosen'!r} is empty")
    if isinstance(chosen, str) != isinstance(rejected, str):
        raise ValueError("one answer is text, and the other is a conversation")
    if isinstance(chosen, str):
        if isinstance(prompt, str):
            prompt, chosen, rejected = _split(prompt, chosen, rejected)
            return Pair((("user", prompt),), chosen, rejected, plain=True, rival=rival)
        chosen, rejected = [("assistant", chosen)], [("assistant", rejected)]
    (*before, (role, better)), (*others, (other_role, worse)) = chosen, rejected
    if before != others:
        raise ValueError("the two conversations differ before their last message")
    if {role, other_role} != {"assistant"} or not (better and worse):
        raise ValueError("each conversation must end with an answer from the assistant")
    given = [("user", prompt)] if prompt and isinstance(prompt, str) else prompt or []
    # Some files repeat the prompt in the conversations. A transcript's ends in an empty answer.
    turns = before if given and given[-1] in before else [*given, *before]
    if not (turns := [turn for turn in turns if turn[1]]):
        raise ValueError("the conversation has no prompt")
    return Pair(tuple(turns), better, worse, rival=rival)


def _split(prompt: str, chosen: str, rejected: str) -> tuple[str, str, str]:
    """Without a prompt, it is the whole words with which both texts begin."""
    if prompt:
        return prompt, chosen, rejected
    shared = takewhile(lambda both: both[0] == both[1], zip(chosen, rejected, strict=False))
    end = max((i for i, (own, _) in enumerate(shared) if own.isspace()), default=0)
    return chosen[:end].strip() or NO_PROMPT, chosen[end:].strip(), rejected[end:].strip()
