"""The commit at which each model of the book is loaded."""

import tomllib
from pathlib import Path

PINNED = tomllib.loads(Path(__file__).with_name("pinned.toml").read_text(encoding="utf-8"))
