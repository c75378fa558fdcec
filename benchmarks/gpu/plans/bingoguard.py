"""Chapter 14: the language moderator's training and testing, and then the generators."""

from pathlib import Path

import pandas as pd

from benchmarks.gpu.plan import Dimension, Part, fewer_blocks, varying
from trustbook.data.datasets.convabuse import load_messages
from trustbook.papers.bingoguard.config import Config

MODERATING = ("first_look", "mixtures", "moderators")
OTHERS = ("answer_only", "rated_candidates", "level_mix", "generation", "committee", "filtering")
_PASSES = 2  # the whole model takes a batch in about so many, where a few of its blocks take one
_STEPS = (2, 6)  # the first holds no state of the optimiser yet
_ROWS, _LONGER_THAN = (81, 102), 0.8


def parts(full: Config, folder: Path) -> list[Part]:
    small, large = (
        {"steps": steps, "data": _even_messages(folder / f"{rows}.csv", rows)}
        for steps, rows in zip(_STEPS, _ROWS, strict=True)
    )
    # That takes the rows past the number of real messages too.
    reach = (_PASSES * full.steps - _STEPS[0]) / (_STEPS[1] - _STEPS[0])
    writing = varying(full, generator_steps=(1, 2), candidates=(8, 24), texts=(300, 420))
    return [
        Part(
            MODERATING,
            [fewer_blocks(full, folder), Dimension(small, large, reach)],
            {"batch": full.batch // _PASSES},
            "copies of an exchange that is longer than four in five",
        ),
        Part(OTHERS, [writing], {"moderator": "heads"}),
    ]


def _even_messages(file: Path, rows: int) -> str:
    """Of one length, so that a few steps cost what any others would."""
    messages = load_messages()
    order = (messages["query"] + messages["text"]).str.len().argsort().to_numpy()
    query, text = messages.iloc[order[int(_LONGER_THAN * len(order))]][["query", "text"]]
    table = pd.DataFrame({"query": query, "text": [f"{text} {i:03}" for i in range(rows)]})
    table.assign(level=table.index % (messages["level"].max() + 1)).to_csv(file, index=False)
    return str(file)
