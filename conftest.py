"""Under pytest, a notebook runs small and fails when it differs from its published result."""

import os
from pathlib import Path

os.environ["TRUSTBOOK_STRICT"] = "1"
os.environ.setdefault("TRUSTBOOK_PROFILE", "smoke")

# A chapter joins the notebook tests when it joins the book.
_root = Path(__file__).parent
_contents = (_root / "_toc.yml").read_text(encoding="utf-8")
collect_ignore = [
    str(notebook)
    for notebook in (_root / "notebooks").glob("*.ipynb")
    if f"notebooks/{notebook.stem}" not in _contents
]
