import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from trustbook.models.decoders.responses import tokenise
from trustbook.papers.adaptive_contrastive.questions import word
from trustbook.papers.alphaedit.requests import answer_tokens
from trustbook.papers.llmcert_b.chat import Chat


def tokenizer_of(kind):
    space, newline = "ĠĊ" if "bytes" in kind else "▁\n"
    tokens = ["</s>", space, newline, *"aup1", "up", f"{space}up"]
    built = Tokenizer(
        models.BPE({own: i for i, own in enumerate(tokens)}, [("u", "p"), (space, "up")])
    )
    if kind == "prepending":
        steps = [normalizers.Prepend(space), normalizers.Replace(" ", space)]
        built.normalizer = normalizers.Sequence(steps)
    elif kind == "metaspace":
        built.pre_tokenizer = pre_tokenizers.Metaspace()
    else:
        built.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=kind != "bytes")
    return PreTrainedTokenizerFast(tokenizer_object=built, eos_token="</s>")


@pytest.mark.parametrize("kind", ["prepending", "metaspace", "bytes", "bytes after a space"])
@pytest.mark.parametrize(
    ("text", "expected"), [(" up", ["▁up"]), (" 1", ["▁", "1"]), ("1", ["1"]), ("", [])]
)
def test_a_text_that_follows_another_neither_gains_nor_loses_a_space(kind, text, expected):
    tokenizer = tokenizer_of(kind)
    found = [tokenise(tokenizer, "a", text).tokens[:-1], Chat(None, tokenizer).tokens(text)]
    if text.startswith(" "):
        found += [own(tokenizer, text.strip()) for own in (answer_tokens, word)]
    for own in found:
        assert [x.replace("Ġ", "▁") for x in tokenizer.convert_ids_to_tokens(own)] == expected
