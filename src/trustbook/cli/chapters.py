"""The commands that list, run and verify chapters, and build the book."""

import json
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from trustbook.cli.shared import (
    Everything,
    Names,
    Profile,
    Settings,
    console,
    for_each,
    parameters_of,
    print_verdicts,
    select,
)
from trustbook.errors import UsageError
from trustbook.files import keeping_earlier
from trustbook.measuring.parameters import default_profile, require_profile
from trustbook.measuring.resolving import resolve_parameters
from trustbook.notebook.chapter import Chapter
from trustbook.notebook.drive import require_mounted
from trustbook.notebook.stored import stored_record
from trustbook.papers import chapters


def list_chapters(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the chapters, and whether code that can change their rows has changed."""
    entries = [
        {
            "chapter": chapter.name,
            "title": chapter.title,
            "paper": chapter.paper,
            "reconstruction": chapter.reconstruction,
            "stale": chapter.is_stale(),
        }
        for chapter in chapters()
    ]
    if as_json:
        print(json.dumps(entries, indent=1))
        return
    table = Table("Chapter", "Title", "Published results")
    for entry in entries:
        state = "stale" if entry["stale"] else "current"
        table.add_row(str(entry["chapter"]), str(entry["title"]), state)
    console.print(table)


def run(
    names: Names = None,
    everything: Everything = False,
    profile: Profile = None,
    settings: Settings = None,
    out: Annotated[Path, typer.Option(help="Gets one folder per chapter.")] = Path("runs"),
) -> None:
    """Run chapters, and write each one's notebook.ipynb and result.json. Earlier ones are kept."""
    selected = select(names, everything)
    parameters = parameters_of(settings or [], profile)
    resolved = {}
    for chapter in selected:
        try:
            resolved[chapter] = resolve_parameters(chapter, parameters)
            stored_record(chapter, resolved[chapter])
        except UsageError as error:
            raise UsageError(f"{chapter.name}: {error}") from None
        for line in own.lines if (own := resolved[chapter].own_data) else ():
            console.print(line, soft_wrap=True)
    require_mounted(out, parameters.get("resume_dir"))

    from trustbook.running.execution import run_chapter

    def run_one(chapter: Chapter) -> None:
        with keeping_earlier(out / chapter.name) as earlier:
            result = run_chapter(chapter, resolved[chapter], out, _print_section, earlier=earlier)
            print_verdicts(result)
            console.print(f"Wrote {out / chapter.name}", soft_wrap=True)

    for_each(selected, run_one)


def verify(
    names: Names = None,
    everything: Everything = False,
    profile: Profile = None,
    one_seed: Annotated[
        bool, typer.Option("--one-seed", help="Rerun only each experiment's first seed.")
    ] = False,
) -> None:
    """Rerun chapters under nbval, and fail if they differ from the published results."""
    selected, chosen = select(names, everything), profile or default_profile()
    require_profile(chosen)

    from trustbook.running.verification import verify_chapter, verify_first_seed

    def verify_one(chapter: Chapter) -> None:
        (verify_first_seed if one_seed else verify_chapter)(chapter, chosen)
        console.print(f"{chapter.name} reproduces its published {chosen} result.")

    for_each(selected, verify_one)


def build(
    out: Annotated[Path | None, typer.Option(help="Default: _build/html in the checkout.")] = None,
) -> None:
    """Render the book from the stored notebooks and published results."""
    from trustbook.site.build import build_book

    console.print(f"Open the book at {build_book(out).as_uri()}", soft_wrap=True)


def _print_section(heading: str) -> None:
    console.print(f"* {heading}")
