"""What all seeds share. Nothing here may depend on a seed."""

from dataclasses import dataclass

import torch
from sklearn.datasets import load_digits
from torch import Tensor

from trustbook.measuring.experiment import Prepared
from trustbook.papers.new_chapter.config import Config


@dataclass(frozen=True, kw_only=True)
class Inputs(Prepared[Config]):
    x: Tensor
    y: Tensor


def prepare(config: Config, device: torch.device) -> Inputs:
    digits = load_digits()
    x, y = torch.tensor(digits.data / 16, dtype=torch.float32), torch.tensor(digits.target).long()
    return Inputs(config=config, device=device, x=x.to(device), y=y.to(device))
