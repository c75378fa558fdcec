"""Facts as (subject, object) pairs of five relations."""

import json

import pandas as pd

from trustbook.data.cache import fetch
from trustbook.data.github import raw_url
from trustbook.data.sources import Downloaded

_COMMIT = "1b9ec3cf2b8368e42bde7e80fcef384312a6ec07"
_CHECKSUMS = {
    "company_hq": "22c86cf64b908db86c73b17add31e59fd6022ac74e500840fcad35bd706a8e4e",
    "landmark_in_country": "58d545ec481a0d22be5f8ce1f50410093349daf002f3e7c1f8ad26c2c1fde581",
    "person_native_language": "ad6f699fbad04cecf45a424713249803921598187c6302dd2a8e20702f4c1928",
    "person_plays_pro_sport": "adfea3a51c0315818a63ec0a421fba45818f3854212f9999910c80eac934165c",
    "product_by_company": "373dac4b5322dc29ca800b8bf38bac78a0d9297e56ee877100733f68e9c3da40",
}
SOURCES = {
    name: Downloaded(
        name="relations",
        filename=f"{name}.json",
        url=raw_url("evandez/relations", _COMMIT, f"data/factual/{name}.json"),
        sha256=sha256,
        megabytes=0.1,
        licence="MIT",
        credit="Hernandez et al. (2024)",
    )
    for name, sha256 in _CHECKSUMS.items()
}


def load_relation(name: str) -> pd.DataFrame:
    """Columns `subject` and `object`."""
    return pd.DataFrame(json.loads(fetch(SOURCES[name]).read_bytes())["samples"])
