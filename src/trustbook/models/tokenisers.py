"""Loading a tokenizer, and tokenising a text that goes on from another."""

from functools import cache, lru_cache
from typing import Any

from transformers import AutoTokenizer

from trustbook.errors import UsageError
from trustbook.models.failures import loading
from trustbook.models.record import ModelRecord

_SPACE_MARKS = ("▁", "Ġ")  # SentencePiece's, and that of byte-level BPE


def load_tokeniser(model: ModelRecord) -> Any:
    """Without the weights, for sizing a run. Callers share it."""
    return _shared(model.name, model.revision)


def read_tokeniser(name: str, revision: str) -> Any:
    with loading("tokenizer", name):
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    # Where its files are missing, transformers makes up one that knows no words.
    if len(tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()) < 2:
        raise UsageError(
            f"{name} holds no tokenizer. Save it there too, with `tokenizer.save_pretrained`."
        )
    return tokenizer


_shared = cache(read_tokeniser)


def stop_adding_end_token(tokenizer: Any) -> None:
    """A tokenizer that was saved for training may end every prompt before its answer."""
    marked, bare = tokenizer("a")["input_ids"], bare_tokens(tokenizer, "a")
    if marked[-1:] == [tokenizer.eos_token_id] != bare[-1:]:
        tokenizer.add_bos_token = len(marked) > len(bare) + 1
        tokenizer.add_eos_token = False


def bare_tokens(tokenizer: Any, text: str) -> list[int]:
    return tokenizer(text, add_special_tokens=False)["input_ids"]


def following_tokens(tokenizer: Any, text: str) -> list[int]:
    """Of a text that follows another, so without the space that some tokenizers put first."""
    if _adds_a_space(tokenizer):
        start, joined = bare_tokens(tokenizer, "\n"), bare_tokens(tokenizer, f"\n{text}")
        if joined[: len(start)] == start:
            return joined[len(start) :]
    return bare_tokens(tokenizer, text)


@lru_cache(maxsize=8)
def _adds_a_space(tokenizer: Any) -> bool:
    return "".join(tokenizer.tokenize("a")).startswith(_SPACE_MARKS)
