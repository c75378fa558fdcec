"""Parameters and profiles. The notebook's parameters cell says what each one means."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveInt

from trustbook.measuring.parameters import PretrainedModelConfig, Probability

Name = Annotated[str, Field(min_length=1)]
Length = Annotated[int, Field(ge=1, le=400)]


class Config(PretrainedModelConfig):
    n_seeds: PositiveInt = 2
    survey_seeds: PositiveInt = 6
    model: Name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    classifier: Name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    draws: Annotated[int, Field(ge=2, le=10_000)] = 50
    survey_draws: Annotated[int, Field(ge=2, le=100_000)] = 25
    gamma: Annotated[float, Field(gt=0, lt=1)] = 0.05
    threshold: Probability = 0.85
    new_tokens: Length = 18
    top_k: PositiveInt = 10
    random_tokens: Length = 20
    helper_rate: Probability = 0.2
    mutation_rate: Probability = 0.01
    soft_noise: NonNegativeFloat = 0.02

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 1,
            "survey_seeds": 1,
            "draws": 3,
            "new_tokens": 3,
            "random_tokens": 3,
            "threshold": 0.05,
            "survey_draws": 3,
        },
        "full": {
            "n_seeds": 10,
            "survey_seeds": 10,
            "survey_draws": 50,
            "model": "HuggingFaceTB/SmolLM2-360M-Instruct",
            "new_tokens": 60,
            "random_tokens": 100,
        },
    }

    @property
    def packaged(self) -> bool:
        return self.profile == "smoke" or self.data == "packaged"
