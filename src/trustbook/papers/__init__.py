"""One folder per paper. Finding them imports only each folder's `CHAPTER`, and no torch."""

import importlib
import pkgutil

from trustbook.errors import UsageError
from trustbook.notebook.chapter import Chapter


def chapters() -> list[Chapter]:
    """Every chapter that has a notebook, in the book's order."""
    folders = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    found = [importlib.import_module(f"{__name__}.{folder}").CHAPTER for folder in folders]
    return sorted((c for c in found if c.notebook.is_file()), key=lambda c: c.number)


def find_chapter(name: str) -> Chapter:
    """By number, slug or both: `2`, `02`, `syre` or `02-syre`."""
    wanted = name.strip().lower().replace("_", "-").lstrip("0")
    known = chapters()
    for chapter in known:
        if wanted in (str(chapter.number), chapter.slug, chapter.name.lstrip("0")):
            return chapter
    choices = ", ".join(chapter.name for chapter in known)
    raise UsageError(f"Unknown chapter {name!r}. Choose from: {choices}.")
