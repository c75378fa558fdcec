"""Work kept in `resume_dir` within a seed, so that a long run loses one batch at most."""

from dataclasses import asdict
from pathlib import Path

from trustbook.evidence.fingerprint import fingerprint
from trustbook.notebook.experiment import Outcome, Prepared
from trustbook.notebook.resume import SavedSeeds, resume_key
from trustbook.notebook.same_code import same_code
from trustbook.papers.alphaedit import CHAPTER
from trustbook.papers.alphaedit.method import Steps

_CODE = fingerprint([f"{CHAPTER.package}.experiments"])  # as imported, so as it is running


class Journal:
    """Numbered entries. It keeps nothing without `resume_dir`, or with a reader's own steps."""

    def __init__(self, prepared: Prepared, name: str, steps: Steps | None = None) -> None:
        ours = all(map(same_code, asdict(steps or Steps()).values(), asdict(Steps()).values()))
        self._saved = None
        if ours and (root := prepared.config.resume_dir):
            folder = Path(root).expanduser() / CHAPTER.name
            self._saved = SavedSeeds(folder / f"journal-{resume_key(_CODE, prepared)}" / name)

    def load(self, number: int) -> Outcome | None:
        return self._saved.load(number) if self._saved else None

    def save(self, number: int, entry: Outcome) -> None:
        if self._saved:
            self._saved.save(number, entry)
