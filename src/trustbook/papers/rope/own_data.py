"""This chapter on a reader's texts."""

from dataclasses import replace
from pathlib import Path

import torch

from trustbook.data.formats.reading import Reading
from trustbook.data.formats.texts import read_texts
from trustbook.measuring.own_data import Sizes
from trustbook.papers.rope import inputs
from trustbook.papers.rope.config import Config

USE = "The pretrained model reads these texts, and the small ones learn them, as ASCII."
FEWEST_CHARACTERS, PARTS = 12_000, 20


def read(path: Path) -> Reading[list[str]]:
    """Joined and cut into equal parts, since one row may be a sentence or a book."""
    reading = read_texts(path)
    whole = "\n\n".join(reading.content)
    size = len(whole) // PARTS
    parts = [whole[i * size : (i + 1) * size] for i in range(PARTS)]
    if lost := len(whole) - len(whole.encode("ascii", "ignore")):
        said = f"The small models see '?' for the {lost:,} characters that are not ASCII."
        reading = replace(reading, summary=[*reading.summary, said])
    return replace(reading, content=parts).needing(FEWEST_CHARACTERS, len(whole), "characters")


def fit(sizes: Sizes, parts: list[str]) -> None:
    sizes.at_most(PARTS - 1, "passages")
    sizes.at_most((len(parts[0]) - 1) // (4 * inputs.CHARACTERS_PER_TOKEN) * 2, "passage_tokens")
    sizes.at_most(len(parts[0]), "context")


def prepare(config: Config, device: torch.device, reading: Reading[list[str]]) -> inputs.Inputs:
    return inputs.on_texts(config, device, reading.content, reading.record)
