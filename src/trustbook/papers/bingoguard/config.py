"""Parameters and profiles. The notebook's parameters cell says what each one means."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from trustbook.measuring.parameters import ChapterConfig

Name = Annotated[str, Field(min_length=1)]


class Config(ChapterConfig):
    n_seeds: PositiveInt = 6
    moderator_seeds: PositiveInt = 20
    texts: Annotated[int, Field(ge=300)] = 4000
    false_alarms: Annotated[float, Field(gt=0, lt=1)] = 0.1
    moderator: Literal["heads", "language model"] = "heads"
    encoder: Name = "sentence-transformers/all-MiniLM-L6-v2"
    model: Name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    steps: PositiveInt = 22
    lr: PositiveFloat = 3e-3
    batch: PositiveInt = 16
    generator: Name = "distilbert/distilgpt2"
    tuned_blocks: PositiveInt = 2
    examples: PositiveInt = 64
    generator_steps: PositiveInt = 16
    candidates: Annotated[int, Field(ge=4)] = 128
    tokens: Annotated[int, Field(ge=2, le=200)] = 20
    rounds: PositiveInt = 2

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
            "n_seeds": 3,
            "moderator_seeds": 3,
            "moderator": "language model",
            "steps": 250,
            "lr": 5e-5,
            "tuned_blocks": 3,
            "candidates": 500,
            "tokens": 32,
        },
    }

    @property
    def packaged(self) -> bool:
        return self.profile == "smoke" or self.data == "packaged"
