import pytest
import torch
import transformers as hf

from trustbook.measuring.measurer import Measurer
from trustbook.measuring.resolving import Resolved
from trustbook.models.catalogue import locate
from trustbook.models.pretrained import load_pretrained
from trustbook.notebook import run as run_module
from trustbook.papers import chapters, find_chapter

STAYS_OFF_MPS = "10-certified-unlearning"


@pytest.mark.parametrize(
    ("kind", "slip", "fault"),
    [
        ("cuda", lambda x: x + torch.ones(2), "mixes devices"),
        ("cuda", lambda x: torch.cat([x[1:], x.cpu()]), "mixes devices"),
        ("cuda", lambda x: torch.nn.Linear(2, 2)(x), "mixes devices"),
        ("cuda", lambda x: torch.ones(2)[x.long()], "GPU indices"),
        ("cuda", lambda x: (2 * x).numpy(), "NumPy reads"),
        ("cuda", lambda x: x.normal_(generator=torch.Generator()), "CPU generator"),
        ("mps", lambda x: x.double(), "float64"),
        ("mps", lambda x: x.take(x.long()), "no kernel"),
    ],
)
def test_the_pretend_gpu_notices_each_slip(pretend_gpu, kind, slip, fault):
    with pretend_gpu(kind) as gpu:
        slip(torch.ones(2, device=gpu.device))
    assert [fault in found for found in gpu.faults] == [True]


def test_it_allows_what_a_real_one_does(pretend_gpu):
    with pretend_gpu("mps") as gpu:
        x = torch.ones(2).to(gpu.device)
        y = torch.nn.Linear(2, 2).to(x)(x * torch.tensor(2.0))[torch.tensor([0])]
        assert y.device == gpu.device
        y.detach().cpu().double().numpy()
    assert gpu.faults == set()


@pytest.mark.any_worker
@pytest.mark.parametrize("name", [chapter.name for chapter in chapters()])
def test_a_chapter_keeps_a_gpus_rules(pretend_gpu, open_notebook, monkeypatch, name):
    """MPS refuses all that CUDA does, and float64."""
    with pretend_gpu("cuda" if name == STAYS_OFF_MPS else "mps") as gpu:
        monkeypatch.setattr(run_module, "choose_device", lambda name: gpu.device)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "a pretend GPU")
        monkeypatch.setattr(run_module, "to_png", lambda figure: b"")  # which meets no tensor
        monkeypatch.setattr(run_module, "as_still", lambda png: png)
        notebook = open_notebook(name, n_seeds=1)
        code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        for source in code[code.index(notebook.containing("Run(CHAPTER")) + 1 : -1]:
            notebook.run(source)
    assert gpu.faults == set()
    assert gpu.operations > 100


@pytest.mark.parametrize(("profile", "rounds"), [("smoke", False), ("book", False), ("full", True)])
def test_only_full_lets_a_gpu_round_its_convolutions(monkeypatch, profile, rounds):
    chapter = find_chapter("12")
    monkeypatch.setattr(chapter.module("inputs"), "prepare", lambda config, device: "inputs")
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", not rounds)
    resolved = Resolved(chapter.config.resolve(profile=profile), frozenset())
    assert Measurer(chapter, resolved, torch.device("cuda")).prepared == "inputs"
    assert torch.backends.cudnn.allow_tf32 is rounds


def test_the_float64_chapter_stays_off_mps(open_notebook, monkeypatch):
    monkeypatch.setattr(run_module, "choose_device", lambda name: torch.device("mps"))
    assert open_notebook(STAYS_OFF_MPS).names["run"].prepared.device.type == "cpu"


@pytest.mark.parametrize("stored", [torch.bfloat16, torch.float16])
def test_a_model_saved_in_half_precision_runs_in_float32(load_tiny, monkeypatch, tmp_path, stored):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: True)
    model, tokenizer = load_tiny("t5", hf.AutoModelForSeq2SeqLM)
    model.to(stored).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    again, _ = load_pretrained(locate(str(tmp_path)), hf.AutoModelForSeq2SeqLM, torch.device("cpu"))
    assert {weight.dtype for weight in again.parameters()} == {torch.float32}
