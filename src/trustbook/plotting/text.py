"""Text in figures that comes from a reader's files or from a run's numbers."""

import math


def literal(text: object) -> str:
    """Matplotlib would take what lies between two dollar signs for mathematics."""
    return str(text).replace("$", r"\$")


def number(value: float, spec: str, unit: str = "") -> str:
    return f"{value:{spec}}{unit}".replace("-", "−") if math.isfinite(value) else "–"
