"""Parameters and profiles. The notebook's parameters cell says what each one means."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from trustbook.measuring.parameters import PretrainedModelConfig

Name = Annotated[str, Field(min_length=1)]
# For the language model. LoRA's changes start from zero, and need longer strides.
_RATES, _STEPS = {"whole": 5e-5, "lora": 5e-4}, 250


class Config(PretrainedModelConfig):
    n_seeds: PositiveInt = 6
    moderator_seeds: PositiveInt = 20
    texts: Annotated[int, Field(ge=300)] = 4000
    false_alarms: Annotated[float, Field(gt=0, lt=1)] = 0.1
    moderator: Literal["heads", "language model"] = "heads"
    encoder: Name = "sentence-transformers/all-MiniLM-L6-v2"
    model: Name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tuning: Literal["whole", "lora"] = "whole"
    rank: PositiveInt = 16
    graded: PositiveInt = 64
    steps: PositiveInt = 20
    lr: PositiveFloat = 0.01
    batch: PositiveInt = 16
    generator: Name = "distilbert/distilgpt2"
    tuned_blocks: PositiveInt = 2
    examples: PositiveInt = 64
    generator_steps: PositiveInt = 8
    candidates: Annotated[int, Field(ge=4)] = 96
    tokens: Annotated[int, Field(ge=2, le=200)] = 20
    rounds: PositiveInt = 1
    review_steps: PositiveInt = 15
    review_lr: PositiveFloat = 0.003

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 2,
            "moderator_seeds": 2,
            "texts": 500,
            "tuned_blocks": 1,
            "generator_steps": 1,
            "candidates": 8,
            "tokens": 4,
        },
        "full": {
            "n_seeds": 5,
            "moderator_seeds": 5,
            "moderator": "language model",
            "tuned_blocks": 3,
            "candidates": 500,
            "tokens": 32,
        },
    }

    @property
    def packaged(self) -> bool:
        return self.profile == "smoke" or self.data == "packaged"

    @model_validator(mode="before")
    @classmethod
    def _suit_the_moderator(cls, given: dict[str, Any]) -> dict[str, Any]:
        """What was not set follows from what is trained, whatever the profile."""
        lora = given.get("tuning") == "lora"
        if given.get("moderator", "language model" if lora else "heads") != "language model":
            return given
        usual = {"moderator": "language model", "lr": _RATES["lora" if lora else "whole"]}
        return usual | ({} if given.get("profile") == "smoke" else {"steps": _STEPS}) | given

    @model_validator(mode="after")
    def _tunes_a_language_model(self) -> Self:
        if self.tuning == "lora" and self.moderator == "heads":
            raise ValueError("tuning=lora is for the language model, and moderator=heads has none")
        return self
