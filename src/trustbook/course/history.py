"""What earlier runs showed and exported, so that an override stays with its submission."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from trustbook.course.marks import ACCEPT, OVERRIDES, TOTAL, Mark, Override, id_in
from trustbook.course.students import plain_id
from trustbook.data.formats.tables import number, read_table
from trustbook.errors import UsageError
from trustbook.files import write_atomically

HISTORY = "history.json"


class Shown(BaseModel):
    """A student's submission, as report.csv had it."""

    version: str = ""  # empty if there was none
    holds: list[str] = []

    def covers(self, now: "Shown", item: str) -> bool:
        """Accepting one reason for a hold does not accept another that comes later."""
        seen = item != ACCEPT or all(hold in " ".join(self.holds) for hold in now.holds)
        return self.version == now.version and seen


class History(BaseModel):
    """Students are known by their plain ids."""

    shown: dict[str, Shown] = {}
    written_for: dict[str, dict[str, list[Shown]]] = {}  # by student and row, which may repeat
    exported: dict[str, float] = {}
    digests: dict[str, str] = {}  # of the files that the last run wrote

    def save(self, folder: Path) -> None:
        write_atomically(folder / HISTORY, self.model_dump_json(indent=1).encode())

    def settle(
        self, student: str, now: Shown, rows: Sequence[Override]
    ) -> tuple[dict[str, Mark], list[str]]:
        """The overrides that apply, and what to do about those that were for something else."""
        before = self.shown.get(student, now)
        self.shown[student] = now = now if now.version else before  # a download may be partial
        applied, lapsed = dict[str, Mark](), dict[str, str]()
        for row, subject in zip(rows, self._subjects(student, before, now, rows), strict=True):
            if subject.covers(now, row.item):
                if row.item in applied and row.item != ACCEPT:
                    raise UsageError(
                        f"{row.where}: an earlier row also sets {row.item} for this student."
                    )
                applied[row.item] = row.mark
            elif row.item != ACCEPT or now.holds:
                other = "other reasons" if subject.version == now.version else "another submission"
                lapsed[row.item] = (
                    f"The {row.item} in {OVERRIDES} was written for {other}. "
                    "Add the row again if it still applies, or else delete it."
                )
        return applied, [text for item, text in lapsed.items() if item not in applied]

    def _subjects(
        self, student: str, before: Shown, now: Shown, rows: Sequence[Override]
    ) -> list[Shown]:
        """A new row was written for what the last report showed."""
        keys = [json.dumps([row.item, row.mark.value, row.mark.comment]) for row in rows]
        earlier, known = self.written_for.get(student, {}), dict[str, list[Shown]]()
        for key, row in zip(keys, rows, strict=True):
            new = before if before.version or row.item == TOTAL else now
            subjects, count = earlier.get(key, []), keys.count(key)
            known[key] = subjects[-count:] + [new] * (count - len(subjects))
        self.written_for[student] = known
        return [known[key][keys[:place].count(key)] for place, key in enumerate(keys)]


def load_history(folder: Path, versions: Mapping[str, str], column: str) -> History:
    """Without its file, it is rebuilt from the last report and the last export.

    Args:
        versions: The version of the submission that each file handed in is part of.
        column: The heading of the grades in canvas.csv.
    """
    if (file := folder / HISTORY).exists():
        try:
            return History.model_validate_json(file.read_bytes())
        except ValidationError:
            raise UsageError(
                f"{file} is damaged. Delete it, and check that each row of {OVERRIDES} is for the "
                "submission that report.csv shows."
            ) from None
    history = History()
    with contextlib.suppress(UsageError):
        for _, row in read_table(folder / "report.csv", ["student", "file", "why held"]).iterrows():
            shown = Shown(version=versions.get(row["file"], row["file"]), holds=[row["why held"]])
            history.shown[plain_id(id_in(row["student"]))] = shown
    with contextlib.suppress(UsageError):
        for _, row in read_table(folder / "canvas.csv", ["ID", column]).iterrows():
            history.exported[plain_id(row["ID"])] = number(row[column], "")
    return history
