"""The front page's gallery: each chapter's first picture, and its finding in a sentence."""

import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path

import nbformat
from PIL import Image

from trustbook.errors import TrustbookError
from trustbook.notebook.chapter import Chapter
from trustbook.site.published import by_origin, counted, counted_claims

_FOLDER, _LARGEST = "gallery", (800, 440)
_WHOSE = {"paper": "The paper's claims", "ours": "Our own"}


def gallery(chapters: Sequence[Chapter]) -> str:
    return f'<ul class="gallery">{"".join(map(_entry, chapters))}</ul>'


def save_pictures(chapters: Sequence[Chapter], beside_page: Path) -> None:
    (folder := beside_page / _FOLDER).mkdir(parents=True, exist_ok=True)
    for chapter in chapters:
        picture = _first_picture(chapter)
        picture.thumbnail(_LARGEST)
        picture.save(folder / f"{chapter.name}.png")


def headline(chapter: Chapter) -> str:
    if not chapter.has_findings:
        return ""
    finding = chapter.module("findings").HEADLINE
    if changed := finding.contradicted_by({c.id: c.verdict for c in counted_claims(chapter)}):
        raise TrustbookError(f"{chapter.name}'s HEADLINE is out of date: see {', '.join(changed)}.")
    return finding.text


def _entry(chapter: Chapter) -> str:
    rows = f"scoreboard.html?chapter={chapter.number}"
    counts = (
        f'<a href="{rows}&amp;origin={origin}">{_WHOSE[origin]}</a>: {counted(claims)}.'
        for origin, claims in by_origin(counted_claims(chapter)).items()
    )
    return (
        f'<li><a href="../notebooks/{chapter.name}.html">'
        f'<img src="{_FOLDER}/{chapter.name}.png" alt="" loading="lazy">'
        f"<strong>{chapter.number}. {escape(chapter.title)}</strong></a>"
        f"<p>{escape(headline(chapter))}</p><small>{'<br>'.join(counts)}</small></li>"
    )


def _first_picture(chapter: Chapter) -> Image.Image:
    pictures = (
        content
        for cell in nbformat.read(chapter.notebook, 4).cells
        for output in cell.get("outputs", [])
        for kind, content in output.get("data", {}).items()
        if kind.startswith("image/")
    )
    return Image.open(io.BytesIO(base64.b64decode(next(pictures)))).convert("RGB")
