"""Exactly which data a run read."""

from pydantic import BaseModel


class DataRecord(BaseModel):
    name: str
    sha256: str
    megabytes: float = 0
