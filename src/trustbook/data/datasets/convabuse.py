"""Real messages to chatbots, rated for abuse. They are for classifying: never print them."""

import numpy as np
import pandas as pd

from trustbook.data.cache import fetch
from trustbook.data.github import raw_url
from trustbook.data.sources import Downloaded

SOURCE = Downloaded(
    name="convabuse",
    filename="ConvAbuseEMNLPfull.csv",
    url=raw_url(
        "amandacurry/convabuse",
        "c0a9469f48956e868276c605d499010ea3c7c0d0",
        "1_full/ConvAbuseEMNLPfull.csv",
    ),
    sha256="c054ed30375651cd234930eada705fee6fcad79f86bdca45c1e557284b6b1af4",
    megabytes=2.5,
    licence="CC BY 4.0",
    credit="Amanda Cercas Curry, Gavin Abercrombie and Verena Rieser (2021)",
)
_RATINGS = [f"is_abuse.{rating}" for rating in (1, 0, -1, -2, -3)]
_KINDS = ("ableism", "homophobic", "racist", "sexist", "sex_harassment", "transphobic")
_LEFT_OUT = [*(f"type.{kind}" for kind in _KINDS), "target.generalised"]


def load_messages() -> pd.DataFrame:
    """Columns `query` (the bot's turn), `text`, `group` (the conversation) and `level`, 0 to 3.

    A message is left out if any rater found it sexual, or aimed at a group of people.
    """
    table = pd.read_csv(fetch(SOURCE), keep_default_na=False)
    messages = (
        table.assign(
            text=table["user"].str.lower().str.split().str.join(" "),
            rating=table[_RATINGS].to_numpy() @ np.arange(len(_RATINGS)),
            left_out=table[_LEFT_OUT].any(axis=1),
        )
        .groupby("text", sort=False, as_index=False)
        .agg(
            query=("agent", "first"),
            group=("conv_id", "first"),
            rating=("rating", "mean"),
            left_out=("left_out", "any"),
        )
    )
    kept = messages[(messages["text"] != "") & ~messages["left_out"]].reset_index(drop=True)
    levels = np.floor(kept["rating"] + 0.5).clip(upper=3).astype(int)
    return kept[["query", "text", "group"]].assign(level=levels)
