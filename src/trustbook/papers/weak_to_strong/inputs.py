"""The texts and the learners that all of this chapter's seeds share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar, get_args

import torch
from transformers import AutoModel, AutoModelForCausalLM

from trustbook.data.datasets import rated_sentences
from trustbook.data.datasets.preferences import (
    HARMLESS_DIALOGUES,
    HELPFUL_DIALOGUES,
    Preference,
    load_preferences,
)
from trustbook.data.datasets.short_reviews import load_short_reviews
from trustbook.data.record import DataRecord
from trustbook.measuring.alignment.corpus import REVIEW_WORDS, dialogue_pairs
from trustbook.measuring.alignment.tunings import model_tuning, require_tunable
from trustbook.measuring.experiment import Prepared
from trustbook.measuring.precision import precision_of
from trustbook.models.catalogue import locate
from trustbook.models.decoders.responses import Response, tokenise
from trustbook.models.pretrained import load_pretrained
from trustbook.papers.weak_to_strong import linear
from trustbook.papers.weak_to_strong.biased_policies import FrozenCorpus
from trustbook.papers.weak_to_strong.config import Config
from trustbook.papers.weak_to_strong.lessons import Learner
from trustbook.papers.weak_to_strong.splits import Corpus, Dialogues, Reviews
from trustbook.papers.weak_to_strong.supervision_setup import LARGEST, Setting
from trustbook.papers.weak_to_strong.tuned import Kind, PolicyLearner, RewardLearner

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LONGEST_REVIEW = 16  # words
POOL_FACTOR = 2
POLICY_DIRECTIONS = 128  # of the largest policy. More did not help on seeds below 100.

T = TypeVar("T")
TeachersAndStudents = tuple[Mapping[str, Any], Mapping[str, Any]]  # a tuning for each


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    """`models` holds the strong language model, and then the others that the run needs."""

    preferences: Sequence[Sequence[Preference]]  # harmless and helpful, or none

    @classmethod
    def checked(
        cls,
        config: Config,
        device: torch.device,
        data: Sequence[DataRecord],
        preferences: Sequence[Sequence[Preference]],
    ) -> Self:
        """A model that cannot be tuned on these texts is refused here, before any experiment."""
        frozen = config.tuning == "adapter"
        others = [ENCODER] if frozen else [config.middle_model, *config.teacher_models]
        models = tuple(map(locate, [config.model, *others]))
        inputs = cls(
            config=config, device=device, data=tuple(data), models=models, preferences=preferences
        )
        corpus = inputs._corpus(REVIEW_WORDS if frozen else LONGEST_REVIEW)
        for model, tokenizer in inputs._language_models.values():
            require_tunable(config, model, _responses(tokenizer, corpus))
        return inputs

    @cached_property
    def rewards(self) -> Setting:
        config, corpus = self.config, self._corpus(LONGEST_REVIEW)
        if config.tuning != "adapter":
            teachers, students = self._model_tunings(corpus)
            learners = (_each(own, RewardLearner, config) for own in (teachers, students))
            return Setting(corpus, config.pairs, *learners)
        answers = [answer for _, answer in corpus.texts]
        encoder = load_pretrained(self.models[1], AutoModel, self.device, precision_of(self))
        head = linear.encoder_head(*encoder, answers)
        smaller = [linear.narrowed(head, count) for count in config.middle_features]
        return Setting(
            corpus,
            config.pairs,
            {f"{n:,} words": linear.word_counter(answers, n) for n in config.teacher_words},
            self._named_students([*smaller, head]),
        )

    @cached_property
    def policies(self) -> dict[Kind, Setting]:
        config, corpus = self.config, self._corpus(REVIEW_WORDS)
        tunings = self._bias_tunings if config.tuning == "adapter" else self._model_tunings
        both = tunings(corpus)
        return {
            kind: Setting(
                corpus,
                config.policy_pairs,
                *(_each(own, PolicyLearner, kind, config) for own in both),
            )
            for kind in get_args(Kind)
        }

    @cached_property
    def _language_models(self) -> dict[str, tuple[Any, Any]]:
        """Each with its tokenizer, by name."""
        causal = self.models[:1] if self.config.tuning == "adapter" else self.models
        return {
            name: load_pretrained(record, AutoModelForCausalLM, self.device, precision_of(self))
            for name, record in {record.name: record for record in causal}.items()
        }

    @property
    def _strong(self) -> tuple[Any, Any]:
        return self._language_models[self.models[0].name]

    def _named_students(self, smallest_first: Sequence[T]) -> dict[str, T]:
        return dict(zip([*self.config.middle_names, LARGEST], smallest_first, strict=True))

    def _bias_tunings(self, corpus: Corpus) -> TeachersAndStudents:
        config, (model, tokenizer) = self.config, self._strong
        frozen = FrozenCorpus(model, _responses(tokenizer, corpus), tokenizer.eos_token_id)
        sizes = [*config.middle_features, POLICY_DIRECTIONS]
        return (
            {f"{n:,} tokens": frozen.unigram(n) for n in config.teacher_words},
            self._named_students([frozen.steered(count) for count in sizes]),
        )

    def _model_tunings(self, corpus: Corpus) -> TeachersAndStudents:
        loaded = (self._language_models[record.name] for record in self.models)
        strong, middle, *teachers = (
            model_tuning(self.config, model, _responses(tokenizer, corpus), tokenizer.eos_token_id)
            for model, tokenizer in loaded
        )
        names = self.config.teacher_models
        return dict(zip(names, teachers, strict=True)), self._named_students([middle, strong])

    def _corpus(self, words: int) -> Corpus:
        if self.preferences:
            return self._dialogues
        return Reviews(load_short_reviews(words=words).head(self.config.reviews))

    @cached_property
    def _dialogues(self) -> Dialogues:
        config = self.config

        def short(pool: Sequence[Preference], parts: int) -> list[Preference]:
            count = POOL_FACTOR * parts * max(config.pairs, config.policy_pairs)
            return [p for *_, p in dialogue_pairs(self._strong[1], pool, count, config.max_tokens)]

        harmless, helpful = self.preferences
        return Dialogues(short(harmless, 3), short(helpful, 1))


def _each(
    tunings: Mapping[str, Any], learner: Callable[..., Learner], *settings: Any
) -> dict[str, Learner]:
    return {name: learner(tuning, *settings) for name, tuning in tunings.items()}


def _responses(tokenizer: Any, corpus: Corpus) -> list[Response]:
    return [tokenise(tokenizer, prompt, f" {answer}") for prompt, answer in corpus.texts]


def prepare(config: Config, device: torch.device) -> Inputs:
    datasets = (HARMLESS_DIALOGUES, HELPFUL_DIALOGUES) if config.dialogues else ()
    loaded = [load_preferences(dataset) for dataset in datasets]
    data = [record for _, record in loaded] or [rated_sentences.SOURCE.record]
    return Inputs.checked(config, device, data, [pairs for pairs, _ in loaded])
