"""What measuring needs to know of a paper: its folder, its parameters and its code."""

import importlib
from dataclasses import dataclass
from types import ModuleType

from trustbook.measuring.fingerprint import Code, Fingerprint
from trustbook.measuring.parameters import ChapterConfig


@dataclass(frozen=True, kw_only=True)
class Paper:
    """Attributes:
    memory_parameters: What a reader should lower when memory runs out.
    parallel_seeds: The experiments that are quicker with one seed on each of a CPU's cores.
    """

    number: int
    slug: str
    memory_parameters: tuple[str, ...]
    parallel_seeds: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.number:02d}-{self.slug}"

    @property
    def package(self) -> str:
        return f"trustbook.papers.{self.slug.replace('-', '_')}"

    @property
    def config(self) -> type[ChapterConfig]:
        return self.module("config").Config

    def module(self, name: str) -> ModuleType:
        return importlib.import_module(f"{self.package}.{name}")

    def code_of(self, experiment: str, code: Code, own_data: bool = False) -> Fingerprint:
        """All that can change this experiment's rows, from reading the data onwards."""
        source = "own_data" if own_data else "inputs"
        return code.fingerprint(
            f"{self.package}.experiments.{experiment}",
            f"{self.package}.{source}" + ("" if own_data else ".prepare"),
            "trustbook.measuring.seeds.rows_of",
            parameters=f"{self.package}.{'own_data' if own_data else 'config'}.Config",
        )
