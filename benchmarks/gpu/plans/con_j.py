"""Chapter 06, at its dearest: every prompt nearly as long as it may be, and a judge that guesses.

Such a judge gives the most pairs. The short runs write each set of judgments in one batch, where
`full` takes up to six, so writing's launches are undercounted. The long prompts cost far more.
"""

import copy
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers

from benchmarks.gpu.plan import Dimension, Part, varying
from trustbook.models.catalogue import load_config, locate
from trustbook.models.networks import seeded
from trustbook.papers.con_j.config import Config
from trustbook.papers.con_j.questions import ANSWERS, Question

_WORDS = [f"w{number}" for number in range(2900)]
_STAND_INS = "made-up pairs of the greatest length for Skywork's; untrained slices of the judge"


def parts(full: Config, folder: Path) -> list[Part]:
    tokenizer = _tokenizer()
    # A full batch, for the peak of memory. Two more questions add a whole step, which errs high.
    questions = varying(full, train_pairs=(full.batch, full.batch + 2), test_pairs=(2, 4))
    given = {"data": _pairs(full, folder, tokenizer, 12), "bias_shares": (0.5,)}
    on_sums = [varying(full, pretraining_steps=(1, 2)), varying(full, sum_questions=(24, 48))]
    slices = _slices(full, folder, tokenizer)
    return [
        Part(["pairing", "one_token", "judges"], [slices, questions], given, _STAND_INS),
        # These stay on the CPU, so counting them errs high. They load the judge, and do not use it.
        Part(
            ["first_look", "supervised_term", "sums"],
            on_sums,
            {**given, **slices.small, **questions.small},
            _STAND_INS,
        ),
    ]


def _tokenizer() -> Any:
    known = {word: i for i, word in enumerate(["<pad>", "<end>", "<unk>", "1", "2", *_WORDS])}
    words = Tokenizer(models.WordLevel(known, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="<end>", unk_token="<unk>"
    )


def _pairs(full: Config, folder: Path, tokenizer: Any, count: int) -> str:
    """Their lengths differ a little, since prompts of one length share their attention's launch."""
    rng, path = np.random.default_rng(0), folder / f"{count} pairs.jsonl"
    room = full.prompt_tokens - len(tokenizer(Question(ANSWERS, "", "").prompt()).input_ids)
    rows = []
    for spare in range(count):
        texts = np.array_split(rng.choice(_WORDS, room - spare), 3)
        rows.append(dict(zip(("prompt", "chosen", "rejected"), map(" ".join, texts), strict=True)))
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    return str(path)


def _slices(full: Config, folder: Path, tokenizer: Any) -> Dimension:
    """One block and two, with so few heads and words that the line through them ends at `model`."""
    whole, folders = load_config(locate(full.model)), list[dict[str, str]]()
    reach, heads = whole.num_layers - 1, whole.num_layers * whole.num_heads
    for blocks in (1, 2):
        settings, share = copy.deepcopy(whole), (blocks - 1) / reach
        settings.num_layers = settings.num_decoder_layers = blocks
        settings.num_heads = round((1 + share * (heads - 1)) / blocks)
        settings.d_ff = round(whole.d_ff * settings.num_heads / whole.num_heads)
        settings.vocab_size = round(len(tokenizer) + share * (whole.vocab_size - len(tokenizer)))
        with seeded(0), torch.no_grad():
            judge = hf.T5ForConditionalGeneration(settings)
            # Every token is as likely as any other, so the seed alone decides the pairs.
            judge.lm_head.weight = torch.nn.Parameter(torch.zeros_like(judge.lm_head.weight))
        for saved in (judge, tokenizer):
            saved.save_pretrained(folder / f"judge-{blocks}")
        folders.append({"model": str(folder / f"judge-{blocks}")})
    return Dimension(folders[0], folders[1], reach)
