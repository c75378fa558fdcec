"""The words that a student typed: their written answers, and whatever they wrote elsewhere."""

import re
from dataclasses import dataclass

from trustbook.course.last_check import Cell, Layout, answer_cells, answer_in

_COMMENT_OR_STRING = re.compile(
    r"""(?:#.*\n?[ \t]*)+|\"{3}(?s:.*?)\"{3}|'{3}(?s:.*?)'{3}|"[^"\n]*"|'[^'\n]*'"""
)
_PICTURE = re.compile(r"!\[[^\]\n]{0,200}\][(\[]|<img\b", re.IGNORECASE)
_EMBEDDED = re.compile(r"(?<=;base64,)[\w+/=]{40,}")
_WORDS_IN_A_SENTENCE, _BYTES_IN_A_SENTENCE = 6, 60  # not every script has spaces


@dataclass(frozen=True)
class Written:
    answers: dict[str, str]
    elsewhere: list[str]
    holds: list[str]


def read_written(cells: list[Cell], layout: Layout, handout: str) -> Written:
    """A blank answer gets 0 unseen only if nothing else in the notebook could be that answer."""
    parts = answer_cells(cells, layout)
    answers = {name: answer_in(own, layout.labels[name]) for name, own in parts.items()}
    used = [cell for own in parts.values() for cell in own]
    given = " ".join(handout.split())
    others = sorted((cell for cell in cells if cell not in used), key=lambda cell: cell.is_code)
    elsewhere = [text for cell in others if (text := _typed_words(cell, given))]
    added = any(cell.source.strip() for cell in used if not cell.name)
    holds = []
    for name, answer in answers.items():
        title = layout.labels[name].strip("*")
        number = re.compile(rf"(?<![\d.]){re.escape(title.rpartition(' ')[2])}(?!\d)")
        if not answer and (elsewhere or added or any(map(number.search, answers.values()))):
            holds.append(f"{title} is blank, but may be among the notebook's other text.")
        if _PICTURE.search(answer):
            holds.append(f"{title} has a picture, which only the notebook shows.")
    return Written(answers, elsewhere, holds)


def without_embedded_files(text: str) -> str:
    return _EMBEDDED.sub("…", text)


def _typed_words(cell: Cell, given: str) -> str:
    def typed(text: str) -> str:
        lines = [line for line in text.splitlines() if " ".join(line.split()) not in given]
        return "\n".join(lines).strip()

    if not cell.is_code:
        return typed(cell.source) if cell.name else cell.source.strip()
    return "\n".join(filter(_is_sentence, map(typed, _COMMENT_OR_STRING.findall(cell.source))))


def _is_sentence(text: str) -> bool:
    return len(text.split()) >= _WORDS_IN_A_SENTENCE or len(text.encode()) >= _BYTES_IN_A_SENTENCE
