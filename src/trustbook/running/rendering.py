"""`trustbook render`: all that is drawn from the records, and the only writer of outputs."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from trustbook import locations
from trustbook.errors import TrustbookError
from trustbook.evidence.comparison import drawing_differences, with_earlier_drift
from trustbook.evidence.judging import judging_differences, rejudged
from trustbook.evidence.result import Result
from trustbook.files import write_atomically
from trustbook.measuring.parameters import PUBLISHED
from trustbook.measuring.resolving import resolve_parameters
from trustbook.notebook.chapter import PUBLISHED_RUNS, REPLICATION, Chapter
from trustbook.notebook.stored import stored_record
from trustbook.running.claim_pins import pin_claims, require_pinned_claims, retire_dropped_claims
from trustbook.running.execution import NOTEBOOK, run_chapter
from trustbook.running.outputs import output_differences, same_matplotlib, with_outputs


def render_chapter(chapter: Chapter, runs: tuple[str, ...] = PUBLISHED_RUNS) -> None:
    """Rewrites each record's verdicts and plotted numbers, and the notebook from `book`'s."""
    require_checkout()
    require_pinned_claims(chapter)
    retire_dropped_claims(chapter)
    for run, record in _records(chapter, runs).items():
        record = rejudged(record, chapter.module("claims").CLAIMS)
        if run != REPLICATION:  # of which only the verdicts are shown
            source = chapter.notebook.read_bytes()
            drawn, executed = draw(chapter, run)
            record.tolerances = with_earlier_drift(drawn, record)
            record.figures = drawn.figures
        if run == "book":
            if chapter.notebook.read_bytes() != source:
                raise TrustbookError(f"{chapter.name} was edited while it was drawn. Render again.")
            notebook = with_outputs(nbformat.reads(source.decode(), as_version=4), executed)
            write_atomically(chapter.notebook, nbformat.writes(notebook).encode() + b"\n")
        record.save(chapter.published_file(run))
    pin_claims(chapter)


def check_chapter(chapter: Chapter) -> str:
    """Raises unless all that is committed is what the records give. Returns what was compared."""
    require_checkout()
    require_pinned_claims(chapter)
    records, claims = _records(chapter, PUBLISHED_RUNS), chapter.module("claims").CLAIMS
    committed = nbformat.read(chapter.notebook, as_version=4)
    drawn, executed = draw(chapter, "book")
    found = [
        f"{run}.json: {difference}"
        for run, record in records.items()
        for difference in judging_differences(record, claims)
    ]
    found += [f"book.json: {own}" for own in drawing_differences(drawn, records["book"])]
    found += output_differences(committed, with_outputs(committed, executed))
    if found:
        heading = f"{chapter.name} is not what its records give:"
        raise TrustbookError(
            "\n- ".join([heading, *found]) + f"\nRun `trustbook render {chapter.number}`."
        )
    if same_matplotlib(committed):
        return "verdicts, text and pictures"
    return "verdicts, text and plotted numbers (another Matplotlib drew the pictures)"


def draw(
    chapter: Chapter,
    run: str,
    record: Result | None = None,
    environment: Mapping[str, str] | None = None,
) -> tuple[Result, NotebookNode]:
    """Executes the notebook on a record, by default the published one. It measures nothing."""
    folder = Path(tempfile.mkdtemp(prefix="trustbook-"))  # kept on failure, for its notebook
    settings = chapter.published_settings(run) | {"results": PUBLISHED}
    if record:
        record.save(file := folder / "record.json")
        settings["results"] = str(file)
    resolved = replace(resolve_parameters(chapter, settings), stored_only=True)
    stored_record(chapter, resolved)
    variables = {"TRUSTBOOK_STRICT": "0", **(environment or {})}
    result = run_chapter(chapter, resolved, folder, environment=variables, quiet=True)
    executed = nbformat.read(folder / chapter.name / NOTEBOOK, as_version=4)
    shutil.rmtree(folder)
    return result, executed


def require_checkout() -> None:
    if locations.checkout() is None:
        raise TrustbookError("This works on the repository's files. Install it with `pip -e`.")


def _records(chapter: Chapter, runs: tuple[str, ...]) -> dict[str, Result]:
    records = {run: record for run in runs if (record := chapter.published(run))}
    if "book" in runs and "book" not in records:
        raise TrustbookError(
            f"{chapter.name} has no book record. Run `trustbook refresh {chapter.number}`."
        )
    return records
