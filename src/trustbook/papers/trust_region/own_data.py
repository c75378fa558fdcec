"""This chapter on a reader's preference pairs."""

from trustbook.measuring.alignment.own_pairs import USE, OnOwnPairs, fit, prepare, read
from trustbook.papers.trust_region import config

__all__ = ["USE", "Config", "fit", "prepare", "read"]


class Config(OnOwnPairs, config.Config):  # type: ignore[misc]
    pass
