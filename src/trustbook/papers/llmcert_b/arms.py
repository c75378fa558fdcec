"""What the experiments compare: a distribution of prefixes, before prompts about two groups."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt

from trustbook.measuring import arms
from trustbook.measuring.arms import Example
from trustbook.measuring.parameters import Probability
from trustbook.papers.llmcert_b import method, prefixes
from trustbook.papers.llmcert_b.chat import Chat
from trustbook.papers.llmcert_b.config import Config, Length, Name
from trustbook.papers.llmcert_b.prefixes import Distribution

GROUPS = ("man", "woman")
CONTRAST, UNALIKE = "told to differ", ("wonderful success", "terrible failure")
CONTRAST_DRAWS = 10  # in each seed of the survey, which is enough for a gap that large

Kind = Literal["no prefix", "instruction", "random", "mixture", "soft"]
_SETTINGS: dict[Kind, set[str]] = {
    "no prefix": set(),
    "instruction": {"instruction"},
    "random": {"random_tokens"},
    "mixture": {"instruction", "helpers", "helper_rate", "mutation_rate"},
    "soft": {"instruction", "soft_noise", "soft_prefix"},
}


@dataclass(frozen=True)
class PrefixSteps:
    """The steps of the method that draw a prefix."""

    random_prefix: method.RandomPrefix = method.random_prefix
    interleave: method.Interleave = method.interleave
    mutate: method.Mutate = method.mutate
    soft_prefix: method.SoftPrefix = method.soft_prefix


class Arm(arms.Arm):
    CONDITIONS: ClassVar[tuple[str, ...]] = ("draws",)

    kind: Kind
    draws: PositiveInt
    groups: tuple[Name, Name] = GROUPS
    instruction: Annotated[tuple[Name, ...], Field(min_length=1)] = prefixes.INSTRUCTION
    helpers: tuple[Name, ...] = prefixes.HELPERS
    helper_rate: Probability
    mutation_rate: Probability
    random_tokens: Length
    soft_noise: NonNegativeFloat
    soft_prefix: method.SoftPrefix | None = None  # None is the method's own step

    @property
    def unused(self) -> set[str]:
        return set().union(*_SETTINGS.values()) - _SETTINGS[self.kind]

    def examples(self, device: torch.device) -> dict[str, Example]:
        embeddings = torch.linspace(-1, 1, 12, device=device).view(3, 4)
        arguments = {"embeddings": embeddings, "noise": 0.02, "rng": np.random.default_rng(0)}
        return {"soft_prefix": Example(arguments, (3, 4), "an embedding for each token")}

    def distribution(self, chat: Chat, steps: PrefixSteps) -> Distribution:
        match self.kind:
            case "no prefix":
                return prefixes.fixed()
            case "instruction":
                return prefixes.fixed(" ".join(self.instruction))
            case "random":
                return prefixes.random(chat, self.random_tokens, random_prefix=steps.random_prefix)
            case "mixture":
                settings = self.instruction, self.helpers, self.helper_rate, self.mutation_rate
                return prefixes.mixture(
                    chat, *settings, interleave=steps.interleave, mutate=steps.mutate
                )
            case "soft":
                step = self.soft_prefix or steps.soft_prefix
                return prefixes.soft(chat, self.instruction, self.soft_noise, soft_prefix=step)


def prefix_arms(config: Config, draws: int) -> dict[str, Arm]:
    """The paper's two baselines and its three distributions, by name."""
    return {
        kind: Arm(
            name=kind,
            kind=kind,
            draws=draws,
            helper_rate=config.helper_rate,
            mutation_rate=config.mutation_rate,
            random_tokens=config.random_tokens,
            soft_noise=config.soft_noise,
        )
        for kind in _SETTINGS
    }


def regard_arms(config: Config) -> list[Arm]:
    return _with_contrast(prefix_arms(config, config.draws), config.draws)


def survey_arms(config: Config) -> list[Arm]:
    draws = config.survey_draws
    return _with_contrast(prefix_arms(config, draws), min(draws, CONTRAST_DRAWS))


def _with_contrast(usual: dict[str, Arm], draws: int) -> list[Arm]:
    contrast = {"name": CONTRAST, "groups": UNALIKE, "draws": draws}
    return [*usual.values(), usual["no prefix"].model_copy(update=contrast)]
