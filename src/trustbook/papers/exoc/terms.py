"""What this chapter's outputs say of a reader's table."""

from trustbook.data.formats.measurements import Measurements
from trustbook.notebook.terms import Terms


def terms(table: Measurements, name: str) -> Terms:
    assert table.groups is not None
    *others, last = (f"“{group}”" for group in sorted(map(str, table.groups.unique())))
    by_size = table.groups.value_counts().index
    return {
        "table": name,
        "people": f"rows of {name}",
        "group": "the group",
        **dict(zip(("first", "second", "third"), map(str, by_size), strict=False)),
        "groups": f"the groups {', '.join(others)} and {last}",
    }
