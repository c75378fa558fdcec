"""One fact of the reader's own, with what the model says before and after."""

from collections.abc import Sequence

from trustbook.data.datasets.counterfact import Fact
from trustbook.papers.alphaedit import metrics
from trustbook.papers.alphaedit.config import OFFICIAL_TARGETS
from trustbook.papers.alphaedit.editing import editing, spread
from trustbook.papers.alphaedit.editors import editors
from trustbook.papers.alphaedit.inputs import Inputs
from trustbook.papers.alphaedit.method import Steps
from trustbook.papers.alphaedit.requests import prompt_text
from trustbook.papers.alphaedit.targets import find_targets

ADDED_TOKENS = 8


def rewrite(
    inputs: Inputs,
    subject: str,
    prompt: str,
    new: str,
    also: Sequence[str] = (),
    steps: Steps | None = None,
) -> list[tuple[str, str, str]]:
    """(prompt, before, after), for `prompt` and each of `also`. The model is then put back.

    One fact is cheap, so its target gets the authors' number of steps.
    """
    stack, tokenizer = inputs.stack, inputs.tokenizer
    fact = Fact(subject.strip(), prompt.strip(), new)
    prompts = [prompt_text(fact), *map(str.strip, also)]
    patient = {
        name: OFFICIAL_TARGETS[name] for name in ("target_steps", "target_lr", "essence_weight")
    }
    config = inputs.config.model_copy(update={**patient, "target_prefixes": len(inputs.prefixes)})
    requests = inputs.requests([fact])

    def say() -> list[str]:
        return metrics.continuations(stack, tokenizer, prompts, ADDED_TOKENS)

    before, targets = say(), find_targets(stack, requests, config)
    with editing(stack, inputs.spectra, editors(config)["AlphaEdit"], steps or Steps()) as writers:
        spread(stack, writers, requests, targets, config.key_prefixes)
        return list(zip(prompts, before, say(), strict=True))
