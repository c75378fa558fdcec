"""The commands that list, run, verify and publish chapters."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from trustbook.cli.shared import (
    Everything,
    Names,
    Profile,
    Settings,
    console,
    parameters_of,
    select,
)
from trustbook.errors import TrustbookError, UsageError
from trustbook.evidence.result import Result
from trustbook.evidence.wording import evidence_text, reason_text
from trustbook.measuring.parameters import default_profile, require_profile
from trustbook.measuring.resolving import resolve_parameters
from trustbook.notebook.chapter import REPLICATION, REPLICATION_SEED, REQUIRED_PROFILES, Chapter
from trustbook.notebook.drive import require_mounted
from trustbook.notebook.stored import stored_record
from trustbook.papers import chapters

_COLOURS = {"holds": "green", "fails": "red", "inconclusive": "yellow", "untested": "dim"}


def list_chapters(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the chapters, and whether their code has changed since they were published."""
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
    """Run chapters, and write each one's notebook.ipynb and result.json."""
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
        _print_verdicts(run_chapter(chapter, resolved[chapter], out, _print_section))
        console.print(f"Wrote {out / chapter.name}", soft_wrap=True)

    _for_each(selected, run_one)


def verify(names: Names = None, everything: Everything = False, profile: Profile = None) -> None:
    """Rerun chapters under nbval, and fail if they differ from the published results."""
    selected, chosen = select(names, everything), profile or default_profile()
    require_profile(chosen)

    from trustbook.running.verification import verify_chapter

    def verify_one(chapter: Chapter) -> None:
        verify_chapter(chapter, chosen)
        console.print(f"{chapter.name} reproduces its published {chosen} result.")

    _for_each(selected, verify_one)


def refresh(
    names: Names = None,
    everything: Everything = False,
    profile: Annotated[str | None, typer.Option(help="Default: both smoke and book.")] = None,
    replication: Annotated[
        bool,
        typer.Option("--replication", help=f"Publish book from seed {REPLICATION_SEED} instead."),
    ] = False,
) -> None:
    """Rerun chapters, and store their results and notebooks as the published ones."""
    selected, profiles = select(names, everything), [profile] if profile else [*REQUIRED_PROFILES]
    require_profile(profiles[0])
    if replication:
        if profile not in (None, "book"):
            raise UsageError(f"A replication runs at book, and cannot run at {profile}.")
        profiles = [REPLICATION]

    from trustbook.running.publishing import refresh_chapter

    def refresh_one(chapter: Chapter) -> None:
        for each in profiles:
            _print_verdicts(refresh_chapter(chapter, each, _print_section))

    _for_each(selected, refresh_one)


def build(
    out: Annotated[Path | None, typer.Option(help="Default: _build/html in the checkout.")] = None,
) -> None:
    """Render the book from the stored notebooks and published results."""
    from trustbook.site.build import build_book

    console.print(f"Open the book at {build_book(out).as_uri()}", soft_wrap=True)


def _for_each(selected: list[Chapter], work: Callable[[Chapter], None]) -> None:
    """One chapter's failure does not stop the rest."""
    failed = []
    for chapter in selected:
        console.rule(f"{chapter.name}: {chapter.title}")
        try:
            work(chapter)
        except Exception as error:
            known = isinstance(error, TrustbookError)
            print(error if known else f"{type(error).__name__}: {error}", file=sys.stderr)
            failed.append(chapter.name)
    if failed:
        raise TrustbookError(f"Failed: {', '.join(failed)}.")


def _print_section(heading: str) -> None:
    console.print(f"* {heading}")


def _print_verdicts(result: Result) -> None:
    title = f"{result.chapter} at {result.profile}, {result.seconds:.0f} s of experiments"
    table = Table("Claim", "Ours", "Verdict", title=title, show_lines=True)
    for claim in result.claims:
        verdict = Text.assemble((claim.verdict, _COLOURS[claim.verdict]))
        if reason := reason_text(claim):
            verdict.append(f"\n({reason})")
        table.add_row(claim.statement, evidence_text(claim), verdict)
    console.print(table)
