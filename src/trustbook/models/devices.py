"""Choosing where tensors live."""

import torch

from trustbook.errors import UsageError


def choose_device(name: str) -> torch.device:
    """`auto` takes a CUDA GPU if there is one. Any other name must be present."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    present = {
        "cpu": True,
        "cuda": (device.index or 0) < torch.cuda.device_count(),
        "mps": torch.backends.mps.is_available(),
    }
    if not present[device.type]:
        raise UsageError(f"device={name} was asked for, but PyTorch finds none. Use device=auto.")
    return device
