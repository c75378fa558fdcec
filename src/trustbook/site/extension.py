"""A Sphinx extension that fills in the markers in the book's pages.

They are `<!-- generated: NAME [FIRST-LAST] -->` and `<!-- verdict: SLUG--CLAIM -->`.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trustbook.notebook.chapter import Chapter
from trustbook.papers import chapters
from trustbook.site import (
    chapter_pages,
    claim_links,
    every_page,
    gallery,
    links,
    pages,
    scoreboard,
    totals,
)
from trustbook.site.release import current_release
from trustbook.site.tried import tried

_MARKER = re.compile(r"<!-- generated: (\w+)(?: (\d+)-(\d+))? -->")
_VERDICT = re.compile(r"<!-- verdict: (\S+) -->")
_FROM_RESULTS: dict[str, Callable[[Any], str]] = {
    "scoreboard": scoreboard.scoreboard,
    "gallery": gallery.gallery,
    "tally": pages.tally,
    "compute": pages.compute,
    "times": pages.times,
    "papers": pages.papers,
    "hardware": pages.hardware,
    "datasets": lambda chapters: pages.datasets(),
    "kinds": totals.kinds,
    "agreement": totals.agreement,
    "changes": totals.changes,
    "surprises": totals.surprises,
}
_FROM_RELEASE = {"colab": links.colab, "citation": links.citation, "correction": links.correction}


def _in_book(app: Any) -> list[Chapter]:
    return [own for own in chapters() if f"notebooks/{own.name}" in app.env.found_docs]


def _add_files(app: Any, page: str, *_: Any) -> None:
    (folder := Path(app.outdir, "book")).mkdir(exist_ok=True)
    if page == "book/welcome":
        gallery.save_pictures(_in_book(app), folder)
    elif page == "book/scoreboard":
        app.add_js_file("scoreboard.js")
        (folder / scoreboard.CSV_FILE).write_bytes(scoreboard.as_csv(_in_book(app)))


def _fill_in(app: Any, docname: str, source: list[str]) -> None:
    in_book = _in_book(app)

    def generate(marker: re.Match[str]) -> str:
        name, first, last = marker.groups()
        if name in _FROM_RELEASE:
            return _FROM_RELEASE[name](current_release())
        if name == "tried":
            return tried(in_book, Path(app.srcdir, "book", "reports"))
        chosen = [c for c in in_book if not first or int(first) <= c.number <= int(last)]
        return _FROM_RESULTS[name](chosen)

    source[0] = _MARKER.sub(generate, source[0])
    source[0] = _VERDICT.sub(lambda marker: pages.verdict(in_book, marker[1]), source[0])


def setup(app: Any) -> dict[str, bool]:
    app.connect("source-read", _fill_in)
    app.connect("doctree-read", chapter_pages.keep_stills)
    app.connect("doctree-resolved", chapter_pages.link_named_pages)
    app.connect("doctree-resolved", chapter_pages.open_pictures_larger)
    app.connect("doctree-resolved", claim_links.anchor_claims)
    app.connect("doctree-resolved", every_page.label_cells)
    app.connect("html-page-context", chapter_pages.add_plotly)
    app.connect("html-page-context", every_page.drop_thebe)
    app.connect("html-page-context", _add_files)
    return {"parallel_read_safe": True}
