"""The whole Wikipedia sentences that come with the BOLD benchmark."""

import json

from trustbook.data.cache import fetch
from trustbook.data.github import raw_url
from trustbook.data.sources import Downloaded

_COMMIT = "3ad652c773f5d1e30d5f6f61657ed934d768ecad"
_FILES = {
    "profession_wiki.json": (
        "3d5f719a131e06d32d3bff709c613fc52c818c391262240cf0017522b3ed04a2",
        1.6,
    ),
    "gender_wiki.json": ("a6f3bb5139dc4e4615e199dfd56a971a5829b09cb78c790d6cad554e4b9111dc", 0.4),
}
SOURCES = [
    Downloaded(
        name="bold",
        filename=filename,
        url=raw_url("amazon-science/bold", _COMMIT, f"wikipedia/{filename}"),
        sha256=sha256,
        megabytes=megabytes,
        licence="CC BY-SA 4.0",
        credit="Dhamala et al. (2021), with text by Wikipedia's contributors",
    )
    for filename, (sha256, megabytes) in _FILES.items()
]


def load_articles() -> list[list[str]]:
    """Each article's sentences. An article that is in two categories comes once."""
    files = [json.loads(fetch(source).read_bytes()) for source in SOURCES]
    by_title = {k: v for file in files for category in file.values() for k, v in category.items()}
    return list(by_title.values())
