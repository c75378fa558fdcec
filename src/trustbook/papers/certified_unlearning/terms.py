"""What this chapter's outputs say of a reader's table or images."""

from trustbook.data.formats.images import ImageFolder
from trustbook.notebook.terms import Terms, commonest
from trustbook.papers.certified_unlearning.own_data import Content


def terms(content: Content, name: str) -> Terms:
    if isinstance(content, ImageFolder):
        return {"chance": commonest(content.counts.values())}
    return {"table": name}
