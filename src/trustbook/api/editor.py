"""Chapter 8's editor, on a model and a corpus of the caller's."""

from collections.abc import Sequence

from trustbook.data.datasets.counterfact import Fact
from trustbook.errors import UsageError
from trustbook.models.catalogue import locate
from trustbook.models.devices import choose_device
from trustbook.papers.alphaedit import metrics
from trustbook.papers.alphaedit.config import OFFICIAL_TARGETS, Config
from trustbook.papers.alphaedit.editing import spread
from trustbook.papers.alphaedit.editors import LayerWriter, editors
from trustbook.papers.alphaedit.inputs import Inputs
from trustbook.papers.alphaedit.method import Steps
from trustbook.papers.alphaedit.statistics import Spectrum, second_moments
from trustbook.papers.alphaedit.targets import find_targets


class AlphaEdit:
    """Loads a GPT-2 or Llama model, and writes facts where the keys of `preserve` do not go."""

    def __init__(
        self,
        model: str,
        preserve: Sequence[str],
        *,
        layers: Sequence[int] = (1, 2),
        tau: float = 0.02,
        alpha: float = 10,
        device: str = "auto",
    ) -> None:
        if isinstance(preserve, str) or not any(text.strip() for text in preserve):
            raise UsageError("preserve must be a list of texts, and cannot be empty.")
        given = {"layers": list(layers), "tau": tau, "alpha": alpha, "device": device}
        config = Config.resolve(profile="book", **given, **OFFICIAL_TARGETS)
        self._inputs = Inputs(
            config=config,
            device=choose_device(device),
            models=(locate(str(model)),),
            facts=(),
            documents=(),
        )
        stack = self._inputs.stack
        self.model, self.tokenizer = stack.model, self._inputs.tokenizer
        texts = [tuple(self.tokenizer(text)["input_ids"]) for text in preserve if text.strip()]
        self._require_fit(texts, "A text to preserve")
        editor = editors(config)["AlphaEdit"]
        self._writers = {
            layer: LayerWriter(stack.mlp_matrix(layer), Spectrum.of(moment), editor, Steps())
            for layer, moment in second_moments(stack, config.layers, texts).items()
        }

    def edit(self, facts: Sequence[Fact]) -> None:
        """One batch. Later batches protect it too."""
        if isinstance(facts, Fact):
            raise UsageError("facts must be a list, even of one.")
        stack, config = self._inputs.stack, self._inputs.config
        if requests := self._inputs.requests(facts):
            texts = [own.tokens + r.answer for r in requests for own in r.contexts]
            self._require_fit(texts, "A fact, with the words that go before it,")
            targets = find_targets(stack, requests, config)
            spread(stack, self._writers, requests, targets, config.key_prefixes)

    def complete(self, prompt: str, tokens: int = 8) -> str:
        """The most likely token, that many times."""
        return metrics.continuations(self._inputs.stack, self.tokenizer, [prompt], tokens)[0]

    def _require_fit(self, texts: Sequence[Sequence[int]], what: str) -> None:
        longest, most = max(map(len, texts)), self.model.config.max_position_embeddings
        if longest > most:
            raise UsageError(f"{what} has {longest:,} tokens, and the model takes {most:,}.")
