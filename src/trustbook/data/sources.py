"""The two ways in which data reaches a reader. Each dataset's module declares its own."""

from dataclasses import dataclass

from trustbook.data.record import DataRecord


@dataclass(frozen=True, kw_only=True)
class Source:
    """One pinned file, kept at `<name>/<filename>` in the cache and in TRUSTBOOK_DATA."""

    name: str
    filename: str
    sha256: str
    megabytes: float
    licence: str
    credit: str

    @property
    def record(self) -> DataRecord:
        name = f"{self.name}/{self.filename}"
        return DataRecord(name=name, sha256=self.sha256, megabytes=self.megabytes)


@dataclass(frozen=True, kw_only=True)
class Packaged(Source):
    """A distribution on the package index. It is read as an archive and never installed."""

    requirement: str


@dataclass(frozen=True, kw_only=True)
class Downloaded(Source):
    url: str
