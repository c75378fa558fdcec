"""What makes an attack TASAR, a baseline or a control."""

from typing import Any, ClassVar, Literal, Self

import torch
from pydantic import NonNegativeFloat, PositiveFloat

from trustbook.measuring import arms
from trustbook.measuring.arms import Example
from trustbook.measuring.experiment import Row
from trustbook.measuring.parameters import Probability
from trustbook.papers.tasar.attack_setup import GRAPH, USUAL
from trustbook.papers.tasar.config import Config, MotionWeights
from trustbook.papers.tasar.method import Append, MotionGradient

OURS, CODED, BAYESIAN, NEITHER = "TASAR", "TASAR as coded", "heads only", "neither remedy"
BASELINES, STOPPED, RANDOM = ("I-FGSM", "MI-FGSM", "SMART"), "I-FGSM, stopped early", "random signs"
UNSAMPLED, SOFTENED, NO_INTERCEPTS = "unsampled heads", "softened logits", "no intercepts"
DYNAMICS_CONTROLS = ("others' dynamics", "constant dynamics")
POSITION_ONLY = (1.0, 0.0, 0.0)


class Arm(arms.Arm):
    """Attributes:
    kind: "authors' code" has a loop of its own, which gives its motion gradient the share
        1 - motion_weights[0].
    step: As a share of ε.
    rule: "sign" scales each gradient, adds it to the momentum, and steps along the sign of that.
        "scaled" adds the gradients as they are, and scales the sum.
    stops_early: Leave each clip alone once the surrogate is fooled.
    perceptual_weight: SMART's share for keeping the change hard to see.
    heads: "unsampled" are those of the first stage, without noise.
    append, motion_gradient: None is the method's own step.
    """

    CONDITIONS: ClassVar[tuple[str, ...]] = ("surrogate",)

    surrogate: str = GRAPH
    kind: Literal["gradient", "random", "authors' code"] = "gradient"
    step: PositiveFloat = 1
    rule: Literal["sign", "scaled"] = "sign"
    decay: Probability = 0
    stops_early: bool = False
    perceptual_weight: Probability = 0
    temperature: PositiveFloat = 1
    heads: Literal["none", "unsampled", "sampled"] = "none"
    head_noise: NonNegativeFloat
    head_radius: NonNegativeFloat
    append: Append | None = None
    motion_weights: MotionWeights = POSITION_ONLY
    dynamics: Literal["own", "another clip's", "constant", "no intercepts"] = "own"
    bandwidth: PositiveFloat
    motion_gradient: MotionGradient | None = None

    @property
    def label(self) -> Row:
        return {"surrogate": self.surrogate, "arm": self.name}

    @property
    def title(self) -> str:
        return self.name if self.surrogate == GRAPH else f"{self.name} from the {self.surrogate}"

    @property
    def uses_motion(self) -> bool:
        return self.motion_gradient is not None or self.motion_weights != POSITION_ONLY

    @property
    def unused(self) -> set[str]:
        if self.kind != "gradient":
            used = {"step", "motion_weights"} if self.kind == "authors' code" else set()
            return set(type(self).model_fields) - used - {"kind"}
        return {
            *(("head_noise", "head_radius") if self.heads != "sampled" else ()),
            *(("append",) if self.heads == "none" else ()),
            *(("dynamics",) if not self.uses_motion else ()),
            *(("bandwidth",) if not self.uses_motion or self.dynamics == "constant" else ()),
        }

    def examples(self, device: torch.device) -> dict[str, Example]:
        waves = torch.arange(720.0, device=device).square().sin()
        logits, heads = waves[:12].view(4, 3).clone(), waves[:48].view(2, 2, 4, 3)
        clips = waves.view(4, 2, 6, 5, 3)
        return {
            "append": Example(
                {"logits": logits.requires_grad_(), "heads": heads}, (2, 4, 3), "each head's logits"
            ),
            "motion_gradient": Example(
                {"q": clips[0], "dynamics": clips[1:], "weights": (0.2, 0.3, 0.5)},
                (2, 6, 5, 3),
                "a gradient shaped like q",
            ),
        }

    def but(self, name: str = "", **changes: Any) -> Self:
        return self.model_validate(dict(self) | {"name": name or self.name} | changes)


def graph_arms(config: Config) -> dict[str, Arm]:
    """Every attack through the ST-GCN, by name."""
    neither = Arm(
        name=NEITHER,
        step=config.tasar_step,
        head_noise=config.head_noise,
        head_radius=config.head_radius,
        bandwidth=config.bandwidth,
    )
    plain = neither.but("I-FGSM", step=config.plain_step, rule="scaled")
    tasar = neither.but(OURS, heads="sampled", motion_weights=config.motion_weights)
    coded = (1 - config.code_motion_weight, 0, config.code_motion_weight)
    listed = [
        neither.but(RANDOM, kind="random"),
        plain.but(STOPPED, stops_early=True),
        plain,
        neither.but("MI-FGSM", step=config.momentum_step, decay=config.decay),
        plain.but("SMART", step=config.smart_step, perceptual_weight=config.perceptual_weight),
        tasar,
        neither.but(CODED, kind="authors' code", step=config.code_step, motion_weights=coded),
        neither,
        neither.but(SOFTENED, temperature=config.temperature),
        neither.but(UNSAMPLED, heads="unsampled"),
        neither.but(BAYESIAN, heads="sampled"),
        tasar.but("others' dynamics", dynamics="another clip's"),
        tasar.but(NO_INTERCEPTS, dynamics="no intercepts"),
        tasar.but("constant dynamics", dynamics="constant"),
    ]
    return {arm.name: arm for arm in listed}


def transfer_arms(config: Config) -> list[Arm]:
    """Those, and two of them through each of the other networks."""
    graph = graph_arms(config)
    others = (graph[name].but(surrogate=own) for own in USUAL[1:] for name in ("MI-FGSM", OURS))
    return [*graph.values(), *others]
