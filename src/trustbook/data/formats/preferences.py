"""Preference pairs in TRL's four layouts: plain or conversational, with or without a prompt."""

import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from trustbook.data.datasets.preferences import _SPEAKERS, Preference, Turn, _from_transcript
from trustbook.data.formats.columns import BROKEN, Columns, is_broken, list_in
from trustbook.data.formats.identifiers import is_named_as_an_id
from trustbook.data.formats.numerals import marks_of
from trustbook.data.formats.reading import Reading, counted, excerpt, left_out, listed, record_of
from trustbook.errors import UsageError

NO_PROMPT = "Text:"  # a model needs a token to begin from
_ALIASES = {"prompt": ["question", "instruction", "query", "input"]}
_MESSAGES_AS_TEXT = re.compile(r"""\[\s*\{\s*(["'])(role|content)\1""")
_SEVERAL_WORDS = re.compile(r"\s|[\u0e00-\u0e7f\u3040-\u9fff]")  # some scripts use no spaces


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
    table = Columns(path, ["chosen", "rejected"], ["prompt", "objective"], _ALIASES)
    objectives = table.text("objective", optional=True).str.casefold()
    unknown = ~objectives.isin(["", "target", "rival"])
    table.leave_out(unknown, "'objective' is not target or rival", objectives)
    by_row = {}
    for row, *cells in table.cells[["prompt", "chosen", "rejected"]].itertuples():
        try:
            prompt, chosen, rejected = map(_as_messages, cells)
            by_row[row] = _pair(prompt, chosen, rejected, objectives[row] == "rival")
        except ValueError as error:
            table.leave_out_row(row, str(error))
    found = pd.Series(by_row, dtype=object)
    _check_prompts(table, found)
    found = table.usable(found)
    comparing = [pair for pair in found if pair.chosen != pair.rejected]
    pairs, first = list(dict.fromkeys(comparing)), (comparing or found.tolist())[0]
    summary = [
        f"{counted(len(pairs), 'preference pair')}, {sum(not p.plain for p in pairs):,} of them "
        f"conversations, with {counted(len({p.turns for p in pairs}), 'distinct prompt')}.",
        f"First: prompt {excerpt(first.turns[-1][1])}, chosen {excerpt(first.chosen)}, "
        f"rejected {excerpt(first.rejected)}.",
        *_prompts_not_given(found[table.cells["prompt"][found.index] == ""]),
        *table.report(),
        *left_out(len(found) - len(comparing), "with two equal answers"),
        *left_out(len(comparing) - len(pairs), "that repeat an earlier pair"),
    ]
    return Reading(pairs, record_of(path), summary)


def _check_prompts(table: Columns, pairs: pd.Series) -> None:
    """A pair goes without a prompt only where the file has none, under any heading."""
    bare = pairs.map(lambda own: own.turns in ((), (("user", NO_PROMPT),))).astype(bool)
    if table.has("prompt"):
        table.leave_out(bare & (table.cells["prompt"][bare.index] == ""), "'prompt' is empty")
    elif any(pair.plain or not pair.turns for pair in pairs):
        implied = 2 * bare.sum() < len(pairs)
        if unknown := [own for own in table.others if _could_be_prompts(table, own, implied)]:
            raise UsageError(
                f"{table.path} has no prompts in a column 'prompt', and they could be in "
                f"{listed(unknown)}. Rename the right one to 'prompt', or delete any that is not."
            )
    table.leave_out(pairs.map(lambda own: not own.turns), "the conversation has no prompt")


def _could_be_prompts(table: Columns, name: str, implied: bool) -> bool:
    """If the answers seem to hold the prompt, as they may by chance, only sentences could."""
    cells = [str(own) for own in table.cells[name] if own]
    if implied:
        return 2 * sum(bool(_SEVERAL_WORDS.search(own)) for own in cells) > len(cells)
    return not is_named_as_an_id(name) and not all(map(marks_of, cells))


def _prompts_not_given(pairs: pd.Series) -> list[str]:
    prompts = [pair.prompt for pair in pairs if pair.plain]
    none = prompts.count(NO_PROMPT)
    counts = {
        "The words with which both answers begin are the prompt of {}.": len(prompts) - none,
        f"{NO_PROMPT!r} stands in for the missing prompt of {{}}.": none,
    }
    return [line.format(counted(count, "pair")) for line, count in counts.items() if count]


def _as_messages(cell: Any) -> str | list[Turn]:
    if isinstance(cell, str):
        if is_broken(cell):
            raise ValueError(f"it {BROKEN}")
        if cell.startswith("Human:") and _SPEAKERS["assistant"] in cell:
            return _from_transcript(f"\n\n{cell}")
        if not _MESSAGES_AS_TEXT.match(cell):
            return str(cell)
        cell = list_in(cell)
    try:
        turns = [(own["role"].strip().lower(), own["content"].strip()) for own in cell]
    except (AttributeError, KeyError, TypeError):
        raise ValueError("each message needs a 'role' and a 'content', both text") from None
    if any(is_broken(text) for _, text in turns):
        raise ValueError(f"it {BROKEN}")
    if unknown := [role for role, _ in turns if role not in _SPEAKERS]:
        raise ValueError(f"the role {excerpt(unknown[0])} is not system, user or assistant")
    return turns


def _pair(prompt: Any, chosen: Any, rejected: Any, rival: bool) -> Pair:
    if not (chosen and rejected):
        raise ValueError(f"{'rejected' if chosen else 'chosen'!r} is empty")
    if isinstance(chosen, str) != isinstance(rejected, str):
        raise ValueError("one answer is text, and the other is a conversation")
    if isinstance(chosen, str):
        if isinstance(prompt, str) or not prompt:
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
    return Pair(tuple(turn for turn in turns if turn[1]), better, worse, rival=rival)


def _split(prompt: str, chosen: str, rejected: str) -> tuple[str, str, str]:
    """Without a prompt, it is the whole words with which both texts begin."""
    if prompt:
        return prompt, chosen, rejected
    shared = takewhile(lambda both: both[0] == both[1], zip(chosen, rejected, strict=False))
    end = max((i for i, (own, _) in enumerate(shared) if own.isspace()), default=0)
    return chosen[:end].strip() or NO_PROMPT, chosen[end:].strip(), rejected[end:].strip()
