"""Which tests run, on which worker, and how a notebook behaves under pytest."""

import os

import pytest

from trustbook.errors import UsageError
from trustbook.garbage import collect_less_often
from trustbook.locations import PACKAGE
from trustbook.notebook.chapter import Chapter
from trustbook.papers import chapters, find_chapter

collect_less_often()

# A notebook runs small, and fails when it differs from its published result.
os.environ["TRUSTBOOK_STRICT"] = "1"
os.environ.setdefault("TRUSTBOOK_PROFILE", "smoke")

# A chapter joins the notebook tests when it joins the book.
collect_ignore = [str(chapter.notebook) for chapter in chapters() if not chapter.in_book]

# A test that takes one of these runs a chapter, a command, a kernel or the book's build.
_SLOW_FIXTURES = {"open_notebook", "trustbook", "toy", "site"}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")
    parser.addoption("--chapter", action="append", default=[], help="only what concerns it")


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    try:
        chosen = [find_chapter(name) for name in config.getoption("chapter")]
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    items[:] = [
        item
        for item in items
        if not (config.getoption("quick") and _is_slow(item))
        and (not chosen or any(_concerns(item, chapter) for chapter in chosen))
    ]
    for item in items:
        # A notebook's cells share a kernel, and a file's tests share their slow fixtures.
        if not item.get_closest_marker("any_worker"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


def _is_slow(item: pytest.Item) -> bool:
    slow = item.path.suffix == ".ipynb" or item.get_closest_marker("slow")
    return bool(slow or _SLOW_FIXTURES.intersection(getattr(item, "fixturenames", ())))


def _concerns(item: pytest.Item, chapter: Chapter) -> bool:
    """Its notebook, its case of a test of all chapters, and the tests of what uses its code."""
    if chapter.name in item.nodeid or item.path.parent.name == chapter.folder.name:
        return True
    public = item.path.parent.name == "api"
    users = (PACKAGE / "api").glob("*.py") if public else [item.path]
    return any(
        f"{chapter.package}." in own.read_text("utf-8") for own in users if own.suffix == ".py"
    )
