import pytest
import torch

from trustbook.errors import TrustbookError
from trustbook.measuring.memory import what_to_lower
from trustbook.papers import chapters


@pytest.mark.parametrize(
    "exhaustion",
    [
        "torch.empty(2**58)",
        "bytearray(2**60)",
        "raise torch.OutOfMemoryError('CUDA out of memory. Tried to allocate 2.00 GiB.')",
        "raise RuntimeError('MPS backend out of memory (MPS allocated: 17.9 GB)')",
    ],
)
def test_running_out_of_memory_names_what_to_lower(open_notebook, exhaustion):
    notebook = open_notebook("02", width=24)
    notebook.run(f"import torch\ndef greedy(inputs, seed):\n    {exhaustion}")
    with pytest.raises(TrustbookError, match=r"Memory ran out. Lower width \(now 24\) or image_"):
        notebook.run("run.experiment(greedy)")


def test_another_error_is_left_as_it_is(open_notebook):
    def mistaken(inputs, seed):
        return torch.ones(2) @ torch.ones(3)

    with pytest.raises(RuntimeError, match="size"):
        open_notebook("02").names["run"].experiment(mistaken)


@pytest.mark.parametrize("chapter", chapters(), ids=lambda chapter: chapter.name)
def test_the_advice_names_parameters_that_can_be_lowered(chapter):
    config = chapter.config.resolve(profile="full")
    assert chapter.memory_parameters
    for name in chapter.memory_parameters:
        assert f"{name} (now {config.parameters[name]})" in what_to_lower(chapter, config)
        chapter.config.resolve(profile="full", **{name: config.parameters[name] // 2})
