"""What this chapter's outputs say of a reader's images."""

from trustbook.data.formats.images import ImageFolder
from trustbook.notebook.terms import Terms, commonest


def terms(folder: ImageFolder, name: str) -> Terms:
    return {"chance": commonest(folder.counts.values())}
