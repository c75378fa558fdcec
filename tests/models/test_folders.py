import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from tokenizers import processors

from trustbook.errors import TrustbookError, UsageError
from trustbook.models.catalogue import locate
from trustbook.models.chat_templates import chat_text
from trustbook.models.decoders.stack import load_stack
from trustbook.models.pretrained import load_pretrained
from trustbook.models.tokenisers import load_tokeniser

CPU = torch.device("cpu")
EACH_TURN = "{% for m in messages %}CHECK[{{ m.content }}]END{% endfor %}"


@pytest.fixture
def folder(tiny_models, tmp_path):
    return Path(shutil.copytree(tiny_models["llama"], tmp_path / "model"))


def load(folder, auto_class=hf.AutoModelForCausalLM):
    return load_pretrained(locate(str(folder)), auto_class, CPU)


def remove(pattern):
    return lambda folder: [file.unlink() for file in folder.glob(pattern)]


def write(name, content):
    return lambda folder: (folder / name).write_bytes(content)


def change(name, **settings):
    def spoil(folder):
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_bytes()) | settings))

    return spoil


def reweigh(edit):
    def spoil(folder):
        weights = {k: own.clone() for k, own in load_file(folder / "model.safetensors").items()}
        edit(weights)
        save_file(weights, folder / "model.safetensors")

    return spoil


def shrink_vocabulary(folder):
    hf.LlamaForCausalLM(hf.AutoConfig.from_pretrained(folder, vocab_size=5)).save_pretrained(folder)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (remove("tokenizer*"), "tokenizer"),
        (remove("tokenizer.json"), "tokenizer"),
        (write("tokenizer.json", b"{}"), "tokenizer"),
        (write("tokenizer_config.json", b"{"), "tokenizer"),
        (change("tokenizer_config.json", eos_token=None), "no eos_token"),
        (shrink_vocabulary, "another model's"),
        (remove("*.safetensors"), "no .safetensors"),
        (write("model.safetensors", b"version https://git-lfs"), "the weights"),
        (reweigh(lambda own: own.pop("model.norm.weight")), "such as model.norm.weight"),
        (reweigh(lambda own: own["lm_head.weight"][3].fill_(torch.nan)), "not finite"),
        (remove("config.json"), "no config.json"),
        (write("config.json", b'{"model_type": "lla'), "config.json"),
        (write("config.json", b"[]"), "config.json"),
        (change("config.json", model_type="unheard-of"), "unheard-of"),
        (change("config.json", hidden_size="wide"), "config.json"),
        (change("config.json", intermediate_size=8), "another shape"),
        (change("config.json", num_hidden_layers=3), "lacks weights"),
    ],
)
def test_a_bad_folder_is_refused_with_its_cause(folder, spoil, cause):
    spoil(folder)
    with pytest.raises(UsageError, match=cause) as caught:
        load(folder)
    assert str(folder) in str(caught.value)


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_no_tokenizer_is_made_up_for_a_folder_without_one(tiny_models, tmp_path, family):
    shutil.copytree(tiny_models[family], tmp_path / family, ignore=shutil.ignore_patterns("tok*"))
    with pytest.raises(UsageError, match="holds no tokenizer"):
        load_tokeniser(locate(str(tmp_path / family)))


@pytest.mark.parametrize(("kind", "cause"), [("t5", "T5Config"), ("reward", "lm_head")])
def test_a_model_for_another_task_is_refused(tiny_models, kind, cause):
    with pytest.raises(UsageError, match=cause):
        load(tiny_models[kind])


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "nobody/nothing"])
def test_a_model_that_is_not_cached_is_an_error_offline(monkeypatch, tmp_path, name):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(TrustbookError, match="Hugging Face Hub"):
        load_stack(locate(name), CPU)


@pytest.mark.parametrize(
    "name", ["chat_template.jinja", "additional_chat_templates/a.jinja", "merges.txt", "x.model"]
)
def test_a_folders_revision_covers_its_templates_and_vocabulary(folder, name):
    revisions = [locate(str(folder)).revision]
    (folder / name).parent.mkdir(exist_ok=True)
    for text in ("one", "two"):
        (folder / name).write_text(text)
        revisions.append(locate(str(folder)).revision)
    (folder / "README.md").write_text("Notes")
    assert len(set(revisions)) == 3 and locate(str(folder)).revision == revisions[-1]


@pytest.mark.parametrize("start", ["", "<pad> "])
def test_a_prompt_is_not_ended_by_a_tokenizer_saved_for_training(folder, start):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder, bos_token="<pad>")
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        f"{start}$A <end>", special_tokens=[("<pad>", 0), ("<end>", 1)]
    )
    tokenizer.save_pretrained(folder)
    loaded = load(folder)[1]
    assert loaded.decode(loaded("good film")["input_ids"]) == f"{start}good film"


@pytest.mark.parametrize(
    ("check", "end", "expected"),
    [
        ("", "", "[Be brief.][Hello]"),
        (
            "{% if m.role == 'system' %}{{ raise_exception('No system') }}{% endif %}",
            "",
            "[Be brief.\n\nHello]",
        ),
        ("{% if m.role != 'system' %}", "{% endif %}", "[Be brief.\n\nHello]"),
    ],
)
def test_a_system_message_reaches_a_model_with_or_without_that_role(folder, check, end, expected):
    (folder / "chat_template.jinja").write_text(
        EACH_TURN.replace("CHECK", check).replace("END", end)
    )
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    assert chat_text(load(folder)[1], messages) == expected


def test_a_damaged_template_is_named(folder):
    (folder / "chat_template.jinja").write_text("{% for")
    with pytest.raises(UsageError, match="chat template"):
        chat_text(load(folder)[1], [{"role": "user", "content": "Hello"}])
