"""`trustbook build`: Jupyter Book, with warnings as errors."""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from trustbook import locations
from trustbook.errors import TrustbookError
from trustbook.site.copying import copy_site
from trustbook.site.release import current_release

# Jupyter Book needs UTF-8 mode on Windows.
_JUPYTER_BOOK = [sys.executable, "-Xutf8", "-c", "from jupyter_book.cli.main import main; main()"]


def build_book(out: Path | None = None) -> Path:
    """Render the stored notebooks, and return the first page. A failed build changes nothing."""
    root = locations.checkout() or Path.cwd()
    if not (root / "_toc.yml").is_file():
        raise TrustbookError("The book's pages are not in the wheel. Build in a checkout.")
    if importlib.util.find_spec("jupyter_book") is None:
        raise TrustbookError("Building needs Jupyter Book: run `pip install -e '.[book]'`.")
    out = out or root / "_build" / "html"
    with tempfile.TemporaryDirectory() as scratch:
        # Sphinx walks its whole source folder, so it is given the book's files alone.
        source = Path(scratch)
        for folder in ("book", "notebooks"):
            shutil.copytree(root / folder, source / folder)
        shutil.copy(root / "_toc.yml", source)
        (source / "_config.yml").write_text(_settings(root), encoding="utf-8")
        command = [*_JUPYTER_BOOK, "build", str(source), "-W", "-n", "--keep-going", "--quiet"]
        build = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if build.returncode:
            raise TrustbookError(f"The book did not build:\n{build.stdout}{build.stderr}")
        try:
            copy_site(source / "_build" / "html", out)
        except OSError as error:
            raise TrustbookError(f"Cannot write the book to {out}: {error}") from error
    return (out / "index.html").resolve()


def _settings(root: Path) -> str:
    settings = yaml.safe_load((root / "_config.yml").read_bytes())
    if release := current_release():
        for section, values in release.book_settings.items():
            settings.setdefault(section, {}).update(values)
    return yaml.safe_dump(settings)
