"""What this chapter's outputs say of a reader's scans."""

from trustbook.notebook.terms import Terms
from trustbook.papers.concretizer.own_data import Places


def terms(places: Places, name: str) -> Terms:
    return {"pictured": f"a held-out scan from {name}"}
