"""This chapter on a reader's preference pairs."""

from trustbook.measuring.alignment.own_pairs import USE, OnOwnPairs, fit, prepare, read, remarks
from trustbook.papers.trust_region import config

__all__ = ["USE", "Config", "fit", "prepare", "read", "remarks"]


class Config(OnOwnPairs, config.Config):  # type: ignore[misc]
    pass
