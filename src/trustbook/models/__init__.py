"""Devices, pinned pretrained models and small networks."""
