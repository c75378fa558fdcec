"""Where the notebooks and the book's sources are, in a checkout and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def checkout() -> Path | None:
    """The repository that this package is being imported from, if there is one."""
    root = PACKAGE.parents[1]
    return root if PACKAGE.parent.name == "src" and (root / "_toc.yml").is_file() else None


def notebooks() -> Path:
    root = checkout()
    return root / "notebooks" if root else PACKAGE / "_notebooks"
