"""This chapter on a reader's preference pairs."""

from collections.abc import Sequence

import torch

from trustbook.data.formats.preferences import Pair
from trustbook.data.formats.reading import Reading, left_out
from trustbook.errors import UsageError
from trustbook.measuring.alignment.own_pairs import FEWEST, read
from trustbook.measuring.own_data import Sizes
from trustbook.models.catalogue import locate
from trustbook.models.tokenisers import load_tokeniser
from trustbook.papers.con_j.config import Config
from trustbook.papers.con_j.inputs import Inputs, on_pairs
from trustbook.papers.con_j.questions import ANSWERS, Question

__all__ = ["USE", "Config", "fit", "prepare", "read"]

USE = (
    "These pairs replace the film reviews in the last experiment only. Everything about sums still "
    "uses our dice and our tiny judge."
)


def fit(sizes: Sizes, pairs: Sequence[Pair]) -> None:
    prompts = [Question(ANSWERS, p.chosen, p.rejected, p.prompt).prompt() for p in pairs]
    tokens = load_tokeniser(locate(sizes.config.model))(prompts)["input_ids"]
    most = sizes.config.prompt_tokens
    usable = sum(len(own) <= most for own in tokens)
    sizes.notes += left_out(len(pairs) - usable, f"that take over {most} tokens to ask")
    if usable < FEWEST:
        raise UsageError(f"A run needs at least {FEWEST} pairs. {sizes.notes[-1]}")
    sizes.at_most(usable, "train_pairs", "test_pairs")


def prepare(config: Config, device: torch.device, reading: Reading[list[Pair]]) -> Inputs:
    return on_pairs(config, device, reading.content, reading.record)
