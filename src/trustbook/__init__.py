"""Trust, but Rerun: the code behind the book."""

__version__ = "0.1.0"
