"""What this chapter's outputs say of a reader's texts."""

import numpy as np
from scipy.stats import entropy

from trustbook.notebook.terms import Terms
from trustbook.papers.rope.scratch import characters


def terms(parts: list[str], name: str) -> Terms:
    """The loss of a model that sees one character, from counting pairs."""
    text = characters(parts).astype(int)
    pairs, singles = np.bincount(256 * text[:-1] + text[1:]), np.bincount(text[:-1])
    return {"bigram_loss": float(entropy(pairs) - entropy(singles))}
