"""Chapter 15, on all of its rows, with shorter fits."""

from pathlib import Path
from unittest import mock

from benchmarks.gpu.plan import Part, varying
from trustbook.papers.exoc import causal_model
from trustbook.papers.exoc.config import Config


def parts(full: Config, folder: Path) -> list[Part]:
    return [
        Part(
            ["first_look", "unaware_gap", "control_term", "law", "simulated", "adult"],
            [varying(full, steps=(1, 81), claire_steps=(5, 10))],
            stand_ins="inference that takes every Newton step",
            patches=[mock.patch.object(causal_model, "SETTLED", 0)],
        ),
        Part(["authors_schedule"], [varying(full, authors_steps=(4, 84))]),
    ]
