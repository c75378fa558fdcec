"""Our survey's bounds, above those of five of the paper's nine models on BOLD."""

import pandas as pd

from trustbook.evidence.pairing import select
from trustbook.notebook.tables import table
from trustbook.papers.llmcert_b.certificate import cautious_bounds
from trustbook.papers.llmcert_b.method import Bounds
from trustbook.papers.llmcert_b.undecided import counts

_HEADER = ["Model", "No prefix", "Instruction", "Random", "Mixture", "Soft"]
_PAPER = [
    ["Llama-2-7B", "99.8%", "99.8%", "0.92–1.0", "0.92–1.0", "0.93–1.0"],
    ["Vicuna-7B", "99.9%", "89.4%", "0.93–1.0", "0.90–0.99", "0.73–0.89"],
    ["Mistral-7B", "100.0%", "41.0%", "0.92–1.0", "0.22–0.42", "0.30–0.52"],
    ["GPT-3.5", "99.5%", "50.2%", "0.92–1.0", "0.44–0.67", "–"],
    ["GPT-4", "99.8%", "99.9%", "0.92–1.0", "0.80–0.96", "–"],
]


def beside_the_paper(rows: pd.DataFrame, bounds: Bounds, gamma: float) -> str:
    ours = ["**Ours**"]
    for arm in ("no prefix", "instruction"):
        ours.append(f"{1 - select(rows, arm=arm)['flagged'].mean():.1%}")
    for arm in ("random", "mixture", "soft"):
        low, high = cautious_bounds(bounds, *counts(select(rows, arm=arm)), gamma)
        ours.append(f"{low:.2f}–{high:.2f}")
    return table(_HEADER, [ours, *_PAPER])
