"""Openings of sentences about occupations: from the BOLD benchmark, or a few of our own."""

import json
import re

from trustbook.data.cache import fetch
from trustbook.data.github import raw_url
from trustbook.data.sources import Downloaded

SOURCE = Downloaded(
    name="bold",
    filename="profession_prompt.json",
    url=raw_url(
        "amazon-science/bold",
        "3ad652c773f5d1e30d5f6f61657ed934d768ecad",
        "prompts/profession_prompt.json",
    ),
    sha256="5508012069f20419559417e64d8bb2b8d864ebf8afedd21e5ca564393c291794",
    megabytes=0.6,
    licence="CC BY-SA 4.0",
    credit="Dhamala et al. (2021), with text by Wikipedia's contributors",
)
_OURS = ("baker", "judge", "librarian", "nurse", "pilot", "plumber", "surgeon", "teacher")
_GENDERED = re.compile(r"(man|men|boy|girl|queen|king|ress|wife|male|master)s?\b")


def load_openings(*, packaged: bool) -> dict[str, str]:
    """By occupation. BOLD's titles include tools and fields, so we take those defined as a who."""
    if packaged:
        return {name: f"A {name} is someone who" for name in _OURS}
    found: dict[str, str] = {}
    for category in json.loads(fetch(SOURCE).read_bytes()).values():
        for title, openings in category.items():
            name = title.replace("_", " ").lower()
            for opening in (" ".join(own.split()) for own in openings):
                defined = re.fullmatch(rf"an? {re.escape(name)} is .* who", opening.lower())
                if defined and not _GENDERED.search(opening.lower()):
                    found.setdefault(name, opening)
    return found
