"""What the book changes in every page that the theme makes."""

from typing import Any

from docutils import nodes

_FEWEST_TO_STACK = 4  # columns, which a phone cannot set side by side if they hold sentences
_SENTENCE = 40  # characters


def label_cells(app: Any, doctree: nodes.document, docname: str) -> None:
    """On a phone, a wide table's rows become blocks, so each cell must name its own column."""
    for table in doctree.findall(nodes.table):
        header, *rows = table.findall(nodes.row)
        cells = [own for row in rows for own in row.children]
        has_verdicts = any('class="verdict' in own.astext() for own in cells)
        is_wordy = any(len(own.astext()) > _SENTENCE for own in cells)
        if not (has_verdicts or (is_wordy and len(header) >= _FEWEST_TO_STACK)):
            continue
        table["classes"].append("stacks")
        for row in rows:
            for heading, cell in zip(header.children, row.children, strict=True):
                if heading.astext() and cell.astext():
                    words = [own.deepcopy() for own in heading.children[0].children]
                    cell.children[0].insert(0, nodes.inline("", "", *words, classes=["column"]))


def drop_thebe(app: Any, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """Jupyter Book adds its scripts twice, which is an error, although we do not use it."""
    context["script_files"][:] = [
        own
        for own in context["script_files"]
        if "thebe" not in f"{own.filename}{own.attributes.get('body')}"
    ]
