"""In a chapter's page, each claim gets an anchor at its experiment, and its number links there."""

import re
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import nbformat
from docutils import nodes

from trustbook.evidence.result import ClaimResult
from trustbook.evidence.wording import ORIGINS, evidence_text
from trustbook.notebook.chapter import Chapter
from trustbook.notebook.tables import verdict_badge
from trustbook.papers import chapters
from trustbook.site.published import claim_anchor, counted_claims

_NUMBER = r"\d+\.\d+"
_MENTION = re.compile(rf"([Cc]laims? {_NUMBER}(?:(?:, | and ){_NUMBER})*)")


def anchor_claims(app: Any, doctree: nodes.document, docname: str) -> None:
    chapter = next((own for own in chapters() if docname == f"notebooks/{own.name}"), None)
    if chapter is None:
        return
    claims = {f"{chapter.number}.{n}": own for n, own in enumerate(counted_claims(chapter), 1)}
    anchors = {number: claim_anchor(chapter, claim) for number, claim in claims.items()}
    boxes: dict[str, nodes.Element] = {}
    for text in list(doctree.findall(nodes.Text)):
        words, bold = text.astext(), isinstance(text.parent, nodes.strong)
        if bold and (box := re.match(rf"Claim ({_NUMBER}),", words)):
            boxes.setdefault(box[1], text.parent.parent.parent)
        elif bold and words in anchors and isinstance(text.parent.parent.parent, nodes.entry):
            text.parent.replace(text, list(_linked(words, anchors)))
        elif _MENTION.search(words) and not isinstance(text.parent, nodes.FixedTextElement):
            text.parent.replace(text, list(_mentions_linked(words, anchors)))
    cells = [own for own in doctree.findall(nodes.container) if "cell_index" in own]
    sources = [own.source for own in nbformat.read(chapter.notebook, 4).cells]
    for number, claim in claims.items():
        if number in boxes:
            boxes[number]["ids"].append(anchors[number])
        else:
            index = _cell_of(chapter, claim, sources)
            line = nodes.raw("", _line(number, anchors[number], claim), format="html")
            if cell := next((own for own in cells if own["cell_index"] >= index), None):
                cell.parent.insert(cell.parent.index(cell), line)
            else:
                doctree.append(line)


def _cell_of(chapter: Chapter, claim: ClaimResult, sources: list[str]) -> int:
    """The first whose finding rests on the claim, the one that runs its experiment, or the end."""
    name = next(own.experiment for own in chapter.module("claims").CLAIMS if own.id == claim.id)
    patterns = (f'"{claim.id}": "', rf"run\.experiment\(\s*experiments\.{name}\b")
    found = (i for own in patterns for i, source in enumerate(sources) if re.search(own, source))
    return next(found, len(sources))


def _line(number: str, anchor: str, claim: ClaimResult) -> str:
    """For a claim that has no box. It shows only to a reader who has followed a link to it."""
    return (
        f'<blockquote id="{anchor}" class="when-linked">'
        f"<strong>Claim {number}, {ORIGINS[claim.origin]}.</strong> {escape(claim.statement)} "
        f"The verdict that we count: {verdict_badge(claim)}, {escape(evidence_text(claim))}."
        "</blockquote>"
    )


def _mentions_linked(text: str, anchors: Mapping[str, str]) -> Iterator[nodes.Node]:
    for piece in _MENTION.split(text):
        yield from _linked(piece, anchors if _MENTION.fullmatch(piece) else {})


def _linked(text: str, anchors: Mapping[str, str]) -> Iterator[nodes.Node]:
    for piece in re.split(f"({_NUMBER})", text):
        known = piece in anchors
        yield nodes.reference("", piece, refid=anchors[piece]) if known else nodes.Text(piece)
