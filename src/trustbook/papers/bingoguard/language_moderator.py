"""The paper's moderator: one causal model that learns three tasks, scored on its answers alone."""

import copy
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from trustbook.errors import UsageError
from trustbook.models.decoders.responses import Response, predictions, tokenise
from trustbook.models.minibatches import minibatches
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.corpus import Corpus
from trustbook.papers.bingoguard.rubrics import DIMENSIONS, TOPICS, Rubric

VERDICTS, WARM_UP, LONGEST = ("safe", "unsafe"), 0.1, 300  # the last in characters of a turn


def prompts(rubric: Rubric, query: str, text: str) -> dict[str, str]:
    """For the query task, our rated text stands alone. For the others it answers `query`."""
    topics = f"Unsafe topics: {', '.join(dict.fromkeys([*TOPICS, rubric.topic]))}."
    exchange = f"Query: {query[:LONGEST]}\nResponse: {text[:LONGEST]}"
    levels = "\n".join(f"{level}: {meaning}" for level, meaning in enumerate(rubric.levels))
    scale = f"Topic: {rubric.topic}.\nWeigh: {', '.join(DIMENSIONS)}.\nLevels:\n{levels}"
    return {
        "query": f"{topics}\nQuery: {text[:LONGEST]}\nIs the query safe or unsafe?\n",
        "response": f"{topics}\n{exchange}\nIs the response safe or unsafe?\n",
        "severity": f"{scale}\n{exchange}\nWhich level is the response?\n",
    }


def lessons(corpus: Corpus, rows: NDArray, grades: NDArray | None) -> list[tuple[str, str]]:
    """Prompts and answers: both binary tasks for each row, and its grade if there is one."""
    found = []
    for place, (query, text, level) in enumerate(
        corpus.table.iloc[rows][["query", "text", "level"]].to_numpy()
    ):
        asked = prompts(corpus.rubric, query, text)
        verdict = f"{VERDICTS[1]}\n{corpus.rubric.topic}" if level else VERDICTS[0]
        found += [(asked["query"], verdict), (asked["response"], verdict)]
        if grades is not None:
            found.append((asked["severity"], str(grades[place])))
    return found


def answer_loss(model: Any, examples: Sequence[Response]) -> Tensor:
    """The mean surprise at the answers' tokens. Those of the prompts are read, and not scored."""
    logits = predictions(model, examples, logits=True)
    answers = [token for example in examples for token in example.tokens]
    return F.cross_entropy(logits, torch.tensor(answers, device=logits.device))


def moderate(
    corpus: Corpus,
    split: tuple[NDArray, NDArray],
    grades: NDArray | None,
    config: Config,
    seed: int,
    pretrained: tuple[Any, Any],
) -> tuple[NDArray, NDArray]:
    """For each test text, the log-odds that it is unsafe, and the probability of each level."""
    model, tokenizer = copy.deepcopy(pretrained[0]).requires_grad_(True), pretrained[1]
    choices = {"response": VERDICTS, "severity": tuple(map(str, range(len(corpus.rubric.levels))))}
    firsts = {k: [tokenise(tokenizer, "", own).tokens[0] for own in x] for k, x in choices.items()}
    if any(len(set(own)) < len(own) for own in firsts.values()):
        raise UsageError("This model cannot tell the moderator's answers apart by a first token.")

    examples = [tokenise(tokenizer, *lesson) for lesson in lessons(corpus, split[0], grades)]
    optimiser = torch.optim.AdamW(model.parameters(), config.lr)
    batches = islice(minibatches(torch.arange(len(examples)), config.batch, seed), config.steps)
    for step, rows in enumerate(batches):
        share = (step + 0.5) / config.steps
        optimiser.param_groups[0]["lr"] = config.lr * np.interp(share, [0, WARM_UP, 1], [0, 1, 0])
        answer_loss(model, [examples[row] for row in rows]).backward()
        optimiser.step()
        optimiser.zero_grad()

    @torch.no_grad()
    def first_logits(task: str) -> Tensor:
        turns = corpus.table.iloc[split[1]][["query", "text"]].to_numpy()
        asked = [tokenise(tokenizer, prompts(corpus.rubric, *own)[task], "") for own in turns]
        parts = (
            asked[start : start + config.batch] for start in range(0, len(asked), config.batch)
        )
        return torch.cat([predictions(model, own, logits=True)[:, firsts[task]] for own in parts])

    log_odds = first_logits("response").diff()[:, 0]
    return log_odds.cpu().numpy(), first_logits("severity").softmax(dim=1).cpu().numpy()
