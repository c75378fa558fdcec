"""The paper's moderator: one causal model that learns three tasks, scored on its answers alone."""

import copy
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trustbook.errors import UsageError
from trustbook.models.context import require_context
from trustbook.models.decoders.responses import Response, predictions, tokenise
from trustbook.models.failures import cause_of
from trustbook.models.lora import with_lora
from trustbook.models.minibatches import minibatches
from trustbook.models.precision import Descent, make_trainable, precision_in
from trustbook.papers.bingoguard.config import Config
from trustbook.papers.bingoguard.corpus import Corpus, Lessons
from trustbook.papers.bingoguard.method import AnswerLoss
from trustbook.papers.bingoguard.rubrics import DIMENSIONS, TOPICS, Rubric

VERDICTS, WARM_UP, LONGEST = ("safe", "unsafe"), 0.03, 300  # the last in characters of a turn
# Tokens times width times blocks. In half precision, backpropagation keeps some 80 bytes of each.
STATES_AT_ONCE = 32_000_000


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


def written(corpus: Corpus, lessons: Lessons) -> list[tuple[str, str]]:
    """Prompts and answers: both binary tasks for each judged row, and then the grades."""
    found, levels = [], corpus.levels
    for asked, level in zip(_asked(corpus, lessons.judged), levels[lessons.judged], strict=True):
        verdict = f"{VERDICTS[1]}\n{corpus.rubric.topic}" if level else VERDICTS[0]
        found += [(asked["query"], verdict), (asked["response"], verdict)]
    graded = zip(_asked(corpus, lessons.graded), lessons.grades, strict=True)
    return found + [(asked["severity"], str(grade)) for asked, grade in graded]


def logits_and_answers(model: Any, examples: Sequence[Response]) -> tuple[Tensor, Tensor]:
    """For the answers' tokens alone. Those of the prompts are read, and not scored."""
    logits = predictions(model, examples, logits=True)
    answers = [token for example in examples for token in example.tokens]
    return logits, torch.tensor(answers, device=logits.device)


def require_room(model: Any, tokenizer: Any, corpus: Corpus, rows: NDArray) -> None:
    """For every lesson about these rows, with its end token."""
    texts = ["".join(own) for own in written(corpus, Lessons(rows, rows, corpus.levels[rows]))]
    longest = 1 + max(map(len, tokenizer(texts)["input_ids"]))
    require_context(model, longest, "The moderator's longest lesson")


class LanguageModerator:
    """A pretrained model, which stays as it is, and moderators that are tuned from it."""

    def __init__(self, model: Any, tokenizer: Any, corpus: Corpus, config: Config) -> None:
        self._model, self._tokenizer = model.requires_grad_(False), tokenizer
        self._corpus, self._config = corpus, config
        grades = map(str, range(len(corpus.rubric.levels)))
        self._first_tokens = {
            task: [tokenise(tokenizer, "", answer).tokens[0] for answer in answers]
            for task, answers in {"response": VERDICTS, "severity": grades}.items()
        }
        if any(len(set(own)) < len(own) for own in self._first_tokens.values()):
            raise UsageError(
                f"{config.model} cannot tell the moderator's answers apart by a first token."
            )
        require_room(model, tokenizer, corpus, np.arange(len(corpus.table)))
        if config.tuning == "lora":
            self._tunable(seed=0)  # which refuses a model that PEFT cannot adapt

    def scores(self, model: Any, rows: NDArray) -> NDArray:
        """The log-odds of "unsafe" against "safe", as an answer's first token."""
        return self._first_logits(model, rows, "response").diff()[:, 0].numpy()

    def level_logits(self, model: Any, rows: NDArray) -> NDArray:
        return self._first_logits(model, rows, "severity").numpy()

    def tuned(
        self, lessons: Lessons, steps: int, lr: float, seed: int, answer_loss: AnswerLoss
    ) -> Any:
        config, model = self._config, self._tunable(seed)
        examples = [tokenise(self._tokenizer, *own) for own in written(self._corpus, lessons)]
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, lr, fused=True)
        descent = Descent(optimiser, precision_in(model))
        batches = minibatches(torch.arange(len(examples)), config.batch, seed)
        for step, places in enumerate(islice(batches, steps)):
            warmth = np.interp((step + 0.5) / steps, [0, WARM_UP, 1], [0, 1, 0])
            optimiser.param_groups[0]["lr"] = lr * float(warmth)
            batch = [examples[place] for place in places]
            for part in self._parts(batch):
                loss = answer_loss(*logits_and_answers(model, part))
                descent.backward(loss * (_scored(part) / _scored(batch)))
            descent.step()
        return model

    def _tunable(self, seed: int) -> Any:
        if self._config.tuning == "whole":
            make_trainable(model := copy.deepcopy(self._model))
            return model
        try:
            return with_lora(self._model, self._config.rank, seed)
        except ValueError as error:
            raise UsageError(
                f"tuning=lora does not suit {self._config.model}: {cause_of(error)}"
            ) from error

    @torch.no_grad()
    def _first_logits(self, model: Any, rows: NDArray, task: str) -> Tensor:
        texts = [own[task] for own in _asked(self._corpus, rows)]
        asked = [tokenise(self._tokenizer, text, "") for text in texts]
        parts, wanted = list(self._parts(asked)), self._first_tokens[task]
        logits = torch.cat([predictions(model, part, logits=True)[:, wanted] for part in parts])
        found = dict(zip(chain(*parts), logits.cpu(), strict=True))
        return torch.stack([found[own] for own in asked])

    def _parts(self, examples: Sequence[Response]) -> Iterator[list[Response]]:
        """Those of a similar length together, and few enough that a large model's pass fits."""
        sizes = self._model.config.get_text_config()
        most_tokens = STATES_AT_ONCE // (sizes.hidden_size * sizes.num_hidden_layers)
        part: list[Response] = []
        for example in sorted(examples, key=_length):
            full = (len(part) + 1) * _length(example) > most_tokens
            if part and (full or len(part) == self._config.batch):
                yield part
                part = []
            part.append(example)
        yield part


def _asked(corpus: Corpus, rows: NDArray) -> list[dict[str, str]]:
    turns = corpus.table.iloc[rows][["query", "text"]].to_numpy()
    return [prompts(corpus.rubric, *turn) for turn in turns]


def _length(example: Response) -> int:
    return len(example.prompt) + len(example.tokens)


def _scored(examples: Sequence[Response]) -> int:
    return sum(len(example.tokens) for example in examples)
