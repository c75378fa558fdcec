"""The combinations of a loss and a reference that the chapter compares."""

from collections.abc import Mapping
from dataclasses import dataclass

from trustbook.measuring.experiment import Row
from trustbook.models.preferences.losses import dpo, ipo, kto
from trustbook.papers.trust_region.config import Config

LOSSES = {"DPO": dpo, "IPO": ipo, "KTO": kto}
MOVING = ("soft", "hard")


@dataclass(frozen=True)
class Arm:
    loss: str
    name: str
    beta: float
    alpha: float = 0.0
    tau: int = 1

    @property
    def label(self) -> Row:
        return {"loss": self.loss, "arm": self.name, "beta": self.beta}


def _arms(config: Config, betas: Mapping[str, tuple[float, float]], tau: int) -> list[Arm]:
    """Each loss with each reference. DPO's fixed reference also tries the other betas."""
    found = []
    for loss, (fixed, moving) in betas.items():
        others = sorted(set(config.betas) - {fixed}) if loss == "DPO" else []
        found += [
            Arm(loss, "fixed", fixed),
            *(Arm(loss, f"fixed, β = {beta:g}", beta) for beta in others),
            Arm(loss, "soft", moving, alpha=config.alpha),
            Arm(loss, "hard", moving, alpha=1.0, tau=tau),
        ]
    return found


def toy_arms(config: Config) -> list[Arm]:
    return _arms(config, dict.fromkeys(LOSSES, (config.beta, config.beta)), config.toy_tau)


def text_arms(config: Config) -> list[Arm]:
    betas = {
        "DPO": (config.beta, config.moving_beta),
        "IPO": (config.ipo_beta, config.moving_ipo_beta),
        "KTO": (config.kto_beta, config.moving_kto_beta),
    }
    return _arms(config, betas, config.tau)
