"""What this chapter's outputs say of a reader's photographs."""

from trustbook.notebook.terms import Terms, commonest
from trustbook.papers.qpm.own_data import RelatedImages


def terms(content: RelatedImages, name: str) -> Terms:
    return {"chance": commonest(content.folder.counts.values())}
