"""`trustbook refresh`: the only writer of published results and committed notebook outputs."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from trustbook import locations
from trustbook.errors import TrustbookError
from trustbook.evidence.comparison import widen_for_drift
from trustbook.evidence.result import Result
from trustbook.files import write_atomically
from trustbook.notebook.chapter import REPLICATION, REPLICATION_SEED, Chapter
from trustbook.notebook.tables import cost_text
from trustbook.running.execution import NOTEBOOK, run_chapter, thread_limits

_ONE_THREAD = thread_limits(1)
# Stand-ins for other people's processors.
OTHER_ARITHMETIC = (
    _ONE_THREAD,
    {"ATEN_CPU_CAPABILITY": "default"},
    {
        "ATEN_CPU_CAPABILITY": "avx2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "MKL_CBWR": "COMPATIBLE",
        **_ONE_THREAD,
    },
)


def published_settings(profile: str) -> dict[str, str | int]:
    if profile == REPLICATION:
        return published_settings("book") | {"seed": REPLICATION_SEED}
    return {"profile": profile, "device": "auto" if profile == "full" else "cpu"}


def refresh_chapter(chapter: Chapter, profile: str, on_section: Callable[[str], None]) -> Result:
    """Publish one profile, or the replication. `book` also gives the notebook its outputs."""
    if locations.checkout() is None:
        raise TrustbookError("Refreshing writes into the repository. Install it with `pip -e`.")
    source, code = chapter.notebook.read_bytes(), chapter.fingerprint()
    parameters = published_settings(profile)
    out = Path(tempfile.mkdtemp(prefix="trustbook-"))  # kept on failure, for its partial notebook

    def run(variables: dict[str, str]) -> Result:
        return run_chapter(
            chapter, parameters, out, on_section, {"TRUSTBOOK_STRICT": "0", **variables}
        )

    result = run({})
    if result.edited:
        raise TrustbookError(
            f"The method cell of {chapter.name} differs from method.py in "
            f"{', '.join(result.edited)}. Make them agree before publishing."
        )
    if profile == "smoke":
        result.tolerances = widen_for_drift(result, [run(other) for other in OTHER_ARITHMETIC])
    # Only `book` rewrites the notebook, and so could lose an edit of its prose.
    overwrites = profile == "book" and chapter.notebook.read_bytes() != source
    if overwrites or chapter.fingerprint() != code:
        raise TrustbookError(f"{chapter.name} was edited while it ran. Nothing was published.")
    if profile == "book":
        executed = nbformat.read(out / chapter.name / NOTEBOOK, as_version=4)
        notebook = with_outputs(nbformat.reads(source.decode(), as_version=4), executed, result)
        write_atomically(chapter.notebook, nbformat.writes(notebook).encode() + b"\n")
    result.save(chapter.published_file(profile))
    shutil.rmtree(out)
    return result


def with_outputs(source: NotebookNode, executed: NotebookNode, result: Result) -> NotebookNode:
    """The source's cells and metadata, with outputs that hold nothing of the machine."""
    outputs = {cell.id: cell.get("outputs", []) for cell in executed.cells}
    code_cells = [cell for cell in source.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code_cells, start=1):
        tags = cell.metadata.get("tags", [])
        cell.execution_count = count
        cell.outputs = [output for output in outputs[cell.id] if not _is_transient(output)]
        # These two cells spoke of the result that this run replaces.
        if "figure-check" in tags:
            cell.outputs = []
        if "cost" in tags:
            cell.outputs[-1].data["text/markdown"] = cost_text(result)
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
            # myst-nb reads alt text from the cell, not from the output.
            for kind in ("image/png", "image/gif"):
                if alt := output.get("metadata", {}).get(kind, {}).get("alt"):
                    cell.metadata["mystnb"] = {"image": {"alt": alt}}
    return source


def _is_transient(output: NotebookNode) -> bool:
    """Progress bars, as text or as widgets, and warnings, which name files of the machine."""
    return output.get("name") == "stderr" or any("widget" in t for t in output.get("data", {}))
