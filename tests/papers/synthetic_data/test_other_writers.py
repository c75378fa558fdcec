import pytest
import torch
from transformers import AutoModelForSeq2SeqLM

from trustbook.errors import UsageError
from trustbook.papers.synthetic_data import inputs
from trustbook.papers.synthetic_data.config import Config

BART = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "decoder_start_token_id": 1}
BART |= {"encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "forced_eos_token_id": None}


def prepared(model):
    config = Config.resolve(profile="smoke", model=model, text_pool=32)
    return inputs.prepare(config, torch.device("cpu"))


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_the_reviews_are_written_by_the_model_that_is_named(tiny_models, save_tiny, family):
    model = tiny_models.get(family) or save_tiny(AutoModelForSeq2SeqLM, family, **BART)
    reviews = prepared(model).reviews
    words = {word for text in reviews.texts[reviews.real :] for word in text.split()}
    assert {"good", "plot"} < words and len(words) < 21


def test_a_causal_model_is_refused(tiny_models):
    with pytest.raises(UsageError, match=r"encoder-decoder .* is a gpt2"):
        prepared(tiny_models["gpt2"])
