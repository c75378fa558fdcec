"""What this chapter's outputs say of a reader's table."""

from trustbook.data.formats.measurements import Measurements
from trustbook.notebook.terms import Terms


def terms(table: Measurements, name: str) -> Terms:
    assert table.groups is not None
    *others, last = (f"“{group}”" for group in sorted(map(str, table.groups.unique())))
    return {
        "table": name,
        "people": f"rows of {name}",
        "group": "group",
        "groups": f"the groups {', '.join(others)} and {last}",
    }
