"""What this chapter's outputs say of a reader's images or texts."""

from trustbook.data.formats.images import ImageFolder
from trustbook.notebook.terms import Terms, commonest
from trustbook.papers.unlearning_poisons.own_data import Content


def terms(content: Content, name: str) -> Terms:
    if isinstance(content, ImageFolder):
        return {"chance": commonest(content.counts.values())}
    return {"texts": "texts"}
