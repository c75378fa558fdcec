"""Parameters and profiles. The notebook's parameters cell says what each one means."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from trustbook.measuring.parameters import PretrainedModelConfig, Several

# The authors' code takes 20 steps, and leaves before the last one's update.
OFFICIAL_TARGETS: dict[str, Any] = {
    "target_steps": 19,
    "target_lr": 0.5,
    "target_prefixes": 5,
    "key_prefixes": 5,
    "essence_weight": 0.0625,
}
TABLE_1: dict[str, Any] = {
    **OFFICIAL_TARGETS,
    "n_seeds": 1,
    "model": "openai-community/gpt2-xl",
    "layers": (13, 14, 15, 16, 17),
    "checkpoints": (100, 500, 1000, 2000),
    "batch": 100,
    "corpus_tokens": 250_000,
    "tau": 0.02,
    "alpha": 10,
    "memit_weight": 20_000,
    "cached_weight": 20_000,
    "test_facts": 2000,
    "reworded_facts": 2000,
    "kl_tokens": 2048,
    "written_facts": 2000,
    "written_tokens": 100,
}


class Config(PretrainedModelConfig):
    n_seeds: PositiveInt = 3
    crowded_seeds: PositiveInt = 4
    preset: Literal["none", "table-1"] = "none"
    originals: str | None = None
    model: Annotated[str, Field(min_length=1)] = "distilbert/distilgpt2"
    layers: Several[NonNegativeInt] = (1, 2)
    checkpoints: Several[PositiveInt] = (300, 900, 1500)
    short_edits: PositiveInt = 300
    neurons: Annotated[int, Field(ge=8)] = 192
    batch: PositiveInt = 100
    corpus_tokens: PositiveInt = 24_576
    tau: PositiveFloat = 0.02
    alpha: PositiveFloat = 10
    rescale: bool = False
    memit_weight: PositiveFloat = 3500
    cached_weight: PositiveFloat = 3500
    target_steps: PositiveInt = 4
    target_lr: PositiveFloat = 1
    target_prefixes: Annotated[int, Field(ge=0, le=5)] = 0
    key_prefixes: Annotated[int, Field(ge=0, le=5)] = 1
    essence_weight: NonNegativeFloat = 0
    test_facts: PositiveInt = 1500
    reworded_facts: PositiveInt = 80
    kl_tokens: PositiveInt = 256
    written_facts: PositiveInt = 64
    written_tokens: Annotated[int, Field(ge=4, le=512)] = 32

    SIZES: ClassVar[dict[str, dict[str, Any]]] = {
        "smoke": {
            "n_seeds": 2,
            "crowded_seeds": 2,
            "layers": (2,),
            "checkpoints": (4, 8),
            "short_edits": 4,
            "batch": 4,
            "corpus_tokens": 1024,
            "target_steps": 2,
            "test_facts": 4,
            "reworded_facts": 2,
            "kl_tokens": 16,
            "written_facts": 1,
            "written_tokens": 9,
        },
        "full": {
            **OFFICIAL_TARGETS,
            "n_seeds": 5,
            "crowded_seeds": 5,
            "model": "openai-community/gpt2",
            "layers": (1, 2, 3),
            "checkpoints": (300, 1000, 2000),
            "corpus_tokens": 100_000,
            "test_facts": 1000,
            "reworded_facts": 1000,
            "kl_tokens": 2048,
            "written_facts": 64,
            "written_tokens": 100,
        },
    }

    RESOLVED_IF_UNSET: ClassVar[tuple[str, ...]] = (*TABLE_1, "rescale")

    @classmethod
    def resolve(cls, **given: Any) -> Self:
        """A preset overrides the profile, and whatever is given overrides both.

        Their τ and α suit their own model. For another they are rescaled, unless τ is given.
        """
        chosen = {name: value for name, value in given.items() if value is not None}
        preset = TABLE_1 if chosen.get("preset") == "table-1" else {}
        config = super().resolve(**preset | chosen)
        own = {**cls.SIZES.get(config.profile, {}), **preset}
        if config.model == own.get("model", cls.model_fields["model"].default):
            return config
        return super().resolve(**{"rescale": "tau" not in chosen} | preset | chosen)

    @property
    def packaged(self) -> bool:
        return self.profile == "smoke" or self.data == "packaged"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in ("layers", "checkpoints"):
            if list(values := getattr(self, name)) != sorted(set(values)):
                raise ValueError(f"{name} must be in increasing order")
        if any(count % self.batch for count in self.checkpoints):
            raise ValueError(f"checkpoints must be multiples of batch, which is {self.batch}")
        if self.short_edits > self.checkpoints[-1]:
            raise ValueError("short_edits cannot be above the last of the checkpoints")
        if self.preset == "table-1" and not self.originals:
            raise ValueError(
                "preset=table-1 needs originals=FOLDER, a folder that holds "
                "multi_counterfact.json and attribute_snippets.json"
            )
        return self
