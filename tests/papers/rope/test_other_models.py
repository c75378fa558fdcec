import pytest
import torch
from transformers import AutoModelForCausalLM

from trustbook.errors import UsageError
from trustbook.models.catalogue import locate
from trustbook.models.tokenisers import load_tokeniser
from trustbook.papers.rope import experiments, inputs
from trustbook.papers.rope.config import Config

SIZES = {"hidden_size": 32, "intermediate_size": 8, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 2, "num_key_value_heads": 1, "initializer_range": 0.3}


def prepared(model):
    return inputs.prepare(Config.resolve(profile="smoke", model=model), torch.device("cpu"))


@pytest.mark.parametrize("family", inputs.FAMILIES)
def test_our_attention_is_each_familys_own(save_tiny, family):
    tokenizer = load_tokeniser(locate("distilbert/distilgpt2"))  # Qwen2 insists on bytes
    own = prepared(save_tiny(AutoModelForCausalLM, family, tokenizer, **SIZES))
    errors = {row["arm"]: row["error"] for row in experiments.library_agreement(own, 0).rows}
    assert errors["ours"] < 1e-5 < 0.01 < errors["turned backwards"]
    for experiment in (experiments.frequency_use, experiments.semantic_heads):
        assert experiment(own, 0).rows


def test_a_model_without_plain_rope_is_refused(save_tiny, tiny_models):
    with pytest.raises(UsageError, match=r"family, and .* is a gpt2"):
        prepared(tiny_models["gpt2"])
    stretched = {"rope_type": "linear", "factor": 2.0, "rope_theta": 1e4}
    with pytest.raises(UsageError, match=r"rescales its frequencies \(linear\)"):
        prepared(save_tiny(AutoModelForCausalLM, "llama", rope_parameters=stretched, **SIZES))
