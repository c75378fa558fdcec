"""Exactly which weights a run used."""

from pydantic import BaseModel


class ModelRecord(BaseModel):
    name: str
    revision: str
    megabytes: float = 0
