"""The console, and the options that several commands take."""

from typing import Annotated

import typer
from rich.console import Console

from trustbook.errors import UsageError
from trustbook.notebook.chapter import Chapter
from trustbook.papers import chapters, find_chapter

console = Console(markup=False, emoji=False, highlight=False)

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="CHAPTER...", help="A number, a slug or both: 2, syre, 02-syre."),
]
Everything = Annotated[bool, typer.Option("--all", help="Every chapter.")]
Profile = Annotated[
    str | None, typer.Option(help="smoke, book or full. Default: TRUSTBOOK_PROFILE, else book.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("-p", "--parameter", metavar="NAME=VALUE", help="Set a notebook parameter."),
]


def select(names: list[str] | None, everything: bool) -> list[Chapter]:
    if bool(names) == everything:
        choices = ", ".join(chapter.name for chapter in chapters())
        raise UsageError(f"Give either --all or some of these chapters: {choices}.")
    return list(dict.fromkeys(map(find_chapter, names))) if names else chapters()


def parameters_of(settings: list[str], profile: str | None) -> dict[str, str]:
    """Values stay text here. Each chapter's configuration gives them their types."""
    parameters = {} if profile is None else {"profile": profile}
    for setting in settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise UsageError(f"Write a parameter as -p NAME=VALUE, not -p {setting}.")
        if parameters.setdefault(name, value) != value:
            raise UsageError(f"{name} is set twice, to {parameters[name]!r} and {value!r}.")
    if "result_file" in parameters:
        raise UsageError("result_file is for notebooks run by hand. Here, use --out.")
    return parameters
