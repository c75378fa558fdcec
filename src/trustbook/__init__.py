"""Trust, but Rerun: the code behind the book."""

__version__ = "0.2.0"
