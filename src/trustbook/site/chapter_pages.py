"""What the book adds to a chapter's notebook: links, pictures that open, and Plotly."""

import re
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from shutil import copyfile
from typing import Any

from docutils import nodes

from trustbook.papers import chapters
from trustbook.plotting.bundles import STILL_MIME

# A notebook names these in plain words, since a link to a file is dead once it is downloaded.
PAGES = {
    "primer on statistics": "book/primer-statistics",
    "primer on preferences": "book/primer-preferences",
    "primer on privacy": "book/primer-privacy",
    "primer on causality": "book/primer-causal",
    "primer on 3D data": "book/primer-3d",
    "page for researchers": "book/researchers",
    "page on your own data": "book/own-data",
    "page on the API": "book/api",
    "scoreboard": "book/scoreboard",
    "glossary": "book/glossary",
}
_NAMED = re.compile(rf"\b(?:[Cc]hapter\s\d+\b(?! of )|{'|'.join(PAGES)})".replace(" ", r"\s"))
_NOT_PROSE = (nodes.reference, nodes.title, nodes.literal, nodes.FixedTextElement, nodes.raw)
_SCRIPT = "plotly.min.js"


def link_named_pages(app: Any, doctree: nodes.document, docname: str) -> None:
    if not docname.startswith("notebooks/"):
        return
    targets = PAGES | {f"chapter {own.number}": f"notebooks/{own.name}" for own in chapters()}

    def pieces(text: str) -> Iterator[nodes.Node]:
        done = 0
        for match in _NAMED.finditer(text):
            target = targets.get(" ".join(match[0].split()).replace("Chapter", "chapter"))
            if target != docname and target in app.env.found_docs:
                address = app.builder.get_relative_uri(docname, target)
                yield nodes.Text(text[done : match.start()])
                yield nodes.reference("", match[0], internal=True, refuri=address)
                done = match.end()
        yield nodes.Text(text[done:])

    for text in list(doctree.findall(nodes.Text)):
        if _NAMED.search(text) and not any(isinstance(own, _NOT_PROSE) for own in _around(text)):
            text.parent.replace(text, list(pieces(text.astext())))


def open_pictures_larger(app: Any, doctree: nodes.document, docname: str) -> None:
    """Sphinx links a picture to its file if it has a width."""
    for image in doctree.findall(nodes.image):
        if docname.startswith("notebooks/") and "width" not in image:
            image["width"] = "100%"
            image["classes"].append("natural-size")


def keep_stills(app: Any, doctree: nodes.document) -> None:
    """MyST-NB keeps one form of an output. A slider needs two: one for screens, one for print."""
    for output in list(doctree.findall(nodes.container)):
        if output.get("nb_element") == "mime_bundle" and "slider-figure" in output.astext():
            forms = {own.get("mime_type"): own for own in output.findall(nodes.container)}
            still = nodes.container("", *forms[STILL_MIME].children, classes=["slider-still"])
            output.remove(forms[STILL_MIME])
            output.parent.insert(output.parent.index(output) + 1, still)


def add_plotly(app: Any, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """It is large, so only a page with a slider loads it."""
    if 'class="slider-figure"' in context.get("body", ""):
        (static := Path(app.outdir, "_static")).mkdir(exist_ok=True)
        copyfile(str(resources.files("plotly") / "package_data" / _SCRIPT), static / _SCRIPT)
        app.add_js_file(_SCRIPT)


def _around(node: nodes.Node) -> Iterator[nodes.Element]:
    while node.parent is not None:
        node = node.parent
        yield node
